package elfload

import (
	"cmp"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/dwarf"
	"github.com/pgokit/pgokit/elfload/internal/gopcln"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A Span is the virtual addresses from Start up to End, which is excluded.
type Span struct{ Start, End uint64 }

func (s Span) contains(vaddr uint64) bool { return s.Start <= vaddr && vaddr < s.End }

// A Func is a function that has code of its own. Those that a [File] returns
// are shared, and must not be changed.
type Func struct {
	_ [0]func()
	// Name is the linkage (mangled) name, or else the name in the source.
	// Static functions and the copies that a compiler makes can share one.
	Name string
	// Spans are all parts of the code, cold ones too, in the order of the
	// debug information. Compilers put the part with the entry first.
	Spans []Span
	// File and StartLine say where it is declared, or are zero.
	File      string
	StartLine int
}

// A Frame is a place in a function, or in an inlined copy of one. Frames are
// comparable.
type Frame struct {
	_ struct{}
	// Func is the function's name, as in [Func].
	Func string
	// File and Line are the place of the instruction, or in an outer frame
	// that of the inlined call. Line is 0 where the compiler gave none.
	File string
	Line int
	// StartLine is the line on which the function is declared.
	StartLine int
	// Discriminator tells apart the blocks of one line. It is as the
	// compiler wrote it, with any duplication factor or probe still encoded.
	Discriminator uint32
}

// LineOffset returns Line less StartLine in 16 bits, by which LLVM's sample
// profiles name a line.
func (fr Frame) LineOffset() uint32 { return uint32(fr.Line-fr.StartLine) & 0xffff }

// goFuncs returns the table of a Go binary, or nil.
func (f *File) goFuncs() (*gopcln.Table, error) {
	return f.goTable.Get(func() (*gopcln.Table, error) {
		table, err := gopcln.Open(f.binary.File, f.opts.maxDepth())
		if err == nil {
			return table, nil
		}
		if isFault(err, ErrUnsupported) && f.binary.hasDWARF() {
			return nil, nil
		}
		return nil, err
	})
}

// dwarfBeside returns the DWARF, which a binary that has Go's table may lack.
func (f *File) dwarfBeside(table *gopcln.Table) (*dwarf.Data, error) {
	data, err := f.dwarfData()
	if table != nil && isFault(err, ErrNoDebugInfo) {
		return nil, nil
	}
	return data, err
}

// FuncAt returns the function whose code holds vaddr, as the same pointer each
// time, or nil if debug information names none. Of aliases that start at one
// address it returns the first that is described.
func (f *File) FuncAt(vaddr uint64) (*Func, error) {
	table, err := f.goFuncs()
	if err != nil {
		return nil, err
	}
	if table != nil {
		if fn, err := table.FuncAt(vaddr); fn != nil || err != nil {
			return f.exportFunc(fn, err)
		}
	}
	data, err := f.dwarfBeside(table)
	if data == nil || f.codeAt(vaddr) == nil {
		return nil, err
	}
	return f.exportFunc(data.FuncAt(vaddr))
}

func (f *File) exportFunc(fn *source.Func, err error) (*Func, error) {
	if fn == nil || err != nil {
		return nil, err
	}
	return f.funcs.Get(fn, func() (*Func, error) {
		spans := make([]Span, len(fn.Spans))
		for i, s := range fn.Spans {
			spans[i] = Span(s)
		}
		return &Func{Name: fn.Name, Spans: spans, File: fn.File, StartLine: fn.StartLine}, nil
	})
}

// Funcs returns every function that [File.FuncAt] can, by the start of its
// first span. It reads all debug information before it yields the first.
//
// Errors come before the functions, each with a nil *Func. A caller that goes
// on after one, such as that of a missing .dwo file, gets what could be read.
func (f *File) Funcs() iter.Seq2[*Func, error] {
	return func(yield func(*Func, error) bool) {
		var funcs []*Func
		seen := map[*Func]bool{}
		for vaddr, err := range f.funcStarts() {
			var fn *Func
			if err == nil {
				fn, err = f.FuncAt(vaddr)
			}
			if err != nil && !yield(nil, err) {
				return
			}
			if fn != nil && !seen[fn] {
				seen[fn] = true
				funcs = append(funcs, fn)
			}
		}
		slices.SortStableFunc(funcs, func(a, b *Func) int { return cmp.Compare(a.Spans[0].Start, b.Spans[0].Start) })
		for _, fn := range funcs {
			if !yield(fn, nil) {
				return
			}
		}
	}
}

// funcStarts returns where the spans of functions start, in no order.
func (f *File) funcStarts() iter.Seq2[uint64, error] {
	return func(yield func(uint64, error) bool) {
		table, err := f.goFuncs()
		if table != nil {
			for _, vaddr := range table.Starts() {
				if !yield(vaddr, nil) {
					return
				}
			}
		}
		var data *dwarf.Data
		if err == nil {
			data, err = f.dwarfBeside(table)
		}
		if err != nil {
			yield(0, err)
		} else if data != nil {
			data.Starts(yield)
		}
	}
}

// AppendFrames appends to dst the frames at vaddr, outermost first: the
// function, and then each call that is inlined there. It appends nothing where
// debug information names no function, or after an error. Once a function has
// been asked about, it allocates only to grow dst.
//
// The frames are llvm-symbolizer's. Those of Go code come from the runtime's
// table, so that names and start lines are those that Go's compiler looks for
// in a profile, whether or not the binary has DWARF.
func (f *File) AppendFrames(dst []Frame, vaddr uint64) ([]Frame, error) {
	n := len(dst)
	err := f.visitFrames(vaddr, func(fr source.Frame) { dst = appendFrame(dst, n, fr) })
	if err != nil {
		return dst[:n], err
	}
	slices.Reverse(dst[n:])
	return dst, nil
}

// appendFrame appends the caller of the frames from dst[first] on.
func appendFrame(dst []Frame, first int, fr source.Frame) []Frame {
	if fr.Func == "" {
		return dst[:first] // Without their caller, the inner frames have no place.
	}
	return append(dst, Frame{
		Func: fr.Func, File: fr.File, Line: fr.Line, StartLine: fr.StartLine, Discriminator: fr.Discriminator,
	})
}

func (f *File) visitFrames(vaddr uint64, visit func(source.Frame)) error {
	table, err := f.goFuncs()
	if err != nil {
		return err
	}
	if table != nil {
		if found, err := table.Frames(vaddr, visit); found || err != nil {
			return err
		}
	}
	data, err := f.dwarfBeside(table)
	if data == nil || f.codeAt(vaddr) == nil {
		return err
	}
	return data.Frames(vaddr, visit)
}
