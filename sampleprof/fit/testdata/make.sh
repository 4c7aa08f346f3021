#!/bin/sh
# Builds the program of examples/quickstart after two edits. Needs clang-22 and lld-22.
set -eu
cd "$(dirname "$0")"
out=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

sed -e 's/Circle/Disc/g' -e 's|^  T sum = 0;|  // Adds up the decimal digits.\n\n&|' \
	../../../examples/quickstart/testdata/demo.cpp >"$scratch/demo.cpp"
cd "$scratch"
clang++-22 -O2 -g -fdebug-info-for-profiling -fdebug-compilation-dir=. -fno-ident -fno-rtti -fno-exceptions \
	--target=x86_64-linux-gnu -ffreestanding -nostdlib -static -fuse-ld=lld-22 -Wl,--build-id=sha1 \
	demo.cpp -o "$out/edited-demo"
