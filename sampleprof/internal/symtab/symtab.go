// Package symtab is the cache of symbols behind every output format. A [Table]
// tells which instruction, function, source line and pseudo probes are at an
// address, and asks the binary only once.
//
// It has two views of a function. A [Site] has the one piece of code that the
// debug information describes at an address. A [Function] is all the code of one
// name, which is how LLVM's profiles know it.
//
// A Table keeps the first error that it meets, and finds nothing from then on.
// So its users need no error handling at each look-up: they call [Table.OK] in
// long loops, and [Table.Err] once at the end.
package symtab

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/cfg"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/lbr"
)

// ErrNoSamples reports that nothing was counted that an output could hold.
var ErrNoSamples = errors.New("no usable samples")

// A Symbolizer is the least that a Table needs of a program. The public
// packages declare it again, with its contract.
type Symbolizer interface {
	Insts(start, end uint64) iter.Seq[elfload.Inst]
	FuncAt(vaddr uint64) (*elfload.Func, error)
	AppendFrames(dst []elfload.Frame, vaddr uint64) ([]elfload.Frame, error)
}

// An *elfload.File knows more than a Symbolizer, and so does a type that embeds one.
// Such a type may hide a method behind a field of its own, so each use asks only
// for the methods that it needs.
type (
	namer          interface{ Name() string }
	watcher        interface{ Watch() func() error }
	debugAdviser   interface{ DebugInfoAdvice() string }
	debugChecker   interface{ CheckDebugInfo() error }
	frameInspector interface {
		SetsFramePointer(vaddr uint64) bool
		RestoresFramePointer(vaddr uint64) bool
	}
)

// File has the symbols, the list of all functions, and the pseudo probes.
type File interface {
	Symbol(name string) (elfload.Symbol, bool)
	SymbolAt(vaddr uint64) (elfload.Symbol, bool)
	SymbolsIn(start, end uint64) iter.Seq[elfload.Symbol]
	Variants(name string) iter.Seq[elfload.Symbol]
	Funcs() iter.Seq2[*elfload.Func, error]
	HasProbes() bool
	Probes(*elfload.Func) ([]*elfload.ProbeNode, error)
}

var _ interface {
	File
	buildKeyer
	watcher
	debugAdviser
	debugChecker
	frameInspector
	flowInspector
	unfolderMaker
} = (*elfload.File)(nil)

// Options say what a Table goes by.
type Options struct {
	// UseProbes goes by pseudo probes, if the binary has them.
	UseProbes bool
	// UseSymbols lets the symbol table stand in for missing DWARF, which pseudo
	// probes can do without.
	UseSymbols bool
	// CompilerNames names code as LLVM knows it when it loads a profile, which is
	// before it splits and copies functions.
	CompilerNames bool
}

// A Table is a Symbolizer during one run, with what the run has looked up. It
// is for one goroutine; see [Table.Fork].
type Table struct {
	ctx       context.Context
	err       error
	readError func() error // tells of the File's failed reads since New

	sym  Symbolizer
	file File // nil for any other Symbolizer

	byProbes      bool
	useSymbols    bool
	compilerNames bool

	sites map[uint64]*Site
	parts map[partKey]*elfload.Func
	lines map[Line]*Line

	graphs       map[*elfload.Func]*cfg.Graph
	frameLayouts map[*elfload.Func]*frameLayout

	functions map[string]*Function
	byPart    map[*elfload.Func]*Function
	callees   map[uint64]string
	renamed   map[*elfload.Func]*elfload.Func

	pieces   map[string]piece // by the name in the debug information
	roles    map[partKey]symname.Role
	lastRole spanRole

	folds folds

	frames []elfload.Frame // the memory behind the results of Frames
}

// New returns an empty Table. The end of ctx is an error of the Table's.
func New(ctx context.Context, sym Symbolizer, opts Options) *Table {
	t := &Table{
		ctx:          ctx,
		readError:    func() error { return nil },
		sym:          sym,
		sites:        make(map[uint64]*Site),
		parts:        make(map[partKey]*elfload.Func),
		lines:        make(map[Line]*Line),
		graphs:       make(map[*elfload.Func]*cfg.Graph),
		frameLayouts: make(map[*elfload.Func]*frameLayout),
		functions:    make(map[string]*Function),
		byPart:       make(map[*elfload.Func]*Function),
		renamed:      make(map[*elfload.Func]*elfload.Func),
		callees:      make(map[uint64]string),
		pieces:       make(map[string]piece),
		roles:        make(map[partKey]symname.Role),

		compilerNames: opts.CompilerNames,
	}
	if watched, ok := sym.(watcher); ok {
		t.readError = watched.Watch()
	}
	if file, ok := sym.(File); ok {
		t.file = file
		t.byProbes = opts.UseProbes && file.HasProbes()
		t.useSymbols = opts.UseSymbols
	}
	return t
}

