#!/bin/sh
# Checks the ways in which irtool is built and installed away from this checkout.
#
# Usage: check-install.sh [STEP...]     The default is every step.
#   features      Each feature builds alone, with no warning.
#   package       `cargo install` works from the unpacked `cargo package`.
#   git           `cargo install` works from a git URL, at the last commit.
#   rust-version  The oldest Rust that the manifest names, from conda-forge, builds the crate.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
export CARGO_TARGET_DIR CARGO_INCREMENTAL=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

setting() {
    sed -n "s/^$1 = \"\(.*\)\"/\1/p" "$root/Cargo.toml"
}

expect() {
    [ "$1" = "$2" ] || { echo "error: expected '$2', found '$1'" >&2; exit 1; }
}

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

[ $# -gt 0 ] || set -- features package git rust-version
cd "$root"
for step in "$@"; do
    case $step in
    features)
        for feature in "" passes llvm exec cli; do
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
        version=$(setting rust-version)
        toolchain=$CARGO_TARGET_DIR/rust-$version
        [ -x "$toolchain/bin/rustc" ] || micromamba create -y -q -p "$toolchain" -c conda-forge "rust=$version"
        RUSTC=$toolchain/bin/rustc "$toolchain/bin/cargo" check --quiet --locked -p irtool \
            --target-dir "$toolchain/target"
        ;;
    *)
        echo "error: there is no step '$step'" >&2
        exit 2
        ;;
    esac
    echo "$step: ok"
done
