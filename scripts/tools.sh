# shellcheck shell=bash
# Installs programs into .tools, which git ignores. Sourced from the repository's root.

PINNED_CLAUDE=2.1.358
PINNED_PI=1.11.0
NODE_VERSION=22.24.0
tools=$PWD/.tools

# npm_install FOLDER PACKAGE@VERSION...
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

# Keeps the user's own programs where they will do.
use_what_is_missing() {
  node -e 'const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit(major > 22 || (major === 22 && minor >= 19) ? 0 : 1)' 2>/dev/null || use_node
  command -v claude >/dev/null || use_claude "$PINNED_CLAUDE"
  command -v pi >/dev/null || use_pi "$PINNED_PI"
}

# system_package COMMAND [PACKAGE]
system_package() {
  command -v "$1" >/dev/null && return
  local package=${2:-$1} as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "Installing $package" >&2
  if command -v brew >/dev/null; then
    brew install "$package"
  elif command -v apt-get >/dev/null; then
    "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq "$package"
  elif command -v dnf >/dev/null; then
    "${as_root[@]}" dnf install -y "$package"
  else
    echo "Install $package with your package manager, then try again." >&2
    return 1
  fi >&2
}
