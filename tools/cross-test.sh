#!/usr/bin/env bash
# Tests irtool for AArch64 on an x86-64 Debian machine, under emulation.
#
# Usage: cross-test.sh STEP
#   quick [ARGS...] The slice that CI runs: some tests, with these arguments for Cargo, and `apple`.
#   full            All the tests and conformance suites that depend on the machine.
#   apple           Type-checks for Apple silicon.
#   conformance ... Runs the conformance tool with these arguments.
#   install         Installs what is missing: Rust from conda-forge, and Debian's cross gcc and qemu.
#   build           Builds irtool, and prints its path.
#   test [ARGS...]  Runs `cargo test ARGS...`.
#   run COMMAND...  Runs any command where Cargo builds for AArch64 and such programs can start.
#
# IRTOOL_CROSS_RUST names the folder of that Rust, and IRTOOL_CROSS_OPT its optimization level.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
target=aarch64-unknown-linux-gnu
apple=aarch64-apple-darwin
version=1.94.0
work=${CARGO_TARGET_DIR:-$root/target}/cross
rust=${IRTOOL_CROSS_RUST:-$work/rust-$version}
irtool=$work/$target/debug/irtool

install() {
    local packages=(g++-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user) as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
        "${as_root[@]}" apt-get update
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y --no-install-recommends "${packages[@]}"
    fi
    if [ ! -d "$rust/lib/rustlib/$target" ]; then
        micromamba create -y -q -p "$rust" -c conda-forge \
            {rust,rust-std-$target,rust-std-$apple}=$version
    fi
    local source=$root/tools/cross-test/emulate.c compiler
    for compiler in gcc aarch64-linux-gnu-gcc; do
        if [ "$source" -nt "$work/$compiler/libemulate.so" ]; then
            mkdir -p "$work/$compiler"
            $compiler -O1 -shared -fPIC "$source" -o "$work/$compiler/libemulate.so"
        fi
    done
}

# The loader takes the first `libemulate.so` that is for its own machine. With GLib's slices, qemu can
# hang after a threaded program forks. It never frees its table of the pages that were once mapped, so
# the addresses are limited, to have it use them again.
emulating() {
    PATH=$rust/bin:$PATH RUSTC=$rust/bin/rustc CC=aarch64-linux-gnu-gcc HOST_CC=gcc IRTOOL_AS=aarch64-linux-gnu-as \
        CARGO_TARGET_DIR=$work CARGO_BUILD_TARGET=$target \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
        QEMU_LD_PREFIX=/usr/aarch64-linux-gnu QEMU_RESERVED_VA=64G G_SLICE=always-malloc \
        LD_LIBRARY_PATH=$work/gcc:$work/aarch64-linux-gnu-gcc LD_PRELOAD=libemulate.so "$@"
}

# Unoptimized code is slow to emulate. The assertions stay.
cross_cargo() {
    local profile=(opt-level="${IRTOOL_CROSS_OPT:-1}" debug=false)
    emulating cargo "$1" --manifest-path "$root/Cargo.toml" \
        "${profile[@]/#/--config=profile.dev.}" "${@:2}"
}

build() {
    cross_cargo build --bin irtool "$@"
}

# The tool itself runs on this machine.
conformance() {
    cargo run --quiet --manifest-path "$root/Cargo.toml" --package conformance -- \
        -target=aarch64-linux-gnu -irtool="$irtool" "$@"
}

check_apple() {
    cross_cargo check --target $apple --package irtool --all-targets
}

# Here the build is most of the time, so it is not optimized.
quick() {
    IRTOOL_CROSS_OPT=${IRTOOL_CROSS_OPT:-0}
    IRTOOL_SEEDS=3 cross_cargo test --test ir-tests "$@" -- \
        random::engines backend::setjmp backend::targets backend::trees engines::c_calls aot::a_linked \
        embedding::handles::values embedding::handles::a_handle embedding::addresses::a_trap \
        embedding::stacks backend::assembly_text
    check_apple
}

# The tests that are left out would measure the emulator's memory.
full() {
    cross_cargo test --workspace --exclude conformance --exclude bench -- --skip embedding::memory
    conformance constructs placement torture size
    conformance csmith -seeds=200
    conformance programs -flavour=raw -passes=O2 -engine=trace,auto
    check_apple
}

step=${1:-}
case $step in
quick | full | apple | conformance | install | build | test | run) install >&2 ;;
*)
    sed -n '2,/^set /s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
shift
case $step in
quick) quick "$@" ;;
full) full ;;
apple) check_apple ;;
conformance) build && conformance "$@" ;;
build) build "$@" && echo "$irtool" ;;
test) cross_cargo test "$@" ;;
run) emulating env "$@" ;;
esac
