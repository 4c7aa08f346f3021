#!/bin/sh
# Builds and records demo.cpp, and has llvm-profgen make the profile that the
# test expects. Needs x86-64 Linux, clang-22, lld-22, llvm-22 and perf.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

clang++-22 -O2 -g -fdebug-info-for-profiling -fdebug-compilation-dir=. -fno-ident -fno-rtti -fno-exceptions \
	-ffreestanding -nostdlib -static -fuse-ld=lld-22 -Wl,--build-id=sha1 demo.cpp -o demo
go build -o "$scratch/stepprof" ../../stepprof

# The recording holds the binary's path, which should not be that of a checkout.
install -D demo /tmp/pgokit/demo
"$scratch/stepprof" -o "$scratch/unused.prof" -interval 1ms -perfdata "$scratch/demo.data" -- /tmp/pgokit/demo
rm -r /tmp/pgokit
llvm-profgen-22 --binary=demo --perfdata="$scratch/demo.data" --format=text --output=llvm-profgen.txt
gzip -9nc "$scratch/demo.data" >demo.data.gz
