#!/usr/bin/env bash
# Usage: ./bench.sh [MEASURE...]    Runs the measures whose names hold one of these words, or all.
set -euo pipefail

cd "$(dirname "$0")"
source scripts/test-tools.sh

use_node
use_claude "$PINNED_CLAUDE"
use_pi "$PINNED_PI"
install_pi_packages
system_package tmux
npm_install router --ignore-scripts @musistudio/claude-code-router@2.0.0
exec cargo bench --locked --quiet --bench speed -- "$@"
