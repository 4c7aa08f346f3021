package profgen

import (
	"context"
	"iter"
	"strconv"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/firsterr"
)

// A Symbolizer tells where a program's instructions came from. An
// [*elfload.File] is one, and its methods state the contracts; a JIT can be
// another. Its methods must be safe for concurrent use. Pseudo probes, zero fill
// of functions that never ran, and the symbol list need an *elfload.File, or a
// type that embeds one.
type Symbolizer interface {
	// Insts yields the instructions that begin in [start, end), by address.
	Insts(start, end uint64) iter.Seq[elfload.Inst]
	// FuncAt returns the function that holds vaddr, or nil. Its first span
	// begins at its entry.
	FuncAt(vaddr uint64) (*elfload.Func, error)
	// AppendFrames appends the frames of the instruction at vaddr, outermost
	// first, or none if it has no source position.
	AppendFrames(dst []elfload.Frame, vaddr uint64) ([]elfload.Frame, error)
}

// elfFile is what an *elfload.File knows beyond a Symbolizer.
type elfFile interface {
	Name() string
	Err() error
	CheckDebugInfo() error
	Symbol(name string) (elfload.Symbol, bool)
	SymbolAt(vaddr uint64) (elfload.Symbol, bool)
	SymbolsIn(start, end uint64) iter.Seq[elfload.Symbol]
	Variants(name string) iter.Seq[elfload.Symbol]
	Funcs() iter.Seq2[*elfload.Func, error]
	HasProbes() bool
	Probes(*elfload.Func) ([]*elfload.ProbeNode, error)
}

var _ elfFile = (*elfload.File)(nil)

// A program is a Symbolizer during one run, with what the run has looked up.
// It keeps the first error and then finds nothing, so that the generators
// read straight down and ask once, at the end.
type program struct {
	firsterr.Keeper
	sym  Symbolizer
	file elfFile // nil for any other Symbolizer

	byProbes      bool
	bySymbols     bool // they stand in for missing DWARF
	flowSensitive bool
	hashedNames   bool // the profile at hand knows functions by their hashes

	functions map[string]*function
	byFunc    map[*elfload.Func]*function
	names     map[string]*name
	callees   map[uint64]string
	scratch   []elfload.Frame
}

func newProgram(ctx context.Context, sym Symbolizer, opts *ProfileOptions) *program {
	p := &program{
		Keeper: firsterr.Keeper{Ctx: ctx}, sym: sym,
		functions: make(map[string]*function),
		byFunc:    make(map[*elfload.Func]*function),
		names:     make(map[string]*name),
		callees:   make(map[uint64]string),
	}
	if file, ok := sym.(elfFile); ok {
		p.file = file
		p.byProbes = file.HasProbes() && !opts.IgnoreProbes
		p.bySymbols = !opts.IgnoreSymbols
		_, p.flowSensitive = file.Symbol("__llvm_fs_discriminator__")
	}
	return p
}

// fork returns a program that another goroutine can look frames up with.
func (p *program) fork() *program {
	return &program{Keeper: firsterr.Keeper{Ctx: p.Ctx}, sym: p.sym, byProbes: p.byProbes, hashedNames: p.hashedNames, names: make(map[string]*name)}
}

// checkDebugInfo fails if nothing can name the program's code.
func (p *program) checkDebugInfo() error {
	if p.file == nil || p.byProbes {
		return nil
	}
	return p.file.CheckDebugInfo()
}

// insts yields the instructions that begin in r.
func (p *program) insts(r lbr.Range) iter.Seq[elfload.Inst] {
	return p.sym.Insts(r.Start, max(r.End, r.End+1))
}

// instAt returns the instruction at vaddr, or a zero one, which is no branch.
func (p *program) instAt(vaddr uint64) elfload.Inst {
	for inst := range p.insts(lbr.Range{Start: vaddr, End: vaddr}) {
		return inst
	}
	return elfload.Inst{}
}

// frames returns the frames at vaddr, outermost first. They are good until the
// next call.
func (p *program) frames(vaddr uint64) []elfload.Frame {
	if p.Err() != nil || vaddr == lbr.External {
		return nil
	}
	var err error
	p.scratch, err = p.sym.AppendFrames(p.scratch[:0], vaddr)
	p.Fail(err)
	return p.scratch
}

// flags returns the flags that the binary gives a profile.
func (p *program) flags() sampleprof.Flags {
	var flags sampleprof.Flags
	if p.byProbes {
		flags |= sampleprof.ProbeBased
	}
	if p.flowSensitive {
		flags |= sampleprof.FlowSensitive
	}
	return flags
}

// A name is a function's name, stored once so that pointers compare.
type name struct {
	text string
	guid uint64
}

func (p *program) name(text string) *name {
	n := p.names[text]
	if n == nil {
		n = p.newName(text)
		p.names[text] = n
	}
	return n
}

func (p *program) newName(text string) *name {
	if !p.hashedNames {
		return &name{text: text, guid: sampleprof.GUID(text)}
	}
	if guid, err := strconv.ParseUint(text, 10, 64); err == nil {
		return &name{text: text, guid: guid}
	}
	return p.name(hashedName(text))
}

func hashedName(text string) string { return strconv.FormatUint(sampleprof.GUID(text), 10) }
