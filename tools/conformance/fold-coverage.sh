#!/usr/bin/env bash
# Prints each line of `fold` that the functions of `conformance proofs -filter=fold` never reach.
# Run that first: it leaves them in the cache.
set -euo pipefail
cd "$(dirname "$0")/../.."

irtool=${1:-target/debug/irtool}
functions=${IRTOOL_PROGRAMS:-target/programs}/fold
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

cargo rustc --quiet -p builtin-passes --target-dir target/coverage -- -C instrument-coverage
plugin=target/coverage/debug/libbuiltin_passes.so
for file in "$functions"/*.ir; do
    LLVM_PROFILE_FILE="$scratch/%m.profraw" \
        "$irtool" -load-pass-plugin=$plugin -passes=builtin-passes::fold -disable-output "$file"
done
llvm-profdata-22 merge -o "$scratch/profile" "$scratch"/*.profraw
# No rule is in `simplify.rs`, which is for another pass, or on a line that only gives up.
llvm-cov-22 show $plugin -instr-profile="$scratch/profile" | awk -F'|' '
    /\.rs:$/ { file = $0; sub(/.*\/passes\//, "", file); counts = file ~ /^fold\// && file !~ /simplify/ }
    counts && $2 ~ /^ *0$/ && $3 !~ /^ *(}|return None;|_ => None,)$/ { print file $1 + 0 ":" $3; missed++ }
    counts && $2 ~ /[1-9]/ { reached++ }
    END { print reached + 0 " lines reached, " missed + 0 " missed"; exit missed > 0 || reached == 0 }'
