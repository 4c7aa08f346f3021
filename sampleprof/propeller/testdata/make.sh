#!/bin/sh
# Remakes the fixtures from src/: binaries, and the exact counts of a run of each.
# Needs x86-64 Linux, Go, clang-22, lld-22, llvm-22 and clang-16.
set -eu
cd "$(dirname "$0")"
out=$PWD
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
go build -o "$tmp/" ../../../examples/stepprof ../../../examples/profgen
cp src/* "$tmp"
cd "$tmp"

# The tests rebuild with these flags too.
flags="-O2 -ffunction-sections -fuse-ld=lld -Wl,--build-id -fdebug-prefix-map=$tmp=/src"
bare="$flags -nostdlib -static"
map=-fbasic-block-address-map

keep() { # NAME
	./stepprof --interval=0 --format=counts -o "$out/$1.counts" -- "./$1"
	cp "$1" "$out"
}

clang-22 $bare $map -g ./app.c other.c -o app
keep app
clang-22 $bare $map -g -Wl,--icf=all app.c other.c -o app-folded
keep app-folded
clang-16 $bare -fbasic-block-sections=labels -g app.c other.c -o app-16
keep app-16
clang++-22 $flags $map throws.cpp -o throws
keep throws
clang-22 $bare $map -g --target=aarch64-linux-gnu -mllvm -aarch64-min-jump-table-entries=4 \
	app.c other.c -o "$out/app-arm64"

# Two units of one name.
mkdir a b
cp app.c a/unit.c
cp other.c b/unit.c
for dir in a b; do
	(cd $dir && clang-22 -O2 -ffunction-sections -g -fdebug-prefix-map="$tmp=/src" $map -c unit.c)
done
clang-22 $bare a/unit.o b/unit.o -o app-one-name
keep app-one-name

# The second round.
./profgen --binary=app --unsymbolized-profile="$out/app.counts" --format=propeller -o .
clang-22 $bare $map -g -fbasic-block-sections=list=cc_profile.txt -Wl,--symbol-ordering-file=ld_profile.txt \
	app.c other.c -o app-again
keep app-again
