package elfload_test

import (
	"path"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/simulate"
)

func TestDeclsOfGCCsLambda(t *testing.T) {
	for _, build := range []string{"dwarf4", "split"} {
		bin := simulate.Open(t, "../sampleprof/profgen/testdata/gcc/"+build)
		sym, _ := bin.Symbol("_Z7inlinerj")
		if producer, err := bin.ProducerAt(sym.Addr); err != nil || !strings.HasPrefix(producer, "GNU C++17 12.") {
			t.Errorf("%s: ProducerAt = %q, %v; want GCC 12", build, producer, err)
		}
		found := false
		for inst := range bin.Insts(sym.Addr, sym.Addr+sym.Size) {
			frames, _ := bin.AppendFrames(nil, inst.Addr)
			decls, err := bin.AppendDecls(nil, inst.Addr)
			if err != nil || len(decls) != len(frames) {
				t.Fatalf("%s: AppendDecls(%#x) = %v, %v; want one for each of %v", build, inst.Addr, decls, err, frames)
			}
			for i, frame := range frames {
				want := frame.StartLine
				if frame.Func == "operator()" {
					found = true
					want = frame.Line - 1 // Its one statement is on its second line.
				}
				if decls[i].Line != want || path.Base(decls[i].File) != "app.cpp" {
					t.Errorf("%s: %s is declared at %+v, want app.cpp:%d", build, frame.Func, decls[i], want)
				}
			}
		}
		if !found {
			t.Errorf("%s has no inlined lambda", build)
		}
	}
}
