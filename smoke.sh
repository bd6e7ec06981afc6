#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'END'
Usage: ./smoke.sh [--live]

Runs two headless delegations on scripted models, and checks listing, routing, streaming,
the signature and auto mode's verdict on a command of pi's.

  --live  Use your own Claude Code and pi logins, and so the real classifier. This makes a few
          small, billed requests.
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

build_harness
exec target/debug/smoke "$@"
