#!/bin/sh
# Checks that a plugin built in debug mode by another rustc, with its own allocator, loads into a
# release irtool and gives the same output as the built-in passes.
#
# Usage: check-other-rustc.sh [VERSION [FILE...]]
# The compiler is installed from conda-forge with micromamba, under the target folder.
# IRTOOL may name a release binary that is built already.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
version=${1:-1.90}
[ $# -eq 0 ] || shift
toolchain=$target/rust-$version

[ -x "$toolchain/bin/rustc" ] || micromamba create -y -q -p "$toolchain" -c conda-forge "rust=$version"
ours=$(rustc --version)
theirs=$("$toolchain/bin/rustc" --version)
if [ "$ours" = "$theirs" ]; then
    echo "error: both compilers are $ours; name another version" >&2
    exit 2
fi

[ -n "${IRTOOL:-}" ] || cargo build --manifest-path "$root/Cargo.toml" --release --bin irtool
RUSTC=$toolchain/bin/rustc "$toolchain/bin/cargo" build --manifest-path "$root/Cargo.toml" \
    -p builtin-passes --target-dir "$toolchain/target"

irtool=${IRTOOL:-$target/release/irtool}
plugin=$toolchain/target/debug/libbuiltin_passes.so
[ -f "$plugin" ] || plugin=${plugin%.so}.dylib
passes=mem2reg,copy-prop,cse,dce,out-of-ssa,superinst
plugin_passes=$(echo "$passes" | sed 's/[^,][^,]*/builtin-passes::&/g')
for file in "$root/examples/squares.ir" "$root/ir-tests/text/inputs/everything.ir" "$@"; do
    "$irtool" -passes="$passes" "$file" -o "$toolchain/built-in.ir"
    "$irtool" -load-pass-plugin="$plugin" -passes="$plugin_passes" "$file" -o "$toolchain/plugin.ir"
    cmp "$toolchain/built-in.ir" "$toolchain/plugin.ir"
done
echo "A plugin from $theirs works in an irtool from $ours."
