#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'END'
Usage: ./start.sh [CLAUDE_ARGUMENT...]
       ./start.sh --demo

Builds pi-bridge, installs whatever is missing of Claude Code, pi and Node into .tools,
and opens Claude Code with the plugin in the current directory.

  --demo  Show a delegation and a takeover in a throwaway project, on scripted models. Needs no account.
END
}

case ${1-} in -h | --help) usage && exit ;; esac

here=$PWD
cd "$(dirname "$0")"
source scripts/tools.sh

if [ "${1-}" = --demo ]; then
  use_pinned
  build_harness
  exec target/debug/demo
fi

use_what_is_missing
cargo build --locked --release
plugin=$PWD
cd "$here"
exec claude --plugin-dir "$plugin" "$@"
