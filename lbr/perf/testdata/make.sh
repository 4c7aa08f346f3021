#!/bin/sh
# Records spin.c in each form that perf writes. Needs Linux on x86-64, gcc and perf.
# Beside each NAME.data is NAME.script, what perf itself reads in it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=/tmp/spin # a fixed name, as the recordings hold it
mkdir "$work"
trap 'rm -r "$work"' EXIT
cd "$work"
gcc -O1 -static -nostdlib -fno-omit-frame-pointer -Wl,--build-id=0x0123456789abcdef -o spin "$here/spin.c"

record() { perf record -q -N -e cpu-clock:u -F 200 "$@" ./spin; }
record -g -o file.data
record -g -z -o compressed.data
record -o - >pipe.data
for name in file compressed pipe; do
  perf script -i $name.data --ns -F +pid --show-mmap-events --show-task-events >$name.script
  install -m 644 $name.data $name.script "$here"
done
