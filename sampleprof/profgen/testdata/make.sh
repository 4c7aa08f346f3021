#!/bin/sh
# Builds app.c in the shapes that the tests need. Needs clang-22, lld-22 and llvm-22.
set -eu
cd "$(dirname "$0")"

build() { # OUTPUT FLAGS...
	output=$1
	shift
	mkdir -p "$(dirname "$output")"
	clang-22 -O2 -g -fdebug-compilation-dir=. -fno-ident -ffreestanding -nostdlib -fvisibility=hidden \
		-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fPIE \
		-fuse-ld=lld-22 -Wl,--build-id=sha1,-z,max-page-size=65536 "$@" app.c -o "$output"
}

lines=-fdebug-info-for-profiling
build pie/app $lines -static-pie
build rebuilt/app $lines -static-pie -O1 -Wl,--build-id=none
build fixed/app $lines -static -Wl,--build-id=none
build kernel/vmlinux $lines -static -Wl,--image-base=0xffffffff81000000,--defsym=_text=leaf
build arm64/app $lines -static-pie --target=aarch64-linux-gnu
build probes/app -fpseudo-probe-for-profiling -static-pie
mkdir -p stripped
llvm-strip-22 pie/app -o stripped/app
