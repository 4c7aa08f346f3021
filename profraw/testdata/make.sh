#!/bin/bash
# Remakes the fixtures of profraw, profraw/profdata and examples/profdata from the
# sources beside it. NAME.proftext and NAME.profdata are what the compiler's own
# llvm-profdata makes of NAME.profraw.
#
# Needs clang, llvm and the profile runtime of LLVM 14 and 22, lld-22 and qemu-user.
# With CLANG23 set to a clang 23, it also remakes the profile of raw version 11.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

run() { # NAME COMPILER ARGUMENT...
  rm -f "$1.profraw"
  "${@:2}" -O1 -Wl,--build-id -o "$work/program"
  LLVM_PROFILE_FILE=$1.profraw "$work/program"
}
fixture() { # LLVM NAME ARGUMENT...
  run "$2" "clang-$1" "${@:3}"
  local merge=("llvm-profdata-$1" merge "$2.profraw")
  [ "$1" -lt 19 ] || merge+=(--keep-vtable-symbols)
  "${merge[@]}" --text -o "$2.proftext"
  "${merge[@]}" -o "$2.profdata"
}
mcdc=(-fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc)

fixture 14 ir14 -fprofile-generate tally.c
fixture 22 ir -fprofile-generate tally.c
fixture 22 mcdc "${mcdc[@]}" tally.c
fixture 22 context -fcs-profile-generate tally.c
fixture 22 temporal -fprofile-generate -ftemporal-profile tally.c
fixture 22 bytes -fprofile-generate -ftemporal-profile -mllvm -pgo-block-coverage tally.c
fixture 22 vtables -fprofile-generate -mllvm -enable-vtable-value-profiling -fno-rtti -fno-exceptions shapes.cc
run counters-only clang-22 "${mcdc[@]}" -mllvm -profile-correlate=binary tally.c
[ -z "${CLANG23:-}" ] || run mcdc23 "$CLANG23" "${mcdc[@]}" tally.c

# The program of mcdc.profraw again, for a big-endian 32-bit target with no runtime.
arm=(clang-22 --target=armebv7ve-linux-musleabi -mcpu=cortex-a15 -O1 -ffreestanding -fno-pic -fcoverage-compilation-dir=. -c)
"${arm[@]}" board.c -o "$work/board.o"
"${arm[@]}" "${mcdc[@]}" tally.c -o "$work/tally.o"
ld.lld-22 --be8 --build-id -z nostart-stop-gc "$work"/{board,tally}.o -o "$work/board"
qemu-armeb "$work/board" >board.dump
install -m 644 "$work/board" board.elf

# The same again, linked as firmware is: that drops __llvm_profile_raw_version unless it is kept.
board() { # NAME LINKER-FLAG COMPILER-FLAG...
  "${arm[@]}" -ffunction-sections -fdata-sections "${@:3}" tally.c -o "$work/tally.o"
  ld.lld-22 --be8 -z nostart-stop-gc --gc-sections --defsym=__{start,stop}___llvm_prf_bits=0 "$2" \
    "$work"/{board,tally}.o -o "$work/board"
  qemu-armeb "$work/board" >"board-$1.dump"
  install -m 644 "$work/board" "board-$1.elf"
}
ir=(-fprofile-generate -mllvm -disable-vp)
board ir --undefined=__llvm_profile_raw_version "${ir[@]}" -mllvm -pgo-instrument-entry
board bytes --build-id -fprofile-instr-generate -mllvm -enable-single-byte-coverage
board covdata --build-id "${ir[@]}" -mllvm -profile-correlate=binary
board dwarf --build-id -fprofile-instr-generate -gdwarf-4 -fdebug-compilation-dir=. -mllvm -profile-correlate=debug-info
