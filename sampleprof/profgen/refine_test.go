package profgen_test

import (
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func parseProfile(t *testing.T, text string) *sampleprof.Profile {
	t.Helper()
	profile, err := sampleprof.Read(strings.NewReader(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return profile
}

func TestRefineFlat(t *testing.T) {
	const hot, cold = "hot:100:0\n 1: 90\n 2: inner:10\n  1: 10\n", "cold:5:0\n 1: 5\n"
	for _, tt := range []struct {
		name, in string
		opts     profgen.ProfileOptions
		want     string
	}{
		{"nothing to do", hot + cold, profgen.ProfileOptions{}, hot + cold},
		{"every file has these initializers", hot + "__cxx_global_var_init.1:9:0\n 1: 9\n", profgen.ProfileOptions{}, hot},
		{"trimmed", hot + cold, profgen.ProfileOptions{TrimCold: true, ColdCount: new(uint64(6))}, hot},
		{
			"marked", hot, profgen.ProfileOptions{MarkPreInlined: true},
			hot + "  !Attributes: 2\n !Attributes: 2\n",
		},
	} {
		got, err := profgen.Refine(t.Context(), parseProfile(t, tt.in), jit{}, &tt.opts)
		if err != nil {
			t.Fatalf("%s: %v", tt.name, err)
		}
		if diff := cmp.Diff(tt.want, text(t, got)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.name, diff)
		}
	}
	trimAll := &profgen.ProfileOptions{TrimCold: true, ColdCount: new(uint64(1000))}
	if _, err := profgen.Refine(t.Context(), parseProfile(t, hot), jit{}, trimAll); !errors.Is(err, profgen.ErrNoSamples) {
		t.Errorf("Refine that leaves nothing = %v, want ErrNoSamples", err)
	}
}

func TestRefineKeepsTheSymbolList(t *testing.T) {
	profile := parseProfile(t, "[main:1 @ f]:10:1\n 1: 10\n")
	profile.AddSymbols("never")
	got, err := profgen.Refine(t.Context(), profile, jit{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if symbols := slices.Collect(got.Symbols()); !slices.Equal(symbols, []string{"never"}) {
		t.Errorf("the symbol list is %q, want the input's", symbols)
	}
}

func TestRefineAddsUpANameAndItsHash(t *testing.T) {
	hash := strconv.FormatUint(sampleprof.GUID("f"), 10)
	profile := parseProfile(t, "[f]:10:1\n 1: 10\n["+hash+"]:20:2\n 1: 20\n")
	profile.Flags |= sampleprof.MD5Names
	got, err := profgen.Refine(t.Context(), profile, jit{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(hash+":30:3\n 1: 30\n", text(t, got)); diff != "" {
		t.Errorf("the profile (-want +got):\n%s", diff)
	}
}

// A context may have a branch and no range. Its call must not look as if it never ran.
func TestAContextWithoutLinesWasCalledOnce(t *testing.T) {
	a := load(t, "pie/app")
	call := firstInst(t, a.Bin, a.addr(t, "op_mul"), elfload.Call)
	ret := firstInst(t, a.Bin, a.addr(t, "descend"), elfload.Return)
	var counts lbr.Counts
	counts.AddBranch([]uint64{call.Addr}, lbr.Branch{From: ret.Addr, To: call.Addr + uint64(call.Size)}, 5)
	profile, err := profgen.Symbolize(t.Context(), &counts, a.Bin, &allContexts().Profile)
	if err != nil {
		t.Fatal(err)
	}
	if got := callsTo(profile.Function("op_mul"), "descend"); got != 1 {
		t.Errorf("op_mul calls descend %d times, want 1:\n%s", got, text(t, profile))
	}
}

// withClone is a binary in which the first of the two functions called helper is a
// specialized copy, as LLVM makes them.
type withClone struct {
	*elfload.File
	clone uint64
}

func (f withClone) SymbolsIn(start, end uint64) iter.Seq[elfload.Symbol] {
	symbols := slices.Collect(f.File.SymbolsIn(start, end))
	for i := range symbols {
		if symbols[i].Addr == f.clone {
			symbols[i].Name += ".specialized.1"
		}
	}
	return slices.Values(symbols)
}

// The compiler makes a clone after it has loaded the profile, so the clone's calls are
// the function's, as its lines are. Without them the function would seem never to be entered.
func TestACloneIsAnEntry(t *testing.T) {
	a := loadTangle(t, "lines")
	counts, _, err := profgen.Count(t.Context(), a.Bin, asData(t, a.record(branches)), nil)
	if err != nil {
		t.Fatal(err)
	}
	profile, err := profgen.Symbolize(t.Context(), counts, withClone{a.Bin, a.addr(t, "helper")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if helper := profile.Function("helper"); helper.Head != a.entriesOf(t, "helper") || helper.Head == 0 {
		t.Errorf("want the clone's calls as helper's head samples:\n%s", text(t, profile))
	}
}

// withoutDWARF is a binary whose debug information names no function.
type withoutDWARF struct{ *elfload.File }

func (withoutDWARF) FuncAt(uint64) (*elfload.Func, error) { return nil, nil }

func TestProbesNeedOnlySymbols(t *testing.T) {
	a := loadTangle(t, "probes")
	counts, _, err := profgen.Count(t.Context(), a.Bin, asData(t, a.record(branches)), nil)
	if err != nil {
		t.Fatal(err)
	}
	profile, err := profgen.Symbolize(t.Context(), counts, withoutDWARF{a.Bin}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(a.plain(t, branches, a.samples), text(t, profile)); diff != "" {
		t.Errorf("profile (-with DWARF +without):\n%s", diff)
	}
	_, err = profgen.Symbolize(t.Context(), counts, withoutDWARF{a.Bin}, &profgen.ProfileOptions{IgnoreSymbols: true})
	if !errors.Is(err, profgen.ErrNoSamples) {
		t.Errorf("Symbolize with IgnoreSymbols = %v, want ErrNoSamples", err)
	}
}

// A call stack tells how long a call took, which may be far more than how often it was made.
func TestNoFunctionIsEnteredMoreOftenThanItsCodeRuns(t *testing.T) {
	a := load(t, "pie/app")
	after := func(caller string, kind elfload.InstKind) uint64 {
		call := firstInst(t, a.Bin, a.addr(t, caller), kind)
		return call.Addr + uint64(call.Size)
	}
	inStep, inStart := after("step", elfload.IndirectCall), after("_start", elfload.Call)
	profile, _ := generate(t, a.Bin, asData(t, a.Record(stacks, []lbr.Sample{
		{Stack: []uint64{after("op_mul", elfload.Call), inStep, inStart}, Weight: 9000},
		{Stack: []uint64{inStep, inStart}, Weight: 200},
	})), rawWeights())
	if got := profile.Function("step").Head; got != 200 {
		t.Errorf("step has %d head samples, want the 200 of its own code:\n%s", got, text(t, profile))
	}
}

// hidingBuildID embeds a File, and has a field in place of one of its methods.
type hidingBuildID struct {
	*elfload.File
	BuildID string
}

func TestATypeThatEmbedsAFileKeepsItsProbes(t *testing.T) {
	a := load(t, "probes/app")
	counts, _, err := profgen.Count(t.Context(), a.Bin, asData(t, a.record(branches)), nil)
	if err != nil {
		t.Fatal(err)
	}
	profile, err := profgen.Symbolize(t.Context(), counts, hidingBuildID{File: a.Bin}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(a.plain(t, branches, a.samples), text(t, profile)); diff != "" {
		t.Errorf("profile (-want +got):\n%s", diff)
	}
}
