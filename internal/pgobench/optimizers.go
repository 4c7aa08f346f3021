package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// An optimizer makes a program faster with a profile of its own kind.
//
// Its commands are shell scripts, with these variables:
//
//	SOURCE    the program's source file
//	OUT       the binary to write
//	PROFILE   what profgen wrote
//	LLVM      the version in the names of LLVM's tools
//	CLANG     clang or clang++, as the source needs
//	GCC       gcc or g++
//	ROUNDS    the program's argument for counting all that it does
//	TRAINING  its argument for sampling it
type optimizer struct {
	name  string // The name is for the -optimizers flag and for files.
	title string // The title is for the tables, in Markdown.
	// extensions are those of the source files that it takes.
	extensions []string
	// needs are the commands that it runs besides clang's. $LLVM is expanded in them.
	needs []need
	// version prints the compiler's version in its first line.
	version string

	// plain builds the binary that is recorded. The other scripts find it as ./plain.
	plain string
	// format is for profgen --format.
	format string
	// optimize builds with a profile.
	optimize string
	// reference builds with the toolchain's own kind of profile, if it has one.
	reference, referenceTitle string
}

var cExtensions = []string{".c", ".cc", ".cpp", ".cxx"}

// These are the flags of docs/recipes. All builds keep frame pointers, for perf record -g.
const (
	clangVersion  = `$CLANG --version`
	clangCommon   = `$CLANG "$SOURCE" -O2 -w -fno-omit-frame-pointer -fuse-ld=lld -Wl,--build-id -lm`
	clangPlain    = clangCommon + ` -gline-tables-only -fdebug-info-for-profiling -funique-internal-linkage-names`
	clangThin     = clangPlain + ` -flto=thin`
	clangTuning   = ` -Wl,-mllvm,-enable-ext-tsp-block-placement`
	clangSections = clangCommon + ` -ffunction-sections -funique-internal-linkage-names`

	gccFlags = ` -O2 -g -fno-omit-frame-pointer`
	gccPlain = `$GCC "$SOURCE" -Wl,--build-id -lm` + gccFlags

	rustcPlain = `RUSTC_BOOTSTRAP=1 rustc "$SOURCE" --edition=2021 -C opt-level=3 -C debuginfo=1 ` +
		`-C force-frame-pointers=yes -Z debug-info-for-profiling`

	mergeCounts = "llvm-profdata-$LLVM merge counting.profraw -o counting.profdata\n"
	runCounting = "LLVM_PROFILE_FILE=counting.profraw ./counting $ROUNDS\n"
)

// allOptimizers is in the order of the tables' rows.
var allOptimizers = []optimizer{
	{
		name:           "clang",
		title:          "clang",
		extensions:     cExtensions,
		version:        clangVersion,
		plain:          clangPlain + ` -o $OUT`,
		format:         "extbinary",
		optimize:       clangPlain + ` -fprofile-sample-use=$PROFILE -o $OUT`,
		reference:      clangInstrumented(clangPlain),
		referenceTitle: "instrumented",
	},
	{
		name:       "clang-tuned",
		title:      "clang, tuned",
		extensions: cExtensions,
		version:    clangVersion,
		plain:      clangThin + ` -o $OUT`,
		format:     "extbinary",
		optimize:   clangThin + clangTuning + ` -fprofile-sample-use=$PROFILE -o $OUT`,
	},
	{
		name:       "gcc",
		title:      "GCC",
		extensions: cExtensions,
		needs:      []need{{"gcc", "gcc"}, {"g++", "g++"}},
		version:    `$GCC --version`,
		plain:      gccPlain + ` -o $OUT`,
		format:     "gcc",
		optimize:   gccPlain + ` -fauto-profile=$PROFILE -o $OUT`,
		// GCC finds the counts by the name of the object file.
		reference: `$GCC "$SOURCE"` + gccFlags + " -fprofile-generate -c -o counting.o\n" +
			"$GCC counting.o -fprofile-generate -lm -o counting\n" +
			"./counting $ROUNDS\n" +
			`$GCC "$SOURCE"` + gccFlags + " -fprofile-use -Werror=missing-profile -c -o counting.o\n" +
			"$GCC counting.o -lm -o $OUT",
		referenceTitle: "instrumented",
	},
	{
		name:       "bolt",
		title:      "BOLT",
		extensions: cExtensions,
		needs:      []need{{"llvm-bolt-$LLVM", "bolt-$LLVM"}},
		version:    clangVersion,
		plain:      clangCommon + ` -Wl,--emit-relocs -o $OUT`,
		format:     "bolt",
		optimize: `llvm-bolt-$LLVM plain -o $OUT --pa -data=$PROFILE ` +
			`-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold`,
	},
	{
		name:       "propeller",
		title:      "Propeller",
		extensions: cExtensions,
		version:    clangVersion,
		plain:      clangSections + ` -fbasic-block-address-map -o $OUT`,
		format:     "propeller",
		optimize: clangSections + ` -fbasic-block-sections=list=$PROFILE/cc_profile.txt ` +
			`-Wl,--symbol-ordering-file=$PROFILE/ld_profile.txt -o $OUT`,
	},
	{
		name:       "rustc",
		title:      "rustc",
		extensions: []string{".rs"},
		needs:      []need{{"rustc", "rustc"}},
		version:    `rustc --version`,
		plain:      rustcPlain + ` -o $OUT`,
		format:     "extbinary",
		optimize:   rustcPlain + ` -Z profile-sample-use=$PROFILE -o $OUT`,
		reference: rustcPlain + " -C profile-generate -o counting\n" + runCounting + mergeCounts +
			rustcPlain + ` -C profile-use="$PWD/counting.profdata" -o $OUT`,
		referenceTitle: "instrumented",
	},
	{
		name:           "go",
		title:          "Go",
		extensions:     []string{".go"},
		version:        `go version`,
		plain:          `go build -o $OUT "$SOURCE"`,
		format:         "pprof",
		optimize:       `go build -pgo=$PROFILE -o $OUT "$SOURCE"`,
		reference:      "CPU_PROFILE=own.pprof ./plain $TRAINING\n" + `go build -pgo=own.pprof -o $OUT "$SOURCE"`,
		referenceTitle: "`runtime/pprof`",
	},
}

// clangInstrumented returns the script that builds with counters, runs, and rebuilds with the counts.
func clangInstrumented(compile string) string {
	return compile + " -fprofile-generate -o counting\n" + runCounting + mergeCounts +
		compile + " -fprofile-use=counting.profdata -o $OUT"
}

// takes reports whether the program is in the optimizer's language.
func (o *optimizer) takes(p program) bool {
	return slices.Contains(o.extensions, filepath.Ext(p.source))
}

// chooseOptimizers returns the optimizers in a list of names, in the order of allOptimizers.
func chooseOptimizers(list string) ([]optimizer, error) {
	if list == "all" {
		return allOptimizers, nil
	}
	return choose(allOptimizers, strings.Split(list, ","), "optimizer", func(o optimizer) string { return o.name })
}

// choose returns the elements of all that have one of the names. The noun is for the error.
func choose[T any](all []T, names []string, noun string, nameOf func(T) string) ([]T, error) {
	for _, name := range names {
		if !slices.ContainsFunc(all, func(element T) bool { return nameOf(element) == name }) {
			return nil, fmt.Errorf("no %s is called %q", noun, name)
		}
	}
	var chosen []T
	for _, element := range all {
		if slices.Contains(names, nameOf(element)) {
			chosen = append(chosen, element)
		}
	}
	return chosen, nil
}
