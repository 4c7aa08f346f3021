package gopgo

import (
	"debug/elf"
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// The sample types, by index. The compiler takes the first that it knows.
const (
	callsIndex = iota
	workIndex
	numTypes
)

const callsType = "samples"

// foldedName is the function that stands for the folded middle of a call stack.
const foldedName = "[folded calls]"

// A binary is what a profile takes from an *elfload.File beyond a Symbolizer.
type binary interface {
	Name() string
	BuildID() []byte
	Progs() []elf.ProgHeader
	SymbolAt(vaddr uint64) (elfload.Symbol, bool)
}

var _ binary = (*elfload.File)(nil)

// A builder collects the tables of a profile, in the order of first use.
type builder struct {
	table     *symtab.Table
	file      binary // nil for any other Symbolizer
	prof      *profile.Profile
	weights   [][numTypes]uint64 // of each sample
	hasSource bool               // some work was done in code with a source position

	functions map[symtab.Decl]*profile.Function
	bySite    map[*symtab.Site]*profile.Location
	byLine    map[symtab.Line]*profile.Location // the ends of calls, which have no address
}

func newBuilder(table *symtab.Table, sym Symbolizer) *builder {
	file, _ := sym.(binary)
	b := &builder{
		table:     table,
		file:      file,
		prof:      new(profile.Profile),
		functions: make(map[symtab.Decl]*profile.Function),
		bySite:    make(map[*symtab.Site]*profile.Location),
		byLine:    make(map[symtab.Line]*profile.Location),
	}
	if file == nil {
		b.addMapping(profile.Mapping{Limit: math.MaxUint64})
		return b
	}
	for _, prog := range file.Progs() {
		if prog.Type == elf.PT_LOAD && prog.Flags&elf.PF_X != 0 {
			b.addMapping(profile.Mapping{
				Start: prog.Vaddr, Limit: prog.Vaddr + prog.Memsz, Offset: prog.Off,
				File: file.Name(), BuildID: hex.EncodeToString(file.BuildID()),
			})
		}
	}
	return b
}

// addMapping marks m as symbolized, so that pprof does not look for the binary.
func (b *builder) addMapping(m profile.Mapping) {
	m.ID = uint64(len(b.prof.Mapping) + 1)
	m.HasFunctions, m.HasFilenames, m.HasLineNumbers, m.HasInlineFrames = true, true, true, true
	b.prof.Mapping = append(b.prof.Mapping, &m)
}

func (b *builder) function(f symtab.Decl) *profile.Function {
	fn := b.functions[f]
	if fn == nil {
		fn = &profile.Function{
			ID:   uint64(len(b.prof.Function) + 1),
			Name: elfload.Demangle(f.Name), SystemName: f.Name, Filename: f.File, StartLine: int64(f.StartLine),
		}
		b.functions[f] = fn
		b.prof.Function = append(b.prof.Function, fn)
	}
	return fn
}

// newLocation adds a location with l and the inlined calls that lead to it.
func (b *builder) newLocation(l *symtab.Line) *profile.Location {
	loc := &profile.Location{ID: uint64(len(b.prof.Location) + 1)}
	for ; l != nil; l = l.Caller {
		loc.Line = append(loc.Line, profile.Line{Function: b.function(l.Decl), Line: int64(l.Number)})
	}
	b.prof.Location = append(b.prof.Location, loc)
	return loc
}

func (b *builder) siteLocation(s *symtab.Site) *profile.Location {
	if loc := b.bySite[s]; loc != nil {
		return loc
	}
	if s.Addr == lbr.External {
		return b.lineLocation(symtab.Line{Decl: symtab.Decl{Name: foldedName}})
	}
	l := s.Line()
	if l == nil && b.file != nil {
		if sym, ok := b.file.SymbolAt(s.Addr); ok {
			l = &symtab.Line{Decl: symtab.Decl{Name: sym.Name}}
		}
	}
	loc := b.newLocation(l)
	loc.Address = b.table.RealAddr(s.Addr)
	for _, m := range b.prof.Mapping {
		if m.Start <= loc.Address && loc.Address < m.Limit {
			loc.Mapping = m
		}
	}
	b.bySite[s] = loc
	return loc
}

func (b *builder) lineLocation(l symtab.Line) *profile.Location {
	if b.byLine[l] == nil {
		b.byLine[l] = b.newLocation(&l)
	}
	return b.byLine[l]
}

// addWork adds a sample for people. Its callers are outermost first.
func (b *builder) addWork(callers []*symtab.Site, leaf *symtab.Site, n uint64) {
	stack := append(make([]*profile.Location, 0, len(callers)+1), b.siteLocation(leaf))
	for _, call := range slices.Backward(callers) {
		stack = append(stack, b.siteLocation(call))
	}
	b.hasSource = b.hasSource || leaf.Line() != nil
	b.addSample(stack, [numTypes]uint64{workIndex: n})
}

// addCall adds a sample for the compiler. Its two locations have one line
// each, since the compiler would read a call from every inlined frame too.
func (b *builder) addCall(c call, n uint64) {
	from := symtab.Line{Decl: c.caller, Number: c.line}
	to := symtab.Line{Decl: c.callee, Number: c.callee.StartLine}
	if from == to {
		to.Number = 0 // the compiler sees no call between two equal frames
	}
	b.addSample([]*profile.Location{b.lineLocation(to), b.lineLocation(from)}, [numTypes]uint64{callsIndex: n})
}

func (b *builder) addSample(stack []*profile.Location, weights [numTypes]uint64) {
	b.prof.Sample = append(b.prof.Sample, &profile.Sample{Location: stack, Value: make([]int64, numTypes)})
	b.weights = append(b.weights, weights)
}

// profile completes the profile, with work as the type that pprof shows.
func (b *builder) profile(work profile.ValueType) *profile.Profile {
	b.prof.SampleType = []*profile.ValueType{callsIndex: {Type: callsType, Unit: "count"}, workIndex: new(work)}
	for index := range numTypes {
		b.fillValues(index)
	}
	b.prof.DefaultSampleType = work.Type
	b.prof.PeriodType = new(work)
	b.prof.Period = 1
	return b.prof
}

// fillValues gives the samples their values of one type, halved until their sum
// fits the int64 in which the compiler and pprof add them up.
func (b *builder) fillValues(index int) {
	const safeSum = 1 << 62 // leaves room for the rounding of float64
	var sum float64
	for _, w := range b.weights {
		sum += float64(w[index])
	}
	shift := 0
	for sum >= safeSum {
		sum /= 2
		shift++
	}
	if shift > 0 {
		b.prof.Comments = append(b.prof.Comments,
			fmt.Sprintf("the values of %s were halved %d times to fit 64 bits", b.prof.SampleType[index].Type, shift))
	}
	for i, w := range b.weights {
		if w[index] > 0 {
			b.prof.Sample[i].Value[index] = int64(max(w[index]>>shift, 1))
		}
	}
}
