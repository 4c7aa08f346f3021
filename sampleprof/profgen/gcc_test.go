package profgen_test

import (
	"bytes"
	"errors"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/fit"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// gccRun returns a build of testdata/gcc, and the exact counts of its one run.
func gccRun(t *testing.T, build string) (*elfload.File, *lbr.Counts) {
	t.Helper()
	bin := simulate.Open(t, "testdata/gcc/"+build)
	var stored profgen.Unsymbolized
	counts := testenv.ReadFile(t, path.Join("testdata/gcc", path.Dir(build), "counts.txt"))
	if err := stored.Read(bytes.NewReader(counts), bin, nil); err != nil {
		t.Fatal(err)
	}
	return bin, stored.Counts()
}

// forGCC returns the profile as GCC reads it from its file, and the notes.
func forGCC(t *testing.T, sym profgen.Symbolizer, counts *lbr.Counts, release int) (*sampleprof.Profile, string) {
	t.Helper()
	var notes strings.Builder
	opts := &profgen.ProfileOptions{GCC: true, ForGCC: release, Note: func(note string) { notes.WriteString(note + "\n") }}
	profile, err := profgen.Symbolize(t.Context(), counts, sym, opts)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	if err := profile.Write(&file, &sampleprof.WriteOptions{Format: sampleprof.GCC}); err != nil {
		t.Fatal(err)
	}
	read, err := sampleprof.Read(&file, nil)
	if err != nil {
		t.Fatal(err)
	}
	return read, notes.String()
}

// entryOf returns a top-level function as text on one line, or "".
func entryOf(t *testing.T, profile *sampleprof.Profile, name string) string {
	t.Helper()
	if profile.Function(name) == nil {
		return ""
	}
	var alone sampleprof.Profile
	if err := alone.AddFunction(name).Merge(profile.Function(name), 1); err != nil {
		t.Fatal(err)
	}
	_, body, _ := strings.Cut(strings.TrimSpace(text(t, &alone)), ":")
	_, withoutTotal, _ := strings.Cut(body, ":")
	return "head " + strings.ReplaceAll(withoutTotal, "\n", ";")
}

func TestGCCFindsEachShape(t *testing.T) {
	bin, counts := gccRun(t, "dwarf5")
	for _, tt := range []struct {
		name     string
		release  int
		function string
		want     string
	}{
		{"clones add up", 0, "_ZL6clonedjj", "head 240; 0: 120; 1: 240; 2: 84; 4: 156; 5: 156"},
		{"a cold section is no entry", 0, "_Z8withColdj", "head 120; 0: 120; 1: 120; 2: 12 _Z6reportj:12; 3: 120; 4: 120"},
		{"a part joins its headers", 0, "_Z5splitj", "head 240; 1: 240; 2: 240; 3: 80; 4: 80; 6: 80"},
		{"an inlined header is a call", 0, "_Z8splitOnej", "head 120; 0: 120 _Z5splitj:120"},
		{"a line has its hottest block", 12, "_Z6blocksj", "head 120; 1: 120; 2: 60"},
		{"discriminators are plain", 13, "_Z6blocksj", "head 120; 1: 120; 1.1: 30; 1.2: 90; 1.3: 30; 1.4: 60; 2.4: 60"},
		{"an argument's call is no target", 0, "_Z8indirectj", "head 120; 0: 120; 1: 120 _ZL4samej:120; 2: 120"},
		{"statics of one name add up", 15, "_ZL4samej", "head 180; 1: 180; 2: 180"},
		{"or go by their files", 16, "_ZL4samej.lto_priv.1", "head 60; 1: 60; 2: 60"},
		{"and so do their calls", 16, "_Z5otherj", "head 60; 0: 60 _ZL4samej.lto_priv.1:60"},
		{"an inlined static has a copy", 15, "once", "head 120; 1: 120; 2: 15; 4: 105"},
		{"which GCC 16 does not need", 16, "once", ""},
		{"a constructor has its symbol", 12, "_ZN5GuardC2Ej", "head 120; 1: 120; 2: 30; 4: 90"},
		{
			"an inlined constructor is C4, and a lambda starts at its class", 12, "_Z7inlinerj",
			"head 120; 7: 105; 1: _ZN5GuardC4Ej:240;  1: 120;  2: 30;  4: 90; " +
				"2: once:240;  1: 120;  2: 15;  4: 105; 6: operator():120;  1: 120",
		},
		{
			"for GCC 16 the constructor is called", 16, "_Z7inlinerj",
			"head 120; 1: 120 _ZN5GuardC2Ej:120; 7: 105; " +
				"2: once:240;  1: 120;  2: 15;  4: 105; 6: operator():120;  1: 120",
		},
		{"GCC 11 gets no targets", 11, "_Z8splitOnej", "head 120; 0: 120"},
		{"what never ran is left out", 0, "_Z9neverRunsv", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			profile, _ := forGCC(t, bin, counts, tt.release)
			if got := entryOf(t, profile, tt.function); got != tt.want {
				t.Errorf("%s for GCC %d:\n got %s\nwant %s", tt.function, tt.release, got, tt.want)
			}
		})
	}
}

