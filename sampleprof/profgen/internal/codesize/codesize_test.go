package codesize_test

import (
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/codesize"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// sizeOf measures the named functions, and returns the size of a context's last one.
func sizeOf(t *testing.T, sym symtab.Symbolizer, names []string, context ...sampleprof.Frame) uint64 {
	t.Helper()
	table := symtab.New(t.Context(), sym, symtab.Options{UseProbes: true})
	var functions []*symtab.Function
	for _, name := range names {
		functions = append(functions, table.FunctionNamed(name))
	}
	sizes := codesize.Start(table, functions, false)
	if err := sizes.Wait(); err != nil {
		t.Fatal(err)
	}
	return sizes.Of(new(ctxtree.Node).Descend(context, new(ctxtree.Names)))
}

func TestAllCodeOfANameAddsUp(t *testing.T) {
	bin := simulate.Open(t, "../../testdata/tangle/lines")
	for _, name := range []string{"split", "helper", "shared"} {
		var want, pieces uint64
		for sym := range bin.Variants(name) {
			want += sym.Size
			pieces++
		}
		if got := sizeOf(t, bin, []string{name}, sampleprof.Frame{Func: name}); got != want || pieces != 2 {
			t.Errorf("%s has %d bytes, want the %d of its %d pieces", name, got, want, pieces)
		}
	}
}

// withVanishedCall is a binary in which goal has inlined a call of left, of which
// only a probe is left.
type withVanishedCall struct{ *elfload.File }

const vanishedCallProbe = 40

func (f withVanishedCall) Probes(fn *elfload.Func) ([]*elfload.ProbeNode, error) {
	if fn.Name != "goal" {
		return f.File.Probes(fn)
	}
	inlinee := &elfload.ProbeNode{Func: "left", CallIndex: vanishedCallProbe, Probes: []elfload.Probe{{Index: 1}}}
	return []*elfload.ProbeNode{{Func: "goal", Children: []*elfload.ProbeNode{inlinee}}}, nil
}

func TestAnInlineeThatLeftOnlyProbesCostsNothing(t *testing.T) {
	bin := simulate.Open(t, "../../testdata/tangle/probes")
	left, _ := bin.Symbol("left")
	for callProbe, want := range map[uint32]uint64{vanishedCallProbe: 0, vanishedCallProbe + 1: left.Size} {
		caller := sampleprof.Frame{Func: "goal", Location: sampleprof.Location{Line: callProbe}}
		got := sizeOf(t, withVanishedCall{bin}, []string{"goal", "left"}, caller, sampleprof.Frame{Func: "left"})
		if got != want {
			t.Errorf("left has %d bytes under probe %d of goal, want %d", got, callProbe, want)
		}
	}
}
