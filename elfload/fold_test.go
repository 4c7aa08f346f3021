package elfload_test

import (
	"bytes"
	"fmt"
	"log"
	"math"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

// twinsBuilds begins the paths of the builds of a program whose functions are folded.
const twinsBuilds = "../sampleprof/profgen/testdata/names/"

func ExampleUnfolder() {
	bin, err := elfload.Open(twinsBuilds+"lines-lld", nil)
	if err != nil {
		log.Fatal(err)
	}
	sym, _ := bin.Symbol("_Z8far_twinj")
	fn, err := bin.FuncAt(sym.Addr)
	if err != nil {
		log.Fatal(err)
	}
	fold, err := bin.Unfolder().FoldOf(fn)
	if err != nil {
		log.Fatal(err)
	}
	for i := range fold.Names {
		twin, err := fold.Twin(i)
		if err != nil {
			log.Fatal(err)
		}
		frames, _ := twin.AppendFrames(nil, sym.Addr)
		fmt.Println(frames[0].Func, frames[0].File, frames[0].Line)
	}
	if err := bin.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// _Z9idle_twinj ./twins.cpp 45
	// _Z8far_twinj ./twins2.cpp 3
}

// unfoldAll asks all that can be asked of a binary's folds, and returns how many twins answered.
func unfoldAll(data []byte) (twins int) {
	bin, err := elfload.NewFile(bytes.NewReader(data), int64(len(data)), nil)
	if err != nil {
		return 0
	}
	var branches []uint64
	for inst := range bin.Insts(0, math.MaxUint64) {
		if inst.Kind == elfload.Call || inst.Kind == elfload.Jump {
			branches = append(branches, inst.Addr)
		}
	}
	unfolder := bin.Unfolder()
	for fn, err := range bin.Funcs() {
		if err != nil {
			continue
		}
		fold, _ := unfolder.FoldOf(fn)
		if fold == nil {
			continue
		}
		for i := range fold.Names {
			twin, err := fold.Twin(i)
			if err != nil {
				continue
			}
			twins++
			for inst := range bin.Insts(fn.Spans[0].Start, fn.Spans[0].End) {
				_, _ = twin.AppendFrames(nil, inst.Addr)
			}
			for _, branch := range branches {
				_, _, _ = fold.Callee(branch, nil)
				_, _, _ = fold.Callee(branch, twin)
			}
		}
	}
	return twins
}

func FuzzUnfolder(f *testing.F) {
	for _, build := range []string{"lines-lld", "lines-gold", "lines-dwarf4", "lines-relocs", "probes-lld"} {
		data := testenv.ReadFile(f, twinsBuilds+build)
		if got, want := unfoldAll(data), 12; got != want {
			f.Errorf("%s has %d twins, want %d", build, got, want)
		}
		f.Add(data)
	}
	f.Fuzz(func(_ *testing.T, data []byte) { unfoldAll(data) })
}
