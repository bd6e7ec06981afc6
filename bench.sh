#!/usr/bin/env bash
# Usage: ./bench.sh [MEASURE...]    Runs the measures whose names hold one of these words, or all.
set -euo pipefail

cd "$(dirname "$0")"
source scripts/test-tools.sh

use_node
use_claude "$PINNED_CLAUDE"
use_pi "$PINNED_PI"
install_pi_packages
exec cargo bench --locked --quiet --bench speed -- "$@"