func TestGCCEntriesAndFiles(t *testing.T) {
	bin, counts := gccRun(t, "dwarf5")
	profile, notes := forGCC(t, bin, counts, 0)
	if profile.GCCRelease != 12 || !strings.Contains(notes, "knows as _ZL4samej") {
		t.Errorf("release %d with the notes %q, want 12 and one on the two statics", profile.GCCRelease, notes)
	}
	if head := profile.Function("_start").Head; head != 1 {
		t.Errorf("a function that ran but was not seen to be called has %d entries, want 1", head)
	}
	profile, notes = forGCC(t, bin, counts, 16)
	for function, want := range map[string]string{
		"_start": "app.cpp", "_ZL4samej.lto_priv.0": "app.cpp", "_ZL4samej.lto_priv.1": "other.cpp", "once": "",
	} {
		if got := profile.SourceFile(function); got != want {
			t.Errorf("SourceFile(%q) = %q, want %q", function, got, want)
		}
	}
	if !strings.Contains(notes, "otherwise than GCC 12") || strings.Contains(notes, "knows as") {
		t.Errorf("notes for GCC 16 = %q, want only one on the discriminators", notes)
	}

	filled, err := profgen.Symbolize(t.Context(), counts, bin, &profgen.ProfileOptions{GCC: true, ZeroFill: true})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := entryOf(t, filled, "_Z9neverRunsv"), "head 0; 0: 0"; got != want {
		t.Errorf("with zero fill, neverRuns is %q, want %q", got, want)
	}
}

func TestGCCReadsEveryDWARF(t *testing.T) {
	texts := make(map[string]string)
	for _, build := range []string{"dwarf4", "dwarf5", "split"} {
		bin, counts := gccRun(t, build)
		profile, _ := forGCC(t, bin, counts, 16)
		texts[build] = text(t, profile) + profile.SourceFile("_Z5otherj")
		if diff := cmp.Diff(texts["dwarf4"], texts[build]); diff != "" {
			t.Errorf("%s (-dwarf4 +got):\n%s", build, diff)
		}
	}
}

func TestGCCLinesAgreeWithCreateGcov(t *testing.T) {
	peer, err := sampleprof.ReadFile("testdata/gcc/create_gcov.afdo", nil)
	if err != nil {
		t.Fatal(err)
	}
	bin, counts := gccRun(t, "dwarf4")
	ours, _ := forGCC(t, bin, counts, 13)
	var differing []string
	for f := range peer.Functions() {
		if !maps.Equal(maps.Collect(f.Lines()), maps.Collect(ours.Function(f.Name()).Lines())) {
			differing = append(differing, f.Name())
		}
	}
	// create_gcov leaves the header out of a split function, takes the hotter of two
	// statics, and drops a cold section. In _start a statement begins before the first recorded branch.
	want := []string{"_Z5splitj", "_Z8withColdj", "_ZL4samej", "_start"}
	if !slices.Equal(differing, want) || peer.Len() < 10 {
		t.Errorf("of %d functions, %q differ; want %q", peer.Len(), differing, want)
	}
}

// A relabelled binary claims that other compilers built it.
type relabelled struct {
	*elfload.File
	producers map[string]string // by function; "" is for all others
}

func (r relabelled) ProducerAt(vaddr uint64) (string, error) {
	sym, _ := r.SymbolAt(vaddr)
	if producer, ok := r.producers[sym.Name]; ok {
		return producer, nil
	}
	return r.producers[""], nil
}

