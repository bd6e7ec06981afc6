# shellcheck shell=bash
# What only the checks need. Sourced from the repository's root.
source scripts/tools.sh

ACTIONLINT_VERSION=1.7.12
# shellcheck disable=SC2034 # test.sh reads it
OLDEST_CLAUDE=2.1.346
MACOS_TARGET=aarch64-apple-darwin
# conda-forge has that target for this version of Rust, and not for every one.
MACOS_RUST=1.96.0

heading() {
  printf '\n== %s\n' "$1"
}

# system_package COMMAND [PACKAGE]
system_package() {
  command -v "$1" >/dev/null && return
  local package=${2:-$1} as_root=(env)
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "Installing $package" >&2
  if command -v brew >/dev/null; then
    brew install "$package"
  elif command -v apt-get >/dev/null; then
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq "$package"
  elif command -v dnf >/dev/null; then
    "${as_root[@]}" dnf install -y "$package"
  else
    echo "Install $package with your package manager, then try again." >&2
    return 1
  fi >&2
}

# Real pi packages for the tests. pi supplies their peers itself.
install_pi_packages() {
  npm_install pi-packages --legacy-peer-deps pi-subagents@0.88.1 pi-mcp-adapter@2.36.0
}

# Real projects that ship their tests, and the runners of those.
install_sample_project() {
  npm_install sample-project minimist@1.2.8 tape@5.9.0
  install_python_project
  install_rust_project
}

install_python_project() {
  local dir=$tools/sample-python
  [ ! -d "$dir/itsdangerous-2.2.0" ] || return 0
  echo "Installing itsdangerous into $dir" >&2
  system_package python3
  # Debian packages this part of Python apart.
  python3 -c 'import ensurepip' 2>/dev/null || system_package python3-venv
  python3 -m venv --clear "$dir/venv"
  local download=("$dir/venv/bin/pip" download --quiet --disable-pip-version-check)
  "${download[@]}" --dest "$dir/wheels" pytest==8.3.5 freezegun==1.5.1 flit_core==3.12.0
  "${download[@]}" --dest "$dir" --no-deps --no-binary itsdangerous itsdangerous==2.2.0
  tar -xzf "$dir/itsdangerous-2.2.0.tar.gz" -C "$dir"
}

install_rust_project() {
  local dir=$tools/sample-rust
  [ ! -d "$dir/vendor/strsim" ] || return 0
  echo "Installing strsim into $dir" >&2
  mkdir -p "$dir/src"
  touch "$dir/src/lib.rs"
  printf '%s\n' '[workspace]' '[package]' 'name = "sample"' 'edition = "2021"' '[dependencies]' 'strsim = "=0.11.1"' \
    >"$dir/Cargo.toml"
  cargo vendor --quiet --manifest-path "$dir/Cargo.toml" "$dir/vendor" >/dev/null
}

use_typescript_tools() {
  npm_install typescript oxlint@1.100.0 typescript@7.1.2 @types/node@22.20.8
  use_folder typescript
}

# conda_install FOLDER PACKAGE...
conda_install() {
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

clippy_for_macos() {
  local dir=$tools/rust-macos-$MACOS_RUST path=$PATH
  if command -v micromamba >/dev/null; then
    [ -x "$dir/bin/cargo-clippy" ] || conda_install "$dir" "rust=$MACOS_RUST" "rust-std-$MACOS_TARGET=$MACOS_RUST" >&2
    path=$dir/bin:$PATH
  else
    rustup target add "$MACOS_TARGET"
  fi
  # Its own folder: two versions of Rust would rebuild each other's build scripts.
  PATH=$path cargo clippy --locked --workspace --all-targets --target "$MACOS_TARGET" --target-dir target/macos \
    -- --deny warnings
}

use_actionlint() {
  local dir=$tools/actionlint-$ACTIONLINT_VERSION
  PATH=$dir/bin:$PATH
  command -v actionlint >/dev/null && return
  echo "Installing actionlint" >&2
  if command -v micromamba >/dev/null; then
    conda_install "$dir" "actionlint=$ACTIONLINT_VERSION"
  elif command -v brew >/dev/null; then
    brew install actionlint
  else
    system_package go golang
    GOBIN=$dir/bin go install "github.com/rhysd/actionlint/cmd/actionlint@v$ACTIONLINT_VERSION"
  fi >&2
}

install_system_tools() {
  local program
  for program in tmux shellcheck zip unzip; do
    system_package "$program"
  done
  # pi's own search, which ours is compared with
  system_package rg ripgrep
  if command -v brew >/dev/null; then system_package fd; else command -v fd >/dev/null || system_package fdfind fd-find; fi
  if [ "$(uname -s)" = Linux ]; then
    # Claude Code's sandbox
    system_package bwrap bubblewrap
    system_package socat
  fi
}
