#!/usr/bin/env bash
# Every static check. `./test.sh --lint` runs it, once the system's tools are there.
set -euo pipefail

cd "$(dirname "$0")/.."
source scripts/test-tools.sh
use_pinned
use_typescript_tools
use_actionlint

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

claude_without_account() {
  env -i PATH="$PATH" HOME="$scratch" CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1 \
    CLAUDE_CODE_PLUGIN_DIR_WATCH=1 claude "$@" </dev/null
}

# Claude Code writes its type declarations beside a plugin that it watches, then stops for want of a login.
generate_claude_types() {
  local plugin=$scratch/plugin
  mkdir -p "$plugin/.claude-plugin"
  cp .claude-plugin/plugin.json "$plugin/.claude-plugin"
  cp -R hooks "$plugin"
  (cd "$scratch" && claude_without_account --plugin-dir "$plugin" --print types >/dev/null) || true
  rm -rf .claude-plugin/types
  mv "$plugin/.claude-plugin/types" .claude-plugin/types
}

heading "rustfmt and clippy"
cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- --deny warnings
if [ -d fuzz ]; then
  cargo fmt --manifest-path fuzz/Cargo.toml --check
  cargo check --manifest-path fuzz/Cargo.toml
fi

heading "clippy for macOS"
clippy_for_macos

heading "shellcheck and actionlint"
git ls-files -z --cached --others --exclude-standard '*.sh' .ci/run bin | xargs -0 shellcheck --external-sources
actionlint

heading "oxlint and tsc"
git ls-files -z --cached --others --exclude-standard '*.ts' | xargs -0 oxlint --deny-warnings
generate_claude_types
ln -sfn "pi-$PINNED_PI" "$tools/pi-types"
tsc --project tsconfig.json
tsc --project src/pi/extension/tsconfig.json

heading "claude plugin validate"
claude_without_account plugin validate --strict . >"$scratch/report" || { cat "$scratch/report" && exit 1; }
tail -n 1 "$scratch/report"

heading "claude plugin test"
claude_without_account plugin test .
