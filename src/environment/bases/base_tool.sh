#!/bin/sh
# Stands in a base under the name of each tool of the catalogue, and has that tool provided when it is first used.
name=${0##*/}
if [ ! -x "/opt/ciorch/ready/$name" ]; then
    # pip asks for the version of any rustc that it finds, only to tell its index. That is no use of it.
    if [ "$name $*" = 'rustc --version' ]; then
        case $(readlink "/proc/$PPID/exe") in
            */python* | */pypy*) if grep -q pip "/proc/$PPID/cmdline"; then exit 127; fi ;;
        esac
    fi
    /opt/ciorch/ciorch inside tool "$name" < /dev/null >&2 || exit 127
fi
exec "/opt/ciorch/ready/$name" "$@"
