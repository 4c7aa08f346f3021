package fit_test

import (
	"errors"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/fit"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// An app is testdata/app.cpp, with the profiles of a run.
type app struct {
	source   string
	flags    []string
	plain    *elfload.File
	profiles []namedProfile
	use      string
}

func newApp(t *testing.T, flags ...string) *app {
	t.Helper()
	a := &app{source: string(testenv.ReadFile(t, "testdata/app.cpp")), flags: flags}
	a.plain, _ = a.build(t, a.source)
	counts := recordBranches(t, a.plain, time.Second/2)
	a.profiles = append(profilesOf(t, a.plain, counts), namedProfile{"time", timeProfile(t, a.plain, counts)})
	a.use = useFlag(t, t.TempDir(), a.profiles[0].Profile)
	return a
}

func (a *app) build(t *testing.T, source string, flags ...string) (*elfload.File, string) {
	t.Helper()
	library := must(filepath.Abs("testdata/library.cpp"))(t)
	return compile(t, t.TempDir(), "app.cpp", source, slices.Concat([]string{library, "-std=c++20"}, a.flags, flags)...)
}

// timeProfile estimates a profile from the addresses that a clock would have sampled, if
// all instructions took equally long.
func timeProfile(t *testing.T, bin *elfload.File, counts *lbr.Counts) *sampleprof.Profile {
	t.Helper()
	const wanted = 5000
	var total uint64
	for r, n := range lbr.Disjoint(counts.Total().Ranges()) {
		total += n * uint64(len(slices.Collect(bin.Insts(r.Start, r.End+1))))
	}
	period := total/wanted + 1
	counter := lbr.NewCounter(bin, &lbr.Options{AddressesOnly: true})
	var elapsed uint64
	for r, n := range lbr.Disjoint(counts.Total().Ranges()) {
		for inst := range bin.Insts(r.Start, r.End+1) {
			for elapsed += n; elapsed >= period; elapsed -= period {
				counter.Add(lbr.Sample{Stack: []uint64{inst.Addr}, Weight: 1_000_000})
			}
		}
	}
	return must(profgen.Symbolize(t.Context(), counter.Drain(), bin, nil))(t)
}

func hasSymbol(bin *elfload.File, part string) bool {
	for sym := range bin.SymbolsIn(0, math.MaxUint64) {
		if strings.Contains(sym.Name, part) {
			return true
		}
	}
	return false
}

func TestUnchangedSourceFits(t *testing.T) {
	for _, kind := range []string{byLines, byProbes} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, kind)
			for _, tt := range []struct {
				name   string
				flags  []string
				symbol string // shows that the flags had their effect
			}{
				{"with the profile", []string{a.use}, ".resume"},
				{"O3, all debug information", []string{a.use, "-O3", "-g"}, "main"},
				{"little inlining", []string{"-fno-inline-functions"}, "mix"},
				{"ThinLTO", []string{a.use, "-flto=thin"}, ".llvm."},
				{"full LTO", []string{a.use, "-flto", "-ffunction-sections", "-Wl,--gc-sections"}, "main"},
				{"folded", []string{a.use, "-ffunction-sections", "-Wl,--icf=all"}, "right"},
				{"split DWARF", []string{a.use, "-g", "-gsplit-dwarf"}, "main"},
				{"basic block sections", []string{a.use, "-fbasic-block-sections=all"}, ".__part."},
			} {
				if tt.name == "basic block sections" && kind == byProbes {
					continue // Clang cannot have both.
				}
				bin, _ := a.build(t, a.source, tt.flags...)
				if !hasSymbol(bin, tt.symbol) {
					t.Errorf("%s: the binary has no symbol with %q", tt.name, tt.symbol)
				}
				for _, prof := range a.profiles {
					if report := check(t, prof.Profile, bin); report.Share < 0.995 || report.Unchecked > report.Total/20 {
						t.Errorf("%s, %s: %v", tt.name, prof.name, report)
					}
				}
			}
		})
	}
}

