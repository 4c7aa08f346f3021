#!/bin/sh
# Builds one program with three kinds of DWARF, records all of its branches, and lets create_gcov
# make its profile. Then builds and records the program in traps.
# Needs Linux on x86-64, g++-12, Go, and Debian's autofdo.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
go build -o "$scratch/" ../../../../examples/stepprof ../../../../examples/profgen

build() { # OUTPUT ARGUMENTS...
	output=$1
	shift
	g++-12 -O2 -fipa-cp-clone --param=ipa-cp-eval-threshold=1 -fno-ipa-icf -fno-exceptions -fno-pie \
		-fdebug-prefix-map="$PWD"=. -nostdlib -static -Wl,--build-id=none,-z,noseparate-code "$@" -o "$output"
}
build dwarf4 -gdwarf-4 app.cpp other.cpp
build dwarf5 -gdwarf-5 app.cpp other.cpp
build split -gdwarf-5 -gsplit-dwarf app.cpp other.cpp

"$scratch/stepprof" -interval 0 -perfdata "$scratch/perf.data" -o "$scratch/unused" -- ./dwarf4
"$scratch/profgen" --binary=dwarf4 --perfdata="$scratch/perf.data" --skip-symbolization -o counts.txt
create_gcov --binary=dwarf4 --profile="$scratch/perf.data" --gcov="$scratch/peer.afdo" \
	-gcov_version=1 -sample_threshold_frac=0
cp "$scratch/peer.afdo" create_gcov.afdo

build traps/marked -g traps/main.cpp traps/a/util.cpp traps/b/util.cpp
build traps/unmarked -g -gno-statement-frontiers traps/main.cpp traps/a/util.cpp traps/b/util.cpp
"$scratch/stepprof" -interval 0 -skip-symbolization -o traps/counts.txt -- traps/marked