// Fork returns an empty Table of the same program, for another goroutine. It has the
// copies of twins that t has.
func (t *Table) Fork() *Table {
	fork := New(t.ctx, t.sym, Options{UseProbes: t.byProbes, UseSymbols: t.useSymbols, CompilerNames: t.compilerNames})
	fork.folds.spans = t.folds.spans
	return fork
}

// File returns the binary, or nil if the Symbolizer is of another kind.
func (t *Table) File() File { return t.file }

// Name returns what to call the program in a message.
func (t *Table) Name() string {
	if named, ok := t.sym.(namer); ok {
		return cmp.Or(named.Name(), "the binary")
	}
	return "the program"
}

// ByProbes reports whether the Table goes by pseudo probes, and not by lines.
func (t *Table) ByProbes() bool { return t.byProbes }

// CheckDebugInfo fails if nothing can name the program's code.
func (t *Table) CheckDebugInfo() error {
	if checker, ok := t.sym.(debugChecker); ok && !t.byProbes {
		return checker.CheckDebugInfo()
	}
	return nil
}

// Fail keeps err, unless it is nil or another error came before it.
func (t *Table) Fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// Err returns the first error of the run. That includes the end of its context,
// and a failed read by a method of the File that could not return it.
func (t *Table) Err() error {
	t.Fail(t.ctx.Err())
	t.Fail(t.readError())
	return t.err
}

// OK reports whether the run should go on.
func (t *Table) OK() bool { return t.Err() == nil }

// Insts yields the instructions that begin in a span.
func (t *Table) Insts(span elfload.Span) iter.Seq[elfload.Inst] {
	return t.insts(span.Start, span.End)
}

// InstsOf yields the instructions that begin in a range.
func (t *Table) InstsOf(r lbr.Range) iter.Seq[elfload.Inst] {
	return t.insts(r.Start, sat.Add(r.End, 1))
}

// InstAt returns the instruction at vaddr. Where none begins, the result is a
// Plain one of size 0.
func (t *Table) InstAt(vaddr uint64) elfload.Inst {
	for inst := range t.InstsOf(lbr.Range{Start: vaddr, End: vaddr}) {
		return inst
	}
	return elfload.Inst{Addr: vaddr}
}

// Frames returns the frames at vaddr, outermost first. They are good until the
// Table's next look-up of frames or lines.
func (t *Table) Frames(vaddr uint64) []elfload.Frame {
	frames, _ := t.renameFrames(t.rawFrames(vaddr))
	return frames
}

// rawFrames returns the frames as the debug information has them.
func (t *Table) rawFrames(vaddr uint64) []elfload.Frame {
	if t.err != nil || vaddr == lbr.External {
		return nil
	}
	var err error
	if c := t.copyAt(vaddr); c != nil {
		t.frames, err = c.twin.AppendFrames(t.frames[:0], vaddr^c.mask)
	} else {
		t.frames, err = t.sym.AppendFrames(t.frames[:0], vaddr)
	}
	t.Fail(err)
	return t.frames
}

// partAt returns the function that the debug information has at vaddr, or nil.
func (t *Table) partAt(vaddr uint64) *elfload.Func { return t.renamePart(t.rawPartAt(vaddr)) }

// rawPartAt is partAt with the name that the debug information has.
func (t *Table) rawPartAt(vaddr uint64) *elfload.Func {
	if t.err != nil || vaddr == lbr.External {
		return nil
	}
	if c := t.copyAt(vaddr); c != nil && c.mask != 0 {
		return c.part
	}
	part, err := t.sym.FuncAt(vaddr)
	t.Fail(err)
	return part
}

// DebugInfoAdvice says how to get debug information for code that has none.
func (t *Table) DebugInfoAdvice() string {
	if adviser, ok := t.sym.(debugAdviser); ok {
		return adviser.DebugInfoAdvice()
	}
	return "build the code that runs with -g"
}
