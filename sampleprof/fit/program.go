package fit

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgokit/pgokit/elfload"
)

// A program is what some binaries have of the functions that a profile names.
type program struct {
	bins    []*elfload.File
	kind    Kind
	names   *nameTable
	workers int
	// flowSensitive says that discriminators are packed as -fdebug-info-for-profiling
	// does under -enable-fs-discriminator.
	flowSensitive bool

	functions codeTable
	// nearMisses has the stems of the names that differ from one of the profile's only in
	// their unique suffixes.
	nearMisses map[string]bool
	// marks has for all functions a number that identical ones share: the checksum, or else the size.
	marks  map[guid]uint64
	isRead map[entry]bool
	// unnamed has the entries of called functions that the profile knows by another name than their symbols'.
	unnamed []uint64
}

// An entry is the address of a function in a binary.
type entry struct {
	bin   *elfload.File
	vaddr uint64
}

// A code is what a program has of one function. Without places, only its name is known.
type code struct {
	name      string
	places    outline
	checksums set[uint64]
	// adrift has the calls that have lost their lines, as when several were merged into one.
	adrift place
	// isPartial says that the places lack a copy whose lines have no offsets, as a lambda's by GCC.
	isPartial bool
}

type codeTable map[guid]*code

// of returns a function's code, which it creates if need be.
func (t codeTable) of(id guid, name string) *code {
	if t[id] == nil {
		t[id] = &code{name: name, places: make(outline)}
	}
	return t[id]
}

func (t codeTable) merge(other codeTable) {
	for id, from := range other {
		to := t.of(id, from.name)
		to.adrift.merge(&from.adrift)
		to.isPartial = to.isPartial || from.isPartial
		for line, p := range from.places {
			to.places.at(line).merge(p)
		}
	}
}

func (p *place) merge(other *place) {
	p.blocks.add(other.blocks...)
	p.callees.add(other.callees...)
	p.indirect = p.indirect || other.indirect
	p.loops = p.loops || other.loops
	p.startsLoop = p.startsLoop || other.startsLoop
	p.endsLoop = p.endsLoop || other.endsLoop
	p.insts += other.insts
}

func newProgram(bins []*elfload.File, kind Kind, names *nameTable, workers int) *program {
	return &program{
		bins: bins, kind: kind, names: names, workers: workers,
		functions: make(codeTable), nearMisses: make(map[string]bool),
		marks: make(map[guid]uint64), isRead: make(map[entry]bool),
	}
}

// readNamed reads the code of the functions that the profile names, with all that is
// inlined into them.
func (p *program) readNamed(ctx context.Context) error {
	for _, bin := range p.bins {
		readError := bin.Watch()
		entries, err := p.findNamed(bin)
		for err == nil && len(entries) > 0 {
			err = p.read(ctx, bin, entries, (*reader).readFunction)
			entries, p.unnamed = p.unnamed, nil
		}
		if err := cmp.Or(err, readError()); err != nil {
			return err
		}
	}
	return nil
}

// findNamed notes which of the profile's functions a binary names, and returns their entries.
func (p *program) findNamed(bin *elfload.File) ([]uint64, error) {
	var entries []uint64
	if p.kind == GoCalls {
		// The table of a Go binary outlives its symbols.
		for fn, err := range bin.Funcs() {
			if err != nil {
				return nil, err
			}
			if p.note(fn.Name, fn.File, 0) != nil {
				entries = append(entries, fn.Spans[0].Start)
			}
		}
		return entries, nil
	}
	for desc, err := range bin.ProbeDescs() {
		if err != nil {
			return nil, err
		}
		if code := p.note(desc.Func, "", desc.Checksum); code != nil {
			code.checksums.add(desc.Checksum)
		}
	}
	for sym := range bin.SymbolsIn(0, math.MaxUint64) {
		if p.note(sym.Name, "", sym.Size) != nil {
			entries = append(entries, sym.Addr)
		}
	}
	return entries, nil
}

// note records that a binary has a function. It returns nil if its code is not wanted.
func (p *program) note(name, file string, mark uint64) *code {
	id, name := p.names.ofBinary(name, file)
	if p.marks[id] == 0 {
		p.marks[id] = mark
	}
	if p.names.isWanted(id) {
		return p.functions.of(id, name)
	}
	p.names.noteNearMiss(p.nearMisses, name)
	return nil
}

// readCopies reads all other functions into which one of some functions is inlined.
func (p *program) readCopies(ctx context.Context, ids map[guid]bool) error {
	visit := func(r *reader, vaddr uint64) error { return r.readIfHolds(vaddr, ids) }
	for _, bin := range p.bins {
		readError := bin.Watch()
		// Symbols come first, since listing the functions reads all units on one goroutine.
		var entries []uint64
		for sym := range bin.SymbolsIn(0, math.MaxUint64) {
			entries = append(entries, sym.Addr)
		}
		if err := p.read(ctx, bin, entries, visit); err != nil {
			return err
		}
		for fn, err := range bin.Funcs() {
			if err != nil {
				return err
			}
			entries = append(entries, fn.Spans[0].Start)
		}
		if err := cmp.Or(p.read(ctx, bin, entries, visit), readError()); err != nil {
			return err
		}
	}
	return nil
}

// read calls visit for each of the entries that is new, on all workers. Its error is that
// of the first entry that has one.
func (p *program) read(
	ctx context.Context, bin *elfload.File, entries []uint64, visit func(*reader, uint64) error,
) error {
	var todo []uint64
	for _, vaddr := range entries {
		if !p.isRead[entry{bin, vaddr}] {
			p.isRead[entry{bin, vaddr}] = true
			todo = append(todo, vaddr)
		}
	}
	var (
		next    atomic.Int64
		failed  atomic.Bool
		running sync.WaitGroup
	)
	errs := make([]error, len(todo))
	readers := make([]*reader, min(p.workers, len(todo)))
	for i := range readers {
		readers[i] = newReader(p, bin)
		running.Go(func() {
			for !failed.Load() && ctx.Err() == nil {
				job := int(next.Add(1)) - 1
				if job >= len(todo) {
					return
				}
				errs[job] = visit(readers[i], todo[job])
				if errs[job] != nil {
					failed.Store(true)
				}
			}
		})
	}
	running.Wait()
	for _, r := range readers {
		p.functions.merge(r.found)
		maps.Copy(p.nearMisses, r.nearMisses)
		p.unnamed = append(p.unnamed, r.unnamed...)
	}
	slices.Sort(p.unnamed)
	return cmp.Or(ctx.Err(), cmp.Or(errs...))
}
