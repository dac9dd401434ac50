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
llvm-cov-22 show $plugin -instr-profile="$scratch/profile" -show-line-counts-or-regions passes/fold |
    awk -F'|' '/\.rs:$/ { file = $0 } $2 ~ /^ *0$/ { print file $1 + 0 ":" $3; missed = 1 } END { exit missed }'
