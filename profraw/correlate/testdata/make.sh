#!/bin/bash
# Remakes the fixtures of profraw/correlate from profraw's tally.c. NAME.debug is the debug
# file of the program that wrote NAME.profraw, and NAME.proftext is what llvm-profdata
# makes of the two.
#
# Needs clang, lld, llvm and the profile runtime of LLVM 22. With CLANG23 set to a
# clang 23, it also remakes the one whose debug information describes an MC/DC bitmap.
set -euo pipefail
cd "$(dirname "$0")"
here=$PWD
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cp ../../testdata/tally.c bare.c "$work"
cd "$work"

run() { # NAME COMPILER ARGUMENT...
  rm -f "$here/$1.profraw"
  "${@:2}" -O1 -ffile-compilation-dir=. tally.c -Wl,--build-id -o program
  LLVM_PROFILE_FILE=$here/$1.profraw ./program
  llvm-objcopy-22 --only-keep-debug -R .symtab -R .strtab -R .comment program debug
  install -m 644 debug "$here/$1.debug"
}
mcdc=(-fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc)
binary=(-mllvm -profile-correlate=binary)
dwarf=(-g -mllvm -profile-correlate=debug-info)

run coverage clang-22 "${mcdc[@]}" "${binary[@]}"
llvm-profdata-22 merge --text --binary-file=program "$here/coverage.profraw" -o "$here/coverage.proftext"
run ir clang-22 -fprofile-generate -mllvm -disable-vp "${dwarf[@]}"
llvm-profdata-22 merge --text --debug-info=program "$here/ir.profraw" -o "$here/ir.proftext"
[ -z "${CLANG23:-}" ] || run mcdc23 "$CLANG23" -rtlib=compiler-rt "${mcdc[@]}" "${dwarf[@]}"

# The program of coverage.profraw for Windows and macOS. These have no runtime, and never run.
cross=(clang-22 -O1 -ffreestanding -ffile-compilation-dir=. -c)
"${cross[@]}" --target=x86_64-pc-windows-msvc bare.c
"${cross[@]}" --target=x86_64-pc-windows-msvc "${mcdc[@]}" "${binary[@]}" tally.c
lld-link-22 /nodefaultlib /entry:main /subsystem:console /build-id /Brepro bare.o tally.o /out:program
install -m 644 program "$here/coverage.pe"
"${cross[@]}" --target=x86_64-apple-macos13 bare.c
"${cross[@]}" --target=x86_64-apple-macos13 "${mcdc[@]}" "${binary[@]}" tally.c
ld64.lld-22 -arch x86_64 -platform_version macos 13 13 -fixup_chains bare.o tally.o -o program
install -m 644 program "$here/coverage.macho"
