#!/bin/sh
# Builds one program with three kinds of DWARF, records all of its branches, and lets create_gcov
# make its profile. Needs Linux on x86-64, g++-12, Go, and Debian's autofdo.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
go build -o "$scratch/" ../../../../examples/stepprof ../../../../examples/profgen

build() { # OUTPUT FLAGS...
	output=$1
	shift
	g++-12 -O2 -fipa-cp-clone --param=ipa-cp-eval-threshold=1 -fno-ipa-icf -fno-exceptions -fno-pie \
		-fdebug-prefix-map="$PWD"=. -nostdlib -static -Wl,--build-id=none,-z,noseparate-code "$@" \
		app.cpp other.cpp -o "$output"
}
build dwarf4 -gdwarf-4
build dwarf5 -gdwarf-5
build split -gdwarf-5 -gsplit-dwarf

"$scratch/stepprof" -interval 0 -perfdata "$scratch/perf.data" -o "$scratch/unused" -- ./dwarf4
"$scratch/profgen" --binary=dwarf4 --perfdata="$scratch/perf.data" --skip-symbolization -o counts.txt
create_gcov --binary=dwarf4 --profile="$scratch/perf.data" --gcov="$scratch/peer.afdo" \
	-gcov_version=1 -sample_threshold_frac=0
cp "$scratch/peer.afdo" create_gcov.afdo
