#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'END'
Usage: scripts/package.sh [--target TRIPLE] [--binary FILE] [--out FOLDER]

Makes a zip of the plugin with the binary inside, and prints its path.

  --target TRIPLE  Build for this Rust target (default: this machine's)
  --binary FILE    Pack this binary instead of building one
  --out FOLDER     Put the zip here (default: dist)
END
}

root=$(cd "$(dirname "$0")/.." && pwd)
target='' binary='' out=$root/dist
while [ $# -gt 0 ]; do
  case $1:${2-} in
    --target:?*) target=$2 ;;
    --binary:?*) binary=$2 ;;
    --out:?*) out=$2 ;;
    -h:* | --help:*) usage && exit ;;
    *) usage >&2 && exit 2 ;;
  esac
  shift 2
done

[ -n "$target" ] || target=$(rustc --print host-tuple)
if [ -z "$binary" ]; then
  (cd "$root" && cargo build --locked --release --target "$target" --target-dir target)
  binary=$root/target/$target/release/pi-bridge
fi

plugin=$(mktemp -d)
trap 'rm -rf "$plugin"' EXIT
mkdir -p "$out" "$plugin"/{.claude-plugin,libexec,scripts}
cp "$binary" "$plugin/libexec/pi-bridge"
out=$(cd "$out" && pwd)

cd "$root"
cp .claude-plugin/*.json "$plugin/.claude-plugin"
cp scripts/binary.sh "$plugin/scripts"
cp -R agents bin commands docs hooks LICENSE "$plugin"
find . -maxdepth 1 -name '*.md' -exec cp {} "$plugin" \;
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

archive=$out/pi-bridge-$version-$target.zip
rm -f "$archive"
(cd "$plugin" && zip -q -r -X "$archive" .)
echo "$archive"
