#!/bin/sh
# Has LLVM convert the text profiles here, which are the sources, into each of
# its other encodings. Needs llvm-profdata-22 and llvm-profdata-14.
set -eu
cd "$(dirname "$0")"
mkdir -p llvm

convert() { # SOURCE ENCODING FLAGS...
	source=$1 encoding=$2
	shift 2
	"llvm-profdata-$version" merge --sample "$source.txt" -o "llvm/$source.$encoding" "$@"
}

version=22
for name in lines probes contexts; do
	convert $name text --text
	convert $name ext --extbinary
	convert $name zlib --extbinary --compress-all-sections
	convert $name md5 --extbinary --use-md5
done
convert lines bin --binary
convert lines split --extbinary --split-layout
convert lines split-text --text --split-layout
printf '%s\n' unused main parse |
	convert lines symbols --extbinary --prof-sym-list=- --gen-partial-profile
convert vtables text --text
convert vtables ext --extbinary --extbinary-write-vtable-type-prof

version=14
convert lines ext14 --extbinary
convert contexts ext14 --extbinary
