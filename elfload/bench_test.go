package elfload_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/elfload"
)

func benchBinary() string { return cmp.Or(*otherBinary, fixture("app")) }

// cold times a question to a binary that has just been opened.
func cold(b *testing.B, ask func(*elfload.File)) {
	b.ReportAllocs()
	for b.Loop() {
		f, err := elfload.Open(benchBinary(), nil)
		if err != nil {
			b.Fatal(err)
		}
		ask(f)
		if err := cmp.Or(f.Err(), f.Close()); err != nil {
			b.Fatal(err)
		}
	}
}

// firstInsts returns the first 100,000 instructions, about what a recording hits.
func firstInsts(f *elfload.File) (insts []elfload.Inst) {
	for i := range f.Insts(0, everything) {
		insts = append(insts, i)
		if len(insts) == 100_000 {
			break
		}
	}
	return insts
}

func BenchmarkCold(b *testing.B) {
	insts := firstInsts(open(b, benchBinary(), nil))
	b.Run("Open", func(b *testing.B) { cold(b, func(*elfload.File) {}) })
	b.Run("Symbol", func(b *testing.B) { cold(b, func(f *elfload.File) { f.Symbol("main") }) })
	b.Run("Insts", func(b *testing.B) {
		cold(b, func(f *elfload.File) {
			for _, i := range insts {
				f.IsCall(i.Addr)
			}
		})
	})
	b.Run("Frames", func(b *testing.B) {
		cold(b, func(f *elfload.File) {
			var frames []elfload.Frame
			var err error
			for _, i := range insts {
				frames, err = f.AppendFrames(frames[:0], i.Addr)
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	})
}

func BenchmarkWarm(b *testing.B) {
	f := open(b, benchBinary(), nil)
	insts := firstInsts(f)
	frames := slices.Grow([]elfload.Frame(nil), 100)
	for _, bench := range []struct {
		name string
		ask  func(vaddr uint64)
	}{
		{"IsCall", func(vaddr uint64) { f.IsCall(vaddr) }},
		{"FallsThrough", func(vaddr uint64) { f.FallsThrough(vaddr, vaddr+40) }},
		{"NeverReturns", func(vaddr uint64) { f.NeverReturns(vaddr) }},
		{"AppendFrames", func(vaddr uint64) { _, _ = f.AppendFrames(frames, vaddr) }},
	} {
		b.Run(bench.name, func(b *testing.B) {
			b.ReportAllocs()
			for _, i := range insts {
				bench.ask(i.Addr)
			}
			for n := 0; b.Loop(); n++ {
				bench.ask(insts[n%len(insts)].Addr)
			}
		})
	}
}

// calls returns the direct calls among the first instructions.
func calls(f *elfload.File) []elfload.Inst {
	return slices.DeleteFunc(firstInsts(f), func(i elfload.Inst) bool { return i.Kind != elfload.Call })
}

// BenchmarkMayReturnTo asks of each call whether its callee may jump into the caller.
func BenchmarkMayReturnTo(b *testing.B) {
	insts := calls(open(b, benchBinary(), nil))
	cold(b, func(f *elfload.File) {
		for _, i := range insts {
			f.MayReturnTo(i.Addr, i.Addr)
		}
	})
}
