#!/bin/sh
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
for binary in "$root/libexec/pi-bridge" "$root/target/release/pi-bridge"; do
  if [ -x "$binary" ]; then
    echo "$binary"
    exit
  fi
done
echo "the pi-bridge binary is missing. Run \`cargo build --release\` in $root."
exit 1
