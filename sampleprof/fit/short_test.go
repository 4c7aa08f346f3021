package fit_test

import (
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof"
)

// weightFrom returns the counts of a function's lines from one offset to another.
func weightFrom(prof *sampleprof.Profile, name string, first, last uint32) (sum uint64) {
	for f := range prof.Functions() {
		for loc, n := range f.Lines() {
			if f.Name() == name && first <= loc.Line && loc.Line <= last {
				sum += n
			}
		}
	}
	return sum
}

func TestStatementsInShortFunctions(t *testing.T) {
	t.Parallel()
	const (
		store  = "  data[seed % 300] = h;\n"
		header = "  for (int i = 0; i < 300; i++)\n"
		body   = "    h = h * 33 + data[i];\n"
		sum    = "  out += h;\n"
		helper = "unsigned helper(unsigned h) { for (int i = 0; i < 300; i++) h = h * 33 + data[i]; return h; }"
	)
	source := string(testenv.ReadFile(t, "testdata/short.c"))
	build := func(source string, flags ...string) *elfload.File {
		bin, _ := compile(t, t.TempDir(), "short.c", source, append(flags, byLines)...)
		return bin
	}
	asWritten := []string{"-fno-unroll-loops", "-fno-vectorize", "-fno-builtin"}
	plain := build(source, asWritten...)
	counts := recordBranches(t, plain, time.Second/2)
	profiles := []namedProfile{profilesOf(t, plain, counts)[0], {"time", timeProfile(t, plain, counts)}}
	use := useFlag(t, t.TempDir(), profiles[0].Profile)

	// These unroll one loop of fill, and make a call of the other.
	for _, flags := range [][]string{{"-O0"}, {"-Os"}, {"-O2"}, {"-O3", use}} {
		bin := build(source, flags...)
		for _, prof := range profiles {
			if report := check(t, prof.Profile, bin); report.Share < 0.999 {
				t.Errorf("unchanged, %v, %s: %v", flags, prof.name, report)
			}
		}
	}

	for _, tt := range []struct {
		name        string
		edit        []string
		function    string
		first, last uint32 // the offsets that are lost
	}{
		{"inserted above a loop", []string{store, store + "  out ^= seed;\n"}, "handle", 3, 6},
		{"two inserted", []string{store, store + "  out ^= seed;\n  data[out % 300]++;\n"}, "handle", 3, 6},
		{"deleted above a loop", []string{store, ""}, "handle", 2, 6},
		{"inserted below a loop", []string{sum, "  data[h % 300]++;\n" + sum}, "handle", 5, 6},
		{"loop moved down", []string{sum, "", header, sum + header, body, "    out = out * 33 + data[i];\n"}, "handle", 3, 5},
		{"loop deleted", []string{header + body, ""}, "handle", 3, 6},
		{"loop commented out", []string{header + body, "//\n//\n"}, "handle", 3, 4},
		{"loop extracted", []string{header + body, "  h = helper(h);\n", "// above the functions", helper}, "handle", 3, 6},
		{"deleted in a loop", []string{"    data[n]++;\n", ""}, "walk", 7, 10},
		{"inserted above a while loop", []string{"  while", "  out ^= x;\n  while"}, "walk", 2, 10},
	} {
		for _, flags := range [][]string{asWritten, append(slices.Clip(asWritten), use), nil} {
			bin := build(replace(t, source, tt.edit...), flags...)
			for _, prof := range profiles {
				report := check(t, prof.Profile, bin)
				want := 1 - float64(weightFrom(prof.Profile, tt.function, tt.first, tt.last))/float64(report.Total)
				if math.Abs(report.Share-want) > 0.02 {
					t.Errorf("%s, %v, %s: %.3f fits, but %v", tt.name, flags, prof.name, want, report)
				}
			}
		}
	}
}

func TestUnchangedSourceFitsWithGCC(t *testing.T) {
	t.Parallel()
	var bins []*elfload.File
	for _, flags := range [][]string{{"-O2"}, {"-O2", "-DAPART"}, {"-O3"}} {
		path := filepath.Join(t.TempDir(), "app")
		testenv.Run(t, "g++", append(flags, "-g", "-fno-omit-frame-pointer", "testdata/local.cpp", "-o", path)...)
		bins = append(bins, simulate.Open(t, path))
	}
	if hasSymbol(bins[0], "TableC2") || !hasSymbol(bins[1], "TableC2") {
		t.Error("the builds do not differ in whether the constructor is inlined")
	}
	for i, profiled := range bins[:2] {
		for _, prof := range profilesOf(t, profiled, recordBranches(t, profiled, time.Second/2))[:2] {
			for j, bin := range bins {
				report := check(t, prof.Profile, bin)
				if report.Share < 0.99 || i == j && report.Share != 1 {
					t.Errorf("%s of build %d against build %d: %v", prof.name, i, j, report)
				}
			}
		}
	}
}