func TestGCCReleaseComesFromTheCodeThatRan(t *testing.T) {
	bin, counts := gccRun(t, "dwarf5")
	const clang = "clang version 22.1.0"
	for _, tt := range []struct {
		name      string
		producers map[string]string
		want      int // 0 for an error
		says      string
	}{
		{"link-time optimization", map[string]string{"": "GNU GIMPLE 15.2.0 -O2"}, 15, ""},
		{"one that never ran", map[string]string{"": "GNU C17 13.1.0", "_Z9neverRunsv": "GNU C23 16.1.0"}, 13, ""},
		{"two releases", map[string]string{"": "GNU C++17 12.2.0", "_start": "GNU C17 11.3.0"}, 12, "GCC 11, which cannot"},
		{"mostly clang", map[string]string{"": clang, "_start": "GNU C17 14.1.0"}, 14, clang},
		{"a future release", map[string]string{"": "GNU C29 19.1.0"}, 19, "newer than any"},
		{"clang", map[string]string{"": clang}, 0, clang},
		{"the assembler", map[string]string{"": "GNU AS 2.40"}, 0, "gcc -g"},
		{"an old release", map[string]string{"": "GNU C17 8.5.0"}, 0, "built by GCC 8"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var said string
			opts := &profgen.ProfileOptions{GCC: true, Note: func(note string) { said += note }}
			profile, err := profgen.Symbolize(t.Context(), counts, relabelled{bin, tt.producers}, opts)
			switch {
			case tt.want == 0 && errors.Is(err, profgen.ErrWrongCompiler):
				said = err.Error()
			case err != nil || profile.GCCRelease != tt.want:
				t.Fatalf("Symbolize = %+v, %v; want release %d", profile, err, tt.want)
			}
			if !strings.Contains(said, tt.says) {
				t.Errorf("it said %q, want %q", said, tt.says)
			}
		})
	}
}

func TestGCCRefusesWrongBuildsBeforeReading(t *testing.T) {
	unread := []profgen.Recording{{Name: "no such recording"}}
	for _, tt := range []struct {
		build string
		opts  profgen.ProfileOptions
		want  error
		says  string
	}{
		{"pie/app", profgen.ProfileOptions{GCC: true}, profgen.ErrWrongCompiler, "gcc -g"},
		{"probes/app", profgen.ProfileOptions{GCC: true}, profgen.ErrWrongCompiler, "ProfileOptions.ForGCC"},
		{"stripped/app", profgen.ProfileOptions{ForGCC: 12}, elfload.ErrNoDebugInfo, "-g"},
		{"gcc/dwarf5", profgen.ProfileOptions{ForGCC: 2}, nil, "GCC 11 and later"},
	} {
		bin := simulate.Open(t, "testdata/"+tt.build)
		_, _, err := profgen.Generate(t.Context(), bin, unread, &profgen.Options{Profile: tt.opts})
		if err == nil || tt.want != nil && !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.says) {
			t.Errorf("Generate(%s) = %v, want %v with %q", tt.build, err, tt.want, tt.says)
		}
	}
}

func TestGCCTakesEveryKindOfCounts(t *testing.T) {
	a := load(t, "probes/app")
	opts := &profgen.Options{Profile: profgen.ProfileOptions{ForGCC: 13}}
	flat, _ := generate(t, a.Bin, asData(t, a.record(branches)), opts)
	byContexts, _ := generate(t, a.Bin, asData(t, a.record(hybrid)), opts)
	if diff := cmp.Diff(text(t, flat), text(t, byContexts)); diff != "" || byContexts.Flags != 0 {
		t.Errorf("with call stacks the flags are %v, and (-without +with):\n%s", byContexts.Flags, diff)
	}
	if strings.Contains(text(t, flat), ".") {
		t.Errorf("the profile has clang's discriminators:\n%s", text(t, flat))
	}
	counts, _, err := profgen.Count(t.Context(), a.Bin, asData(t, a.record(hybrid)), nil)
	if err != nil || !counts.HasContexts() {
		t.Fatalf("Count = %v, want counts with contexts", err)
	}
	stored, _ := forGCC(t, a.Bin, counts, 13)
	counts.Flatten()
	flattened, _ := forGCC(t, a.Bin, counts, 13)
	if diff := cmp.Diff(text(t, flattened), text(t, stored)); diff != "" {
		t.Errorf("from stored contexts (-flattened +got):\n%s", diff)
	}
	estimated, _ := generate(t, a.Bin, asData(t, a.record(stacks)), opts)
	if estimated.GCCRelease != 13 || estimated.Function("leaf").Head == 0 {
		t.Errorf("from time samples, release %d and\n%s", estimated.GCCRelease, text(t, estimated))
	}
}

// unrolled is a function with an instruction of one byte for each discriminator, all on one line.
type unrolled []uint32

func (u unrolled) Insts(start, end uint64) iter.Seq[elfload.Inst] {
	return func(yield func(elfload.Inst) bool) {
		for addr := max(start, 0x100); addr < min(end, 0x100+uint64(len(u))); addr++ {
			if !yield(elfload.Inst{Addr: addr, Size: 1}) {
				return
			}
		}
	}
}

func (u unrolled) FuncAt(uint64) (*elfload.Func, error) {
	return &elfload.Func{Name: "f", StartLine: 1, Spans: []elfload.Span{{Start: 0x100, End: 0x100 + uint64(len(u))}}}, nil
}

