#!/bin/sh
# Remakes the fixtures from src/. Needs clang-22, lld-22, llvm-22 and g++.
set -eu
cd "$(dirname "$0")"
out=$PWD
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cp src/* "$tmp"
cd "$tmp"

flags="-O2 -g -fno-exceptions -fno-unroll-loops -ffunction-sections -fPIE -fdebug-prefix-map=$tmp=/src"
link="-nostdlib -static-pie -Wl,--gc-sections,--build-id=sha1"
clang() { # NAME FLAGS...
	name=$1
	shift
	clang++-22 $flags -fno-vectorize -fno-ident -fdebug-info-for-profiling "$@" -c app.cpp util.cpp
	clang++-22 $link -fuse-ld=lld "$@" app.o util.o -o "$out/$name"
}

clang app
clang app-arm64 --target=aarch64-linux-gnu -march=armv8.3-a -mbranch-protection=standard -gz=zstd
clang app-probes -fpseudo-probe-for-profiling
clang app-probes-namesakes -fpseudo-probe-for-profiling -fno-unique-internal-linkage-names
clang app-split -gsplit-dwarf
cp app.dwo util.dwo "$out"
llvm-dwp-22 app.dwo util.dwo -o "$out/package.dwp"
g++ $flags $link -gdwarf-4 -gz=zlib -Wl,-z,noseparate-code app.cpp util.cpp -o "$out/app-gcc"
clang-22 $link -fuse-ld=lld -s gotable.s -o "$out/gotable"
flow() { # NAME FLAGS...
	name=$1
	shift
	clang++-22 -Os -fPIC -fno-ident -shared -nostdlib -fuse-ld=lld "$@" throws.cpp endings.cpp -xc switches.c -o "$out/$name"
}
flow flow
flow flow-arm64 --target=aarch64-linux-gnu

cd "$out"
llvm-objcopy-22 --only-keep-debug app app.debug
llvm-objcopy-22 --strip-all --add-gnu-debuglink=app.debug app app-stripped
chmod a-x app app-* app.debug gotable flow flow-arm64

# What LLVM's tools say, for the tests that run without them.
for name in app app-arm64 app-gcc; do
	llvm-objdump-22 -d -z --no-show-raw-insn $name >$name.objdump
	# Without symbols, the symbolizer names functions as DWARF does.
	llvm-objcopy-22 --only-keep-debug $name "$tmp/dwarf"
	llvm-objcopy-22 -R .symtab -R .strtab -R '.rela*' -R .note.gnu.build-id "$tmp/dwarf"
	sed -n 's/^ *\([0-9a-f]*\):.*/0x\1/p' $name.objdump |
		(cd "$tmp" && llvm-symbolizer-22 --output-style=JSON --no-demangle --obj=dwarf) | gzip -9n >$name.frames.gz
done
llvm-profgen-22 --binary=app-probes --output=/dev/null --show-disassembly-only --show-pseudo-probe >app-probes.profgen
