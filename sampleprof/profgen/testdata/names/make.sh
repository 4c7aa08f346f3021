#!/bin/sh
# Builds the programs here in the shapes that the tests need. Needs clang-22, lld-22, gold, gcc and g++.
set -eu
cd "$(dirname "$0")"

common="-std=c++20 -O2 -g -fdebug-prefix-map=$PWD=. -fno-ident -fno-exceptions -fno-jump-tables -nostdlib -static
	-fno-pic -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -ffunction-sections -Wl,--build-id=none"
lines=-fdebug-info-for-profiling
probes=-fpseudo-probe-for-profiling

twins() { # OUTPUT COMPILER FLAGS...
	output=$1
	shift
	"$@" $common twins.cpp twins2.cpp -o "$output"
}

lld="clang++-22 -fuse-ld=lld-22"
gold="clang++-22 -fuse-ld=gold"
twins lines $lld $lines
twins lines-lld $lld $lines -Wl,--icf=all
twins lines-gold $gold $lines -Wl,--icf=all
twins lines-dwarf4 $lld $lines -Wl,--icf=all -gdwarf-4
# The debug information of this one says nothing of calls.
twins lines-relocs $lld $lines -Wl,--icf=all,--emit-relocs -gdwarf-4 -gsce -mllvm -dwarf-linkage-names=All
twins arm64 $lld $lines --target=aarch64-linux-gnu
twins arm64-lld $lld $lines --target=aarch64-linux-gnu -Wl,--icf=all
twins probes $lld $probes
twins probes-lld $lld $probes -Wl,--icf=all
twins probes-gold $gold $probes -Wl,--icf=all
# GCC merges by itself, unless it is told not to.
twins gcc-merged g++ -fno-ipa-ra
gcc ${common#-std=c++20} -fno-ipa-ra merged.c -o gcc-merged-c
# These have no symbols for static functions.
twins probes-nolocals $lld $probes -Wl,--icf=all,-x
$lld $common $lines -Wl,--icf=all,-x hidden.cpp hidden2.cpp -o hidden-lines
$lld $common $probes -Wl,--icf=all,-x hidden.cpp hidden2.cpp -o hidden-probes
$lld $common $lines -Wl,--icf=all guarded.cpp -o guarded
# This has no linkage names.
$lld $common -gline-tables-only twins.cpp twins2.cpp -o line-tables

pieces="$lld $common -mllvm -force-specialization pieces.cpp"
$pieces $lines -mllvm -hot-cold-split -o pieces-lines
$pieces $probes -mllvm -hot-cold-split -o pieces-probes
