package symtab_test

import (
	"testing"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

func TestFunctionsBySymbolsAreThoseOfTheDebugInformation(t *testing.T) {
	bin := simulate.Open(t, "../../profgen/testdata/tangle/lines")
	cold, _ := bin.Symbol("split.cold")
	bySymbols := symtab.BySymbols(bin)
	// A part may be asked for before its function.
	if fn, _ := bySymbols.FuncAt(cold.Addr); fn == nil || fn.Name != "split" || len(fn.Spans) != 2 {
		t.Errorf("split.cold is in %+v, want both parts of split", fn)
	}
	for want, err := range bin.Funcs() {
		if err != nil {
			t.Fatal(err)
		}
		for _, span := range want.Spans {
			got, _ := bySymbols.FuncAt(span.End - 1)
			if got == nil || got.Spans[0] != want.Spans[0] || len(got.Spans) != len(want.Spans) {
				t.Errorf("FuncAt(%#x) = %+v, want %+v", span.End-1, got, want)
			}
		}
	}
}
