package profgen_test

import (
	"debug/elf"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func TestGCCCountsStatements(t *testing.T) {
	for _, tt := range []struct{ name, build, function, want string }{
		{
			"an instruction is hoisted from the rare arm", "marked", "_Z7hoistedj",
			"head 120; 0: 120; 1: 120; 2: 12 _Z4rarej:12; 4: 108 _Z5usualj:108; 5: 108",
		},
		{"copies add up", "marked", "_Z8threadedj", "head 120; 1: 120; 2: 30; 3: 120; 4: 120; 5: 30; 6: 30"},
		{"the statements of a macro do not", "marked", "_Z5macroj", "head 120; 0: 120; 1: 120; 2: 80"},
		{"a line without code is left out", "marked", "_Z8codelessj", "head 120; 2: 120; 3: 120; 4: 120"},
		{
			"without marks the hottest instruction counts", "unmarked", "_Z8threadedj",
			"head 120; 1: 120; 2: 30; 3: 90; 5: 30; 6: 30",
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			bin, counts := gccRun(t, "traps/"+tt.build)
			profile, _ := forGCC(t, bin, counts, 0)
			if got := entryOf(t, profile, tt.function); got != tt.want {
				t.Errorf("%s:\n got %s\nwant %s", tt.function, got, tt.want)
			}
		})
	}
}

func TestGCCKeepsNamesakesCold(t *testing.T) {
	bin, counts := gccRun(t, "traps/marked")
	profile, notes := forGCC(t, bin, counts, 12)
	for function, want := range map[string]string{
		"run":              "",                                // Cold::run would take it.
		"walk":             "head 120; 2: 15; 4: 105; 5: 120", // Only a namespace shares its name.
		"_ZNK4Cold4initEv": "head 0",                          // It would take the entry of init.
		"_ZN4Cold3runEv":   "",
	} {
		if got := entryOf(t, profile, function); got != want {
			t.Errorf("%s is %q, want %q", function, got, want)
		}
	}
	if !strings.Contains(notes, "4% of the samples are in inlined lambdas or local functions, such as run,") {
		t.Errorf("notes = %q, want one on the function without a copy", notes)
	}
	if _, notes := forGCC(t, bin, counts, 16); strings.Contains(notes, "lambdas") {
		t.Errorf("notes for GCC 16 = %q, want none on inlined functions", notes)
	}
}

func TestGCCNamesTheFilesOfJoinedFunctions(t *testing.T) {
	bin, counts := gccRun(t, "traps/marked")
	for _, release := range []int{12, 16} {
		// The static function of the header, which they reach by two paths, is one.
		const want = "knows as _ZL6helperj (in traps/a/util.cpp, traps/b/util.cpp), so"
		if _, notes := forGCC(t, bin, counts, release); !strings.Contains(notes, want) {
			t.Errorf("notes for GCC %d = %q, want %q", release, notes, want)
		}
	}
}

// A library claims to be a shared library.
type library struct{ *elfload.File }

func (library) Type() elf.Type { return elf.ET_DYN }

func TestGCC11InlinesOnlySafeTargets(t *testing.T) {
	traps, trapCounts := gccRun(t, "traps/marked")
	app, appCounts := gccRun(t, "dwarf5")
	inProgram, _ := forGCC(t, traps, trapCounts, 11)
	inLibrary, _ := forGCC(t, library{traps}, trapCounts, 11)
	withTwoStatics, _ := forGCC(t, app, appCounts, 11)
	for _, tt := range []struct {
		name   string
		caller *sampleprof.Function
		want   []string
	}{
		{"of all kinds", inProgram.Function("indirect"), []string{"plain"}},
		{"an interposable one", inLibrary.Function("indirect"), nil},
		{"one with a namesake", withTwoStatics.Function("_Z8indirectj"), nil},
	} {
		var inlined, called []string
		for _, inlinee := range tt.caller.Inlinees() {
			inlined = append(inlined, inlinee.Name())
		}
		for at := range tt.caller.Lines() {
			for target := range tt.caller.Calls(at) {
				called = append(called, target)
			}
		}
		if !slices.Equal(inlined, tt.want) || !slices.Equal(called, tt.want) {
			t.Errorf("%s: %q are inlined and %q called, want %q", tt.name, inlined, called, tt.want)
		}
	}
}

func TestForGCCNotesAnotherCompiler(t *testing.T) {
	bin, counts := gccRun(t, "dwarf5")
	byClang := relabelled{bin, map[string]string{"": "clang version 22.1.0"}}
	for _, release := range []int{11, 12, 15, 16} {
		if _, notes := forGCC(t, byClang, counts, release); !strings.Contains(notes, "clang version 22.1.0 built") {
			t.Errorf("notes for GCC %d = %q, want one that names clang", release, notes)
		}
	}
}

func TestRefineAdaptsToGCC(t *testing.T) {
	const profileText = "f.constprop.0:10:1\n 1: 10\n"
	forLLVM, err := sampleprof.Read(strings.NewReader(profileText), nil)
	if err != nil {
		t.Fatal(err)
	}
	bin, counts := gccRun(t, "dwarf5")
	for12, _ := forGCC(t, bin, counts, 12)
	for16, _ := forGCC(t, bin, counts, 16)
	for _, tt := range []struct {
		name    string
		profile *sampleprof.Profile
		bin     *elfload.File
		forGCC  int
		want    int // 0 for an error
		says    string
	}{
		{"to a later release", for12, bin, 16, 16, "numbers the blocks"},
		{"to its own", for16, bin, 0, 16, ""},
		{"LLVM's, of clang's code", forLLVM, load(t, "probes/app").Bin, 12, 12, "another compiler"},
		{"LLVM's, to no release", forLLVM, bin, 0, 0, "ProfileOptions.ForGCC"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var said string
			before := tt.profile.GCCRelease
			opts := &profgen.ProfileOptions{GCC: true, ForGCC: tt.forGCC, Note: func(note string) { said += note }}
			refined, err := profgen.Refine(t.Context(), tt.profile, tt.bin, opts)
			switch {
			case tt.want == 0 && errors.Is(err, sampleprof.ErrUnsupported):
				said = err.Error()
			case err != nil || refined.GCCRelease != tt.want:
				t.Fatalf("Refine = %+v, %v; want release %d", refined, err, tt.want)
			case refined.SourceFile("_start") != tt.profile.SourceFile("_start"):
				t.Errorf("_start has moved to the file %q", refined.SourceFile("_start"))
			}
			if !strings.Contains(said, tt.says) || tt.profile.GCCRelease != before {
				t.Errorf("it said %q, and the input is for GCC %d; want %q and %d",
					said, tt.profile.GCCRelease, tt.says, before)
			}
		})
	}
}
