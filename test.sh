#!/usr/bin/env bash
set -euo pipefail

cd "$(dirname "$0")"
source scripts/test-tools.sh

usage() {
  cat <<END
Usage: ./test.sh [--claude VERSION] [--pi VERSION] [--lint | FILTER...]

Installs what the checks need, then runs the linters, the tests and the smoke test.
The permission and parity tests also run on the oldest supported Claude Code, $OLDEST_CLAUDE.

  --claude VERSION  Test on this Claude Code (default: $PINNED_CLAUDE)
  --pi VERSION      Test on this pi (default: $PINNED_PI)
  --lint            Run only the linters
  FILTER...         Run only the tests whose names hold one of these, such as delegation::
END
}

refuse() {
  echo "test.sh: $1" >&2
  usage >&2
  exit 2
}

claude_version=$PINNED_CLAUDE pi_version=$PINNED_PI only_lint=false filters=()
while [ $# -gt 0 ]; do
  case $1 in
    --claude | --pi)
      [[ ${2-} =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]] || refuse "$1 takes a version such as 1.2.3"
      if [ "$1" = --claude ]; then claude_version=$2; else pi_version=$2; fi
      shift
      ;;
    --lint) only_lint=true ;;
    -h | --help) usage && exit ;;
    -*) refuse "unknown option $1" ;;
    *) filters+=("$1") ;;
  esac
  shift
done

install_system_tools
[ ${#filters[@]} -gt 0 ] || scripts/lint.sh
if $only_lint; then exit; fi

use_node
use_claude "$claude_version"
use_pi "$pi_version"
install_pi_packages
install_sample_project

heading "Tests, on Claude Code $claude_version and pi $pi_version"
if [ ${#filters[@]} -gt 0 ]; then
  exec cargo test --locked --workspace --no-fail-fast -- "${filters[@]}"
fi
cargo test --locked --workspace --no-fail-fast

if [ "$claude_version" = "$PINNED_CLAUDE" ]; then
  heading "Permission and parity tests, on Claude Code $OLDEST_CLAUDE"
  (use_claude "$OLDEST_CLAUDE" && cargo test --locked --workspace --test e2e -- permissions:: parity::)
fi

heading "Smoke test"
build_harness
target/debug/smoke
