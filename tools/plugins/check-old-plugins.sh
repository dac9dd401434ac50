#!/bin/sh
# Checks the passes of a plugin built with release 0.1:
# - They change a module with hints just as they change it without them under that release, and the hints survive.
# - They get all of each program in `old-inputs`, which that release imported in a plainer form than today's,
#   and it then prints the same.
#
# Usage: check-old-plugins.sh [FILE.ll...]
# The release is taken from the repository's history, and built under the target folder.
# IRTOOL, OLD_IRTOOL and OLD_PLUGIN may name today's binary, and that release's binary and plugin, if they are built already.
set -eu

release=15bb0e1
root=$(cd "$(dirname "$0")/../.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
old=$target/release-$release
hinted=$root/ir-tests/plugins/inputs/hinted.ir
programs=$root/tools/plugins/old-inputs

mkdir -p "$old"
[ -f "$old/Cargo.toml" ] || git -C "$root" archive "$release" | tar -x -C "$old"
build_old() {
    cargo build --locked --manifest-path "$old/Cargo.toml" --target-dir "$old/target" "$@"
}
[ -n "${OLD_PLUGIN:-}" ] || build_old -p builtin-passes
[ -n "${OLD_IRTOOL:-}" ] || build_old --bin irtool
[ -n "${IRTOOL:-}" ] || cargo build --manifest-path "$root/Cargo.toml" --bin irtool

irtool=${IRTOOL:-$target/debug/irtool}
old_irtool=${OLD_IRTOOL:-$old/target/debug/irtool}
plugin=${OLD_PLUGIN:-$old/target/debug/libbuiltin_passes.so}
[ -f "$plugin" ] || plugin=${plugin%.so}.dylib
passes=$("$old_irtool" -load-pass-plugin="$plugin" -print-passes | grep -o 'builtin-passes::[a-z0-9-]*' | grep -v '::print$')

without_hints() {
    words='!annotation|!weights|align|builtin|comdat|common|(con|de)structor_priority|section|visibility'
    sed -E -e '/^  lifetime_(start|end) /d' -e 's/ ('"$words"')\(("([^"\\]|\\.)*"|[0-9, ])*\)//g' "$1"
}

for file in "$hinted" "$@"; do
    "$irtool" "$file" -o "$old/hinted.ir"
    without_hints "$old/hinted.ir" >"$old/plain.ir"
    for pass in $passes; do
        "$old_irtool" -load-pass-plugin="$plugin" -passes="$pass" "$old/plain.ir" -o "$old/then.ir"
        "$irtool" -load-pass-plugin="$plugin" -passes="$pass" "$old/hinted.ir" -o "$old/now.ir"
        without_hints "$old/now.ir" | diff -u --label "$pass on $file" "$old/then.ir" -
    done
done

for file in "$programs"/*.ll; do
    "$old_irtool" "$file" -run >"$old/then.txt"
    for pass in $passes; do
        # A skipped function shows as a warning. The only right one is for inlining a function with a tail call.
        { "$irtool" -load-pass-plugin="$plugin" -passes="$pass" "$file" -run 2>&1 || echo "exit status $?"; } |
            sed '/::inline. does not know .tail_call./d' | diff -u --label "$pass on $file" "$old/then.txt" -
    done
done
"$irtool" test "$hinted" "$programs" -load-pass-plugin="$plugin"
echo "The $(echo "$passes" | wc -l) passes of a plugin from $release do what they did, and the hints survive."
