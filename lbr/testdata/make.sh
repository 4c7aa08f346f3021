#!/bin/sh
# Remakes the fixtures from the assembly beside it. Needs clang-22 and lld-22.
set -eu
cd "$(dirname "$0")"
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

link() { # NAME SOURCE "COMPILER FLAGS" LINKER FLAGS...
	name=$1
	clang-22 $3 -c "$2" -o "$tmp/code.o"
	shift 3
	ld.lld-22 -e main -z max-page-size=16 -z norelro --hash-style=gnu "$@" "$tmp/code.o" -o "$name"
	chmod a-x "$name"
}

x86=--target=x86_64-linux-gnu
link app app.S "$x86" -shared
link app-signals app.S "$x86 -DSIGNALS" -shared
link kernel kernel.S "$x86 -DNEW" --image-base=0xffffffff81000000
link kernel-old kernel.S "$x86 -DOLD" --image-base=0xffffffff81000000
link kernel-future kernel.S "$x86 -DFUTURE" --image-base=0xffffffff81000000
link kernel-bare kernel.S "$x86" --image-base=0xffffffff81000000
link kernel-arm64 kernel-arm64.S --target=aarch64-linux-gnu -pie --image-base=0xffff800080000000
