#!/bin/sh
# Checks the ways in which irtool is built and installed away from this checkout.
#
# Usage: check-install.sh [STEP...]     The default is every step.
#   features      Each feature builds alone, with no warning.
#   package       `cargo install` works from the unpacked `cargo package`.
#   git           `cargo install` works from a git URL, at the last commit.
#   rust-version  The oldest Rust that the manifest names, from conda-forge, builds the crate.
#   no-backend    The engines' tests pass when built as for a host with no backend.
#   other-hosts   The crate and the command type-check for real hosts with no backend, the crate for WebAssembly.
#   apple         They and the tests do for Apple silicon, and the library is also assembled.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
export CARGO_TARGET_DIR CARGO_INCREMENTAL=0
# conda-forge has the libraries for other targets in this version.
cross_version=1.94.0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

setting() {
    sed -n "s/^$1 = \"\(.*\)\"/\1/p" "$root/Cargo.toml"
}

expect() {
    [ "$1" = "$2" ] || { echo "error: expected '$2', found '$1'" >&2; exit 1; }
}

# Runs conda-forge's Cargo of a version. The second argument lists the targets that it needs.
other_cargo() (
    toolchain=$CARGO_TARGET_DIR/rust-$1
    packages="rust=$1" action=create
    [ ! -d "$toolchain" ] || action=install
    is_complete=$([ -x "$toolchain/bin/rustc" ] && echo true || echo false)
    for target in $2; do
        packages="$packages rust-std-$target=$1"
        [ -d "$toolchain/lib/rustlib/$target" ] || is_complete=false
    done
    # shellcheck disable=SC2086 # Each package is a word.
    $is_complete || micromamba $action -y -q -p "$toolchain" -c conda-forge $packages
    shift 2
    RUSTC=$toolchain/bin/rustc CARGO_TARGET_DIR=$toolchain/target \
        "$toolchain/bin/cargo" "$@" --quiet --locked -p irtool
)

# Installs from the source that the arguments name.
install_into() {
    prefix=$1
    shift
    cargo install --quiet --debug --locked --root "$prefix" "$@"
}

# Uses the irtool under a prefix as a newcomer would.
try_out() (
    PATH=$1/bin:$PATH
    # As in the tests of plugins, so that their dependencies need not be built again.
    plugins=$CARGO_TARGET_DIR/tmp/plugins
    export CARGO_PROFILE_DEV_DEBUG=false
    cd "$1"
    cp "$root/examples/squares.ir" .
    expect "$(irtool --version)" "irtool $(setting version)"
    expect "$(irtool -passes=mem2reg,cse squares.ir | grep -c phi)" 2
    expect "$(irtool -O2 -jit squares.ir)" 285

    irtool new-plugin far-away 2>/dev/null
    cd far-away
    cargo build --quiet --target-dir "$plugins"
    irtool -load-pass-plugin="$plugins/debug/libfar_away.so" -passes=far-away ir-tests/far-away.ir |
        irtool filecheck ir-tests/far-away.ir
    cargo test --quiet --target-dir "$plugins"
)

[ $# -gt 0 ] || set -- features package git rust-version no-backend other-hosts apple
cd "$root"
for step in "$@"; do
    case $step in
    features)
        for feature in "" passes llvm exec prove cli; do
            cargo clippy --quiet -p irtool --no-default-features --features "$feature" -- -D warnings
        done
        ;;
    package)
        name=irtool-$(setting version)
        cargo package --quiet -p irtool --no-verify --allow-dirty
        # With today's date on its files, Cargo takes nothing for built already.
        tar -xzmf "$CARGO_TARGET_DIR/package/$name.crate" -C "$scratch"
        install_into "$scratch/from-package" --path "$scratch/$name"
        rm -r "${scratch:?}/$name"
        try_out "$scratch/from-package"
        ;;
    git)
        git clone --quiet "$root" "$scratch/repository"
        install_into "$scratch/from-git" --git "file://$scratch/repository" irtool
        rm -rf "$scratch/repository"
        try_out "$scratch/from-git"
        ;;
    rust-version)
        other_cargo "$(setting rust-version)" "" check
        ;;
    no-backend)
        export IRTOOL_NO_BACKEND=1
        cargo clippy --quiet -p irtool -- -D warnings
        cargo test --quiet -p irtool --test ir-tests -- engines::faults engines::traps \
            engines::without_c embedding:: random:: backend::targets aot::random
        unset IRTOOL_NO_BACKEND
        ;;
    other-hosts)
        hosts="x86_64-pc-windows-msvc x86_64-apple-darwin x86_64-linux-android" wasm=wasm32-unknown-unknown
        for host in $hosts; do
            other_cargo $cross_version "$hosts" check --target "$host"
        done
        other_cargo $cross_version $wasm check --target $wasm --no-default-features --features exec,llvm
        ;;
    apple)
        apple=aarch64-apple-darwin
        other_cargo $cross_version $apple check --target $apple --all-targets
        other_cargo $cross_version $apple build --target $apple --lib
        ;;
    *)
        echo "error: there is no step '$step'" >&2
        exit 2
        ;;
    esac
    echo "$step: ok"
done