// A profile mostly comes from a build that had one itself, with pieces, suffixes and folds.
func TestProfileOfAnOptimizedBuildFits(t *testing.T) {
	for _, flags := range [][]string{
		{byLines}, {byProbes}, {byLines, "-mllvm", "-enable-fs-discriminator"},
	} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			t.Parallel()
			first := newApp(t, flags...)
			second := newApp(t, append(flags, first.use, "-flto=thin", "-ffunction-sections", "-Wl,--icf=all")...)
			for _, prof := range second.profiles {
				if report := check(t, prof.Profile, first.plain); report.Share < 0.99 {
					t.Errorf("%s: %v", prof.name, report)
				}
			}
		})
	}
}

// blamed returns the plain names of the functions that lose a noticeable share.
func blamed(report *fit.Report) map[string]fit.Reason {
	const noticeable = 1000
	found := make(map[string]fit.Reason)
	for _, f := range report.Stale {
		if f.Lost > report.Total/noticeable {
			name, _, _ := strings.Cut(elfload.Demangle(f.Name), "(")
			found[name] = f.Reason
		}
	}
	return found
}

type reasons = map[string]fit.Reason

func TestEdits(t *testing.T) {
	edits := []struct {
		name              string
		edit              []string
		byLines, byProbes reasons // nil if it depends on the form of the profile
	}{
		{"lines above", []string{"// above the functions", "\n\n\nint more;"}, reasons{}, reasons{}},
		{"cold code", []string{"// inside parse", "if (argc == 7)\n  exit(2);"}, reasons{}, reasons{}},
		{"renamed", []string{"scan(", "sweep("}, reasons{"scan": fit.Gone}, reasons{"scan": fit.Gone}},
		{"inlinee renamed", []string{"mix(", "stir("}, reasons{"mix": fit.Gone}, reasons{"mix": fit.Gone}},
		{"one-liner renamed", []string{"tiny(", "wee("}, reasons{"tiny": fit.Gone}, reasons{"tiny": fit.Gone}},
		{"one-liner removed", []string{"tiny(x)", "x", "static unsigned long tiny", "// "}, reasons{"tiny": fit.Gone}, nil},
		{"removed", []string{"x += right(x);", "", "KEEP unsigned long right", "inline long unused"}, reasons{"right": fit.Gone}, nil},
		{"call removed", []string{"x += from_library(x);", ""}, nil, reasons{"step": fit.ChecksumChanged}},
		{"comment inserted", []string{"// inside scan", "// two\n// lines"}, reasons{"scan": fit.Moved}, reasons{}},
		{"line deleted", []string{"  // inside scan\n", ""}, reasons{"scan": fit.Moved}, reasons{}},
		{"statement inserted", []string{"  unsigned long sum = 0;", "  unsigned long sum = 0;\n  sink = x;"}, reasons{"scan": fit.Moved}, reasons{}},
		{"comment in an inlinee", []string{"  x ^= x << 13;", "  // new\n  x ^= x << 13;"}, reasons{"mix": fit.Moved}, reasons{}},
		{"comment in a one-liner", []string{"{ return x * 3 +", "{\n return x * 3 +"}, reasons{"tiny": fit.Moved}, reasons{}},
		{
			"branch inserted", []string{"// inside scan", "if (sink == 77)\n  abort();"},
			reasons{"scan": fit.Moved}, reasons{"scan": fit.ChecksumChanged},
		},
		{
			"calls swapped", []string{"x += left(x);\n  x += right(x);", "x += right(x);\n  x += left(x);"},
			reasons{"step": fit.Moved}, reasons{"step": fit.Moved},
		},
	}
	for _, kind := range []string{byLines, byProbes} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, kind)
			for _, tt := range edits {
				want := tt.byLines
				if kind == byProbes {
					want = tt.byProbes
				}
				if want == nil {
					continue
				}
				bin, _ := a.build(t, replace(t, a.source, tt.edit...), a.use, "-ffunction-sections", "-Wl,--gc-sections")
				for _, prof := range a.profiles {
					report := check(t, prof.Profile, bin)
					if prof.name == "MD5" {
						if flat := check(t, a.profiles[0].Profile, bin); report.Fitting != flat.Fitting {
							t.Errorf("%s: with MD5 names %v, and without %v", tt.name, report, flat)
						}
					} else if diff := cmp.Diff(want, blamed(report)); diff != "" {
						t.Errorf("%s, %s (-want +got):\n%s%v", tt.name, prof.name, diff, report)
					}
				}
			}
		})
	}
}

