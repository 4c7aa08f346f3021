package symtab

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pgokit/pgokit/elfload"
)

// Prefetch has the other cores decode what the caller is about to look up: the
// instructions of some functions, and their lines or probes. The binary keeps what they
// decode. They begin with the last function, as the caller will with the first.
//
// It changes no result, and an error is left for the caller's own look-up to meet. The
// caller must call stop, which returns when they have ended.
func (t *Table) Prefetch(functions []*Function) (stop func()) {
	if t.file == nil { // Any other Symbolizer may keep nothing.
		return func() {}
	}
	var parts []*elfload.Func
	for _, f := range functions {
		parts = append(parts, f.parts...)
	}
	var left atomic.Int64
	left.Store(int64(len(parts)))
	var group sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, len(parts)) {
		fork := t.Fork()
		group.Go(func() {
			for i := left.Add(-1); i >= 0 && fork.OK(); i = left.Add(-1) {
				fork.decode(parts[i])
			}
		})
	}
	return func() {
		left.Store(0)
		group.Wait()
	}
}

func (t *Table) decode(part *elfload.Func) {
	if t.byProbes {
		t.probesOf(part)
		return
	}
	for _, span := range part.Spans {
		t.rawFrames(span.Start)
		for range t.Insts(span) { // The binary keeps the lengths of the instructions.
		}
	}
}
