#!/bin/sh
# Remakes the toy kernels and their modules. Needs clang-22, lld-22, llvm-22 and gcc.
set -eu
cd "$(dirname "$0")"
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
mkdir -p x86_64 aarch64 other

flags="-O2 -g -ffreestanding -fno-pic -fno-ident -fno-unroll-loops -fno-asynchronous-unwind-tables
	-fno-omit-frame-pointer -fdebug-prefix-map=$PWD=/src"
x86="clang-22 --target=x86_64-linux-gnu -mcmodel=kernel -fdebug-info-for-profiling $flags"
arm="clang-22 --target=aarch64-linux-gnu -fdebug-info-for-profiling $flags"
clang-22 --target=x86_64-linux-gnu -c patched.s -o "$tmp/patched.o"

module() { # OUTPUT LINKER_INPUT COMMAND...
	output=$1
	more=$2
	shift 2
	"$@" -c toy.c -o "$tmp/toy.o"
	ld.lld-22 -r --build-id=sha1 "$tmp/toy.o" $more -o "$output"
}
module x86_64/toy-disk.ko "$tmp/patched.o" $x86
module aarch64/toy-disk.ko "-T stubs.lds" $arm
module other/rebuilt.ko "$tmp/patched.o" $x86 -DREBUILT
module other/no-unload.ko "" $x86 -DUNLOAD='""'
module other/probes.ko "" $x86 -fpseudo-probe-for-profiling -ffunction-sections -fbasic-block-address-map -gz=zstd
module other/gcc.ko "" gcc -mcmodel=kernel $flags -gdwarf-4 -gz=zlib -DNAME='"toy_net"'
llvm-objcopy-22 --only-keep-debug x86_64/toy-disk.ko other/toy-disk.debug
llvm-objcopy-22 --strip-debug x86_64/toy-disk.ko other/stripped.ko

link="-nostdlib -static -fuse-ld=lld-22 -Wl,--build-id=sha1,-z,max-page-size=4096,--image-base=0xffffffff81000000
	-Wl,--entry=kernel_read,--defsym=_text=kernel_copy"
$x86 $link kernel.c -o x86_64/vmlinux
$x86 $link -mllvm -enable-fs-discriminator=true kernel.c -o other/flow-sensitive
$arm $link kernel.c -o aarch64/vmlinux
