#!/bin/sh
# Prints the path of a pi-bridge binary of this plugin's version, and builds one if there is none.
# Progress goes to standard error. On a failure, standard output holds the reason instead.
set -eu

# Here, and not in the user's project, whose cargo and rustup settings must not apply.
cd "$(dirname "$0")/.."
root=$PWD
version=$(sed -n 's/^ *"version": *"\([^"]*\)".*/\1/p' .claude-plugin/plugin.json)
data=${CLAUDE_PLUGIN_DATA:?only the hooks of the plugin run this script}
packed=$root/libexec/pi-bridge
built=$data/bin/$version/pi-bridge
log=$data/build.log
# /pi:setup --install-command links to this, and so follows updates.
current=$data/bin/pi-bridge

fail() {
  printf '%s\n' "$*"
  exit 1
}

is_right() {
  [ -f "$1" ] || return 1
  # Archives and file syncs strip run bits.
  [ -x "$1" ] || chmod u+x "$1" 2>/dev/null || return 1
  [ "$(PI_BRIDGE_IS_SEARCHING=1 "$1" --version 2>/dev/null </dev/null)" = "pi-bridge $version" ]
}

finish_if_found() {
  for binary in "$packed" "$root/target/release/pi-bridge" "$built" "$(command -v pi-bridge)"; do
    if is_right "$binary"; then
      # shellcheck disable=SC3013 # Every sh in use has -ef.
      [ "$binary" -ef "$current" ] || { mkdir -p "$data/bin" && ln -sf "$binary" "$current"; } 2>/dev/null || true
      printf '%s\n' "$binary"
      exit
    fi
  done
}

# Reads cargo's progress bar, such as "Building [=>  ] 12/150: serde".
# In a UTF-8 locale, BSD's tr and sed would stop at half a character.
show_progress_until_gone() {
  shown=none
  while kill -0 "$1" 2>/dev/null; do
    steps=$(LC_ALL=C tr '\r' '\n' <"$staging/log" | LC_ALL=C sed -n 's|.*Building \[.*\] *\([0-9]*\)/\([0-9]*\).*|: step \1 of \2|p' | tail -n 1)
    [ "$steps" = "$shown" ] || echo "building pi-bridge $version, once$steps" >&2
    shown=$steps
    sleep 1
  done
}

# Starts that overlap take turns at cargo's lock on the build folder, so only the first compiles.
build() {
  mkdir -p "$data/bin/$version" 2>/dev/null || fail "cannot build pi-bridge: $data is not writable."
  staging=$(mktemp -d "$data/staging.XXXXXX")
  trap 'rm -rf "$staging"' EXIT
  : >"$staging/log"
  CARGO_TERM_PROGRESS_WHEN=always CARGO_TERM_PROGRESS_WIDTH=80 cargo install --locked --color never --no-track \
    --path . --root "$staging" --target-dir "$data/build" >>"$staging/log" 2>&1 </dev/null &
  cargo=$!
  trap 'kill "$cargo" 2>/dev/null; exit 1' HUP INT PIPE TERM
  show_progress_until_gone "$cargo"
  if ! wait "$cargo"; then
    tr '\r' '\n' <"$staging/log" | grep -v -e 'Building \[' -e '^ *$' >"$log" || true
    cause=$(grep '^error' "$log" | head -n 1)
    fail "cargo could not build pi-bridge ($cause). It needs a current Rust (\`rustup update\`), a C linker" \
      "and the network. The whole output is in $log. Run /pi:setup to try again."
  fi
  # One that another start put there may be running by now.
  is_right "$built" || mv -f "$staging/bin/pi-bridge" "$built"
  rm -f "$log"
}

finish_if_found

[ -f Cargo.toml ] || fail "the plugin's binary does not run as pi-bridge $version on this machine ($(uname -sm))." \
  "Use the release zip for this machine, or install the plugin from its git URL."

# Claude Code started from a desktop has not read the shell's profile.
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
command -v cargo >/dev/null || fail "the pi-bridge binary has to be built once, and cargo is not installed." \
  "Install Rust from https://rustup.rs and run /pi:setup, or use the release zip, which needs no Rust."

build
finish_if_found
fail "cargo built a binary that is not pi-bridge $version. Reinstall the plugin, then run /pi:setup."
