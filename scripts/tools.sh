# shellcheck shell=bash
# Installs programs into .tools, which git ignores. Sourced from the repository's root.

PINNED_CLAUDE=2.1.358
PINNED_PI=1.11.0
NODE_VERSION=22.24.0
tools=$PWD/.tools

# The scripts and the plugin look for what cargo built here.
cargo() {
  CARGO_TARGET_DIR=$PWD/target command cargo "$@"
}

case $(uname -s) in
  Linux | Darwin) ;;
  *) echo "pi-bridge runs on Linux and macOS only. On Windows, use WSL." >&2 && exit 1 ;;
esac
for needed in cargo git npm; do
  type -P "$needed" >/dev/null || { echo "$needed is not on PATH. This script needs Rust, git and npm." >&2 && exit 1; }
done

build_harness() {
  cargo build --locked --workspace --bins
}

# npm_install FOLDER NPM_ARGUMENT...
npm_install() {
  local dir=$tools/$1
  shift
  [ "$(cat "$dir/installed" 2>/dev/null)" != "$*" ] || return 0
  echo "Installing $* into $dir" >&2
  mkdir -p "$dir"
  echo '{"private": true}' >"$dir/package.json"
  npm install --prefix "$dir" --no-audit --no-fund --loglevel=error "$@" >&2
  echo "$*" >"$dir/installed"
}

use_folder() {
  PATH=$tools/$1/node_modules/.bin:$PATH
}

use_node() {
  npm_install "node-$NODE_VERSION" "node@$NODE_VERSION"
  use_folder "node-$NODE_VERSION"
}

use_claude() {
  npm_install "claude-$1" "@anthropic-ai/claude-code@$1"
  use_folder "claude-$1"
}

use_pi() {
  npm_install "pi-$1" "@earendil-works/pi-coding-agent@$1"
  use_folder "pi-$1"
}

use_pinned() {
  use_node
  use_claude "$PINNED_CLAUDE"
  use_pi "$PINNED_PI"
}

# Keeps the user's own programs where they will do.
use_what_is_missing() {
  node -e 'const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit(major > 22 || (major === 22 && minor >= 19) ? 0 : 1)' 2>/dev/null || use_node
  command -v claude >/dev/null || use_claude "$PINNED_CLAUDE"
  command -v pi >/dev/null || use_pi "$PINNED_PI"
}