var discarded = regexp.MustCompile(`\((\d+)/(\d+)\) of samples are discarded due to function hash mismatch`)

func TestChecksumsAgreeWithClang(t *testing.T) {
	t.Parallel()
	a := newApp(t, byProbes)
	source := replace(t, a.source, "x ^= x >> 7;", "if (x == 5) abort();", "return y;", "if (y == 3) abort(); return y;")
	bin, messages := a.build(t, source, a.use, "-mllvm", "-report-profile-staleness")
	var want uint64
	for _, m := range discarded.FindAllStringSubmatch(messages, -1) {
		want += must(strconv.ParseUint(m[1], 10, 64))(t)
	}
	report := check(t, a.profiles[0].Profile, bin)
	// Clang adds up totals, which can fall a little short of the lines.
	if got := report.Total - report.Fitting; got < want || got > want+want/50 || want == 0 {
		t.Errorf("%d samples are lost, and clang discards %d:\n%v%s", got, want, report, messages)
	}
}

func TestLinesAgreeWithClang(t *testing.T) {
	t.Parallel()
	a := newApp(t, byLines)
	_, messages := a.build(t, a.source, a.use, remarks)
	unchanged := appliedInPlace(messages, func(line int) int { return line })

	const inserted = 2
	above, _, _ := strings.Cut(a.source, "// inside scan")
	at := strings.Count(above, "\n") + 1
	bin, messages := a.build(t, replace(t, a.source, "// inside scan", strings.Repeat("\n", inserted)), a.use, remarks)
	edited := appliedInPlace(messages, func(line int) int {
		if line > at {
			return line - inserted
		}
		return line
	})
	report := check(t, a.profiles[0].Profile, bin)
	if want := float64(edited) / float64(unchanged); math.Abs(report.Share-want) > 0.08 || want > 0.8 {
		t.Errorf("clang applies %.3f in place, but %v", want, report)
	}
	if got := report.Stale[0]; got.Line != 5 || got.Shift != inserted {
		t.Errorf("offset %d has moved by %d, want 5 by %d", got.Line, got.Shift, inserted)
	}
}

func TestProgramAndLibrary(t *testing.T) {
	t.Parallel()
	a := newApp(t, byLines)
	path := must(filepath.Abs("testdata/library.cpp"))(t)
	library, _ := compile(t, t.TempDir(), "empty.cpp", "", path, byLines, "-shared", "-fPIC")
	program, _ := compile(t, t.TempDir(), "app.cpp", a.source, library.Name(), byLines, "-std=c++20")
	prof := a.profiles[0].Profile
	if got := blamed(check(t, prof, program)); got["helper"] != fit.Gone {
		t.Errorf("without the library, the stale functions are %v", got)
	}
	if report := check(t, prof, program, library); report.Share != 1 {
		t.Errorf("with the library, %v", report)
	}
}

func TestBuildsThatCannotTakeTheProfile(t *testing.T) {
	t.Parallel()
	a := newApp(t, byLines)
	prof := a.profiles[0].Profile

	a.flags = nil
	bin, _ := a.build(t, a.source)
	_, err := fit.Check(t.Context(), prof, []*elfload.File{bin}, nil)
	if !errors.Is(err, elfload.ErrNoDebugInfo) || !strings.Contains(err.Error(), byLines) {
		t.Errorf("without start lines, the error is %v", err)
	}

	bin, _ = a.build(t, a.source, byLines, "-fno-unique-internal-linkage-names")
	if report := check(t, prof, bin); blamed(report)["mix"] != fit.Gone || !strings.Contains(report.String(), "__uniq") {
		t.Errorf("without unique names, %v", report)
	}
	// The other way round, the compiler takes the suffix off.
	plain := newApp(t, byLines, "-fno-unique-internal-linkage-names")
	if report := check(t, plain.profiles[0].Profile, a.plain); report.Share != 1 {
		t.Errorf("with unique names in the binary only, %v", report)
	}
}
