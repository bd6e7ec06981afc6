#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'END'
Usage: ./smoke.sh [--live]

Runs one headless delegation on scripted models, and checks listing, routing, streaming
and the signature.

  --live  Use your own Claude Code and pi logins. This makes a few small, billed requests.
END
}

cd "$(dirname "$0")"
source scripts/tools.sh

case $* in
  "") use_pinned ;;
  --live) use_what_is_missing ;;
  -h | --help) usage && exit ;;
  *) usage >&2 && exit 2 ;;
esac

build_test_bed
exec target/debug/smoke "$@"
