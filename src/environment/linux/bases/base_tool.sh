#!/bin/sh
# Stands in a base under the name of each tool of the catalogue, and has that tool provided when it is first used.
name=${0##*/}

provide() {
    [ ! -x "/ciorch/ready/$name" ] || return 0
    case $(id -u) in
        0 | 1001) /ciorch/ciorch inside tool "$name" ;;
        *) sudo /ciorch/ciorch inside tool "$name" ;;
    esac < /dev/null >&2
}

# pip asks for the version of any rustc that it finds, only to tell its index. That is no use of it.
is_pips_question() {
    [ "$name $*" = 'rustc --version' ] && grep -q pip "/proc/$PPID/cmdline" || return
    case $(readlink "/proc/$PPID/exe") in
        */python* | */pypy*) return 0 ;;
    esac
    return 1
}

# Only rustup can give the version of Rust that a command or a project names.
names_toolchain() {
    case ${RUSTUP_TOOLCHAIN:++}${1-} in
        +*) return 0 ;;
    esac
    folder=$PWD
    while [ -n "$folder" ]; do
        [ ! -e "$folder/rust-toolchain.toml" ] && [ ! -e "$folder/rust-toolchain" ] || return 0
        folder=${folder%/*}
    done
    return 1
}

case $name in
    cargo | cargo-* | clippy-driver | rustc | rustdoc | rustfmt)
        if is_pips_question "$@"; then exit 127; fi
        # Once Cargo has chosen, the files of the packages that it builds have no say.
        if [ -z "${CIORCH_HAS_RUST-}" ] && { [ -x /ciorch/ready/rustup ] || names_toolchain "$@" || ! provide; }; then
            /ciorch/bin/rustup --version > /dev/null || exit 127
            exec "${CARGO_HOME:-$HOME/.cargo}/bin/$name" "$@"
        fi
        export CIORCH_HAS_RUST=true
        ;;
    # conda's Go would leave out, in silence, all code that calls C.
    go) export CGO_ENABLED="${CGO_ENABLED-1}" CC="${CC-gcc}" CXX="${CXX-g++}" ;;
esac
provide || exit 127
exec "/ciorch/ready/$name" "$@"