func (u unrolled) AppendFrames(dst []elfload.Frame, vaddr uint64) ([]elfload.Frame, error) {
	return append(dst, elfload.Frame{Func: "f", StartLine: 1, Line: 3, Discriminator: u[vaddr-0x100]}), nil
}

func TestGCC16AddsUpCopiesOfABlock(t *testing.T) {
	// Base 1 twice in a copy with the factor 4, base 1 in another copy, and base 2.
	code := unrolled{0x10401, 0x10401, 0x18001, 0x2}
	var counts lbr.Counts
	counts.AddRange(nil, lbr.Range{Start: 0x100, End: 0x103}, 10)
	profile, _ := forGCC(t, code, &counts, 16)
	if got, want := entryOf(t, profile, "f"), "head 1; 2.1: 50; 2.2: 10"; got != want {
		t.Errorf("f is %q, want %q", got, want)
	}
}

func TestLLVMProfileOfGCCBuildPointsToTheFormat(t *testing.T) {
	bin, counts := gccRun(t, "dwarf5")
	var notes string
	profile, err := profgen.Symbolize(t.Context(), counts, bin, &profgen.ProfileOptions{Note: func(s string) { notes += s }})
	if err != nil || profile.GCCRelease != 0 || !strings.Contains(notes, "ProfileOptions.GCC") {
		t.Errorf("Symbolize = %v with the notes %q, want one that names ProfileOptions.GCC", err, notes)
	}
}

func TestGCCProfileFitsItsBinary(t *testing.T) {
	bin, counts := gccRun(t, "dwarf5")
	for _, release := range []int{11, 12, 15, 16} {
		profile, _ := forGCC(t, bin, counts, release)
		report, err := fit.Check(t.Context(), profile, []*elfload.File{bin}, nil)
		if err != nil || report.Share != 1 {
			t.Errorf("for GCC %d, Check = %v, %v; want all to fit", release, report, err)
		}
		profile.AddFunction("_ZL7removedj").AddSamples(sampleprof.Location{Line: 1}, profile.Summary().Total)
		report, err = fit.Check(t.Context(), profile, []*elfload.File{bin}, nil)
		if err != nil || report.Share != 0.5 {
			t.Errorf("for GCC %d, Check = %v, %v; want half to be gone", release, report, err)
		}
	}
}

// promoted is a function that calls through a pointer at 0x100, and has the usual target of that
// call inlined at 0x101. The line's test is at 0x102, and the other target at 0x103.
type promoted struct{ unrolled }

func (p promoted) Insts(start, end uint64) iter.Seq[elfload.Inst] {
	return func(yield func(elfload.Inst) bool) {
		for inst := range p.unrolled.Insts(start, end) {
			if inst.Addr == 0x100 {
				inst.Kind = elfload.IndirectCall
			}
			if !yield(inst) {
				return
			}
		}
	}
}

func (promoted) FuncAt(vaddr uint64) (*elfload.Func, error) {
	if vaddr == 0x103 {
		return &elfload.Func{Name: "rare", StartLine: 1, Spans: []elfload.Span{{Start: 0x103, End: 0x104}}}, nil
	}
	return &elfload.Func{Name: "f", StartLine: 1, Spans: []elfload.Span{{Start: 0x100, End: 0x103}}}, nil
}

func (p promoted) AppendFrames(dst []elfload.Frame, vaddr uint64) ([]elfload.Frame, error) {
	fn, _ := p.FuncAt(vaddr)
	dst = append(dst, elfload.Frame{Func: fn.Name, StartLine: 1, Line: 3})
	if vaddr == 0x101 {
		dst = append(dst, elfload.Frame{Func: "usual", StartLine: 7, Line: 8})
	}
	return dst, nil
}

func TestGCCPromotesTheSameTargetAgain(t *testing.T) {
	var counts lbr.Counts
	for addr, n := range map[uint64]uint64{0x100: 10, 0x101: 90, 0x102: 100, 0x103: 10} {
		counts.AddRange(nil, lbr.Range{Start: addr, End: addr}, n)
	}
	counts.AddBranch(nil, lbr.Branch{From: 0x100, To: 0x103}, 10)
	for release, want := range map[int]string{
		11: "head 1; 2: 100; 2: usual:90;  1: 90",
		12: "head 1; 2: 100 rare:10; 2: usual:90;  1: 90",
		16: "head 1; 2: 100 usual:90 rare:10",
	} {
		profile, _ := forGCC(t, promoted{make(unrolled, 4)}, &counts, release)
		if got := entryOf(t, profile, "f"); got != want {
			t.Errorf("for GCC %d, f is %q, want %q", release, got, want)
		}
	}
}
