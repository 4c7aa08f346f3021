package propeller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/propeller/internal/layout"
)

// A program is the functions of a binary's basic-block address map.
//
// The map is read twice. The first pass finds where each function is, and the second keeps the
// blocks of those that ran. So memory follows the hot code, and not the size of the binary.
type program struct {
	bin   *elfload.File
	table *symtab.Table
	// oldestVersion is that of the map, which tells the age of the compiler.
	oldestVersion int

	parts []part      // by address
	hot   []*function // those that ran, by address
}

// A part is a piece of a function's code.
type part struct {
	*elfload.Span // one of the function's
	fn            *function
}

// A function is one entry of the map.
type function struct {
	// code has its spans, as debug information would.
	code elfload.Func
	// record is its place in the map.
	record int
	// hasShrunk says that it has less room than the map says, as when the linker has deleted jumps.
	hasShrunk bool
	// hasSeveralMaps says that the linker has folded others into it, and kept their records.
	hasSeveralMaps bool

	// The rest is set only if it ran.
	index  int     // in program.hot
	blocks []block // by address
	// nodes are what can be moved, beginning with the entry.
	nodes []node
	// taken is how often control passed from node to node.
	taken edgeCounts

	// What has been decided.
	cluster []uint32 // the ids of the blocks that stay, in order
	isSplit bool
	hotPart layout.Node
}

func (f *function) entry() uint64 { return f.code.Spans[0].Start }

func newProgram(ctx context.Context, bin *elfload.File) (*program, error) {
	p := &program{bin: bin}
	p.table = symtab.New(ctx, symbolizer{bin, p}, symtab.Options{})
	// Some linkers keep the maps of all the functions that they fold. The first stands for them.
	byEntry := make(map[uint64]*function)
	records, withoutBlocks := 0, 0
	for m, err := range bin.BlockMaps() {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		first := m.Ranges[0]
		if len(first.Blocks) == 0 {
			withoutBlocks++
		}
		switch known := byEntry[first.Span.Start]; {
		case !hasCode(first):
		case known != nil:
			known.hasSeveralMaps = true
		default:
			byEntry[first.Span.Start] = p.addFunction(m, records)
		}
		records++
	}
	if records > 0 && withoutBlocks == records {
		return nil, fmt.Errorf("%s: %w: it lists functions, but no blocks; build it with -fbasic-block-address-map, "+
			"and without -mllvm -basic-block-address-map-skip-bb-entries", p.table.Name(), elfload.ErrNoBlockMap)
	}
	slices.SortStableFunc(p.parts, func(a, b part) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(p.parts); i++ {
		if before, next := p.parts[i-1], p.parts[i]; before.End > next.Start {
			before.End = next.Start
			before.fn.hasShrunk = true
		}
	}
	return p, nil
}

func hasCode(r elfload.BlockRange) bool {
	return slices.ContainsFunc(r.Blocks, func(b elfload.Block) bool { return b.Size > 0 })
}

func (p *program) addFunction(m *elfload.BlockMap, record int) *function {
	p.oldestVersion = min(cmp.Or(p.oldestVersion, m.Version), m.Version)
	f := &function{record: record}
	for _, r := range m.Ranges {
		if hasCode(r) {
			f.code.Spans = append(f.code.Spans, r.Span)
		}
	}
	for i := range f.code.Spans {
		p.parts = append(p.parts, part{&f.code.Spans[i], f})
	}
	return f
}

// partAt returns the part that holds vaddr. It is zero if there is none.
func (p *program) partAt(vaddr uint64) part {
	i := sort.Search(len(p.parts), func(i int) bool { return p.parts[i].Start > vaddr }) - 1
	if i < 0 || vaddr >= p.parts[i].End {
		return part{}
	}
	return p.parts[i]
}

// loadBlocks finds the functions that ran, and reads their blocks.
func (p *program) loadBlocks(executed *lbr.Context) error {
	wanted := make(map[int]*function) // by record
	want := func(vaddr, count uint64) {
		if f := p.partAt(vaddr).fn; f != nil && count > 0 {
			wanted[f.record] = f
		}
	}
	for r, n := range executed.Ranges() {
		want(r.Start, n)
	}
	for b, n := range executed.Branches() {
		want(b.From, n)
		want(b.To, n)
	}
	record := 0
	for m, err := range p.bin.BlockMaps() {
		if err := cmp.Or(err, p.table.Err()); err != nil {
			return err
		}
		if f := wanted[record]; f != nil && hasCode(m.Ranges[0]) {
			f.setBlocks(m)
			p.hot = append(p.hot, f)
		}
		record++
	}
	if len(p.hot) != len(wanted) {
		return fmt.Errorf("%s changed while it was read", p.table.Name())
	}
	slices.SortStableFunc(p.hot, func(a, b *function) int { return cmp.Compare(a.entry(), b.entry()) })
	for i, f := range p.hot {
		f.index = i
	}
	return nil
}

// A symbolizer finds functions by the map, so that graphs and estimates need no debug information.
type symbolizer struct {
	*elfload.File
	program *program
}

// FuncAt returns the function of the map that holds vaddr, or nil.
func (s symbolizer) FuncAt(vaddr uint64) (*elfload.Func, error) {
	f := s.program.partAt(vaddr).fn
	if f == nil {
		return nil, nil
	}
	if f.code.Name == "" {
		// Only its address tells a function from its namesakes.
		f.code.Name = fmt.Sprintf("%#x", f.entry())
	}
	return &f.code, nil
}

// AppendFrames appends nothing: the map knows no source lines.
func (symbolizer) AppendFrames(dst []elfload.Frame, _ uint64) ([]elfload.Frame, error) {
	return dst, nil
}
