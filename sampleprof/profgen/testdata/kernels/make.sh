#!/bin/sh
# Builds ../app.c as kernels whose _stext is not their _text. Needs clang-22 and lld-22.
set -eu
cd "$(dirname "$0")"

for machine in x86_64 aarch64; do
	clang-22 --target=$machine-linux-gnu -O2 -g -fdebug-compilation-dir=. -fno-ident -ffreestanding -nostdlib \
		-fvisibility=hidden -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fPIE -static -fuse-ld=lld-22 \
		-Wl,--build-id=sha1,-z,max-page-size=4096,--image-base=0xffffffff81000000 \
		-Wl,--defsym=_text=leaf,--defsym=_stext=descend ../app.c -o vmlinux-$machine
done
