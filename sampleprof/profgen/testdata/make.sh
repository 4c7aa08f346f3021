#!/bin/sh
# Builds app.c and tangle.c in the shapes that the tests need. Needs clang-22, lld-22 and llvm-22.
set -eu
cd "$(dirname "$0")"

build() { # OUTPUT FLAGS-AND-SOURCES...
	output=$1
	shift
	mkdir -p "$(dirname "$output")"
	clang-22 -O2 -g -fdebug-compilation-dir=. -fno-ident -ffreestanding -nostdlib -fvisibility=hidden \
		-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fPIE \
		-fuse-ld=lld-22 -Wl,--build-id=sha1,-z,max-page-size=65536 "$@" -o "$output"
}

lines=-fdebug-info-for-profiling
build pie/app $lines -static-pie app.c
build rebuilt/app $lines -static-pie -O1 -Wl,--build-id=none app.c
build fixed/app $lines -static -Wl,--build-id=none app.c
build kernel/vmlinux $lines -static -Wl,--image-base=0xffffffff81000000,--defsym=_text=leaf app.c
build arm64/app $lines -static-pie --target=aarch64-linux-gnu app.c
build probes/app -fpseudo-probe-for-profiling -static-pie app.c
build library/app $lines -fPIC -fvisibility=default -shared app.c
mkdir -p stripped
llvm-strip-22 pie/app -o stripped/app

# clang cannot give a function both pseudo probes and basic-block sections.
build tangle/lines $lines -static-pie -fbasic-block-sections=list=tangle.sections tangle.c tangle2.c
build tangle/probes -fpseudo-probe-for-profiling -static-pie tangle.c tangle2.c
