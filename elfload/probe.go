package elfload

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/symname"
)

// A ProbeKind says what a pseudo probe marks. Values may be added.
type ProbeKind int

// The kinds of probe, numbered as LLVM does.
const (
	ProbeBlock        ProbeKind = iota // a basic block
	ProbeIndirectCall                  // a call through a pointer
	ProbeDirectCall                    // a call of a known function
)

// String returns the kind in words, such as "direct call".
func (k ProbeKind) String() string {
	return enumString(k, "ProbeKind", "block", "indirect call", "direct call")
}

// A Probe is one of the marks that clang's -fpseudo-probe-for-profiling leaves
// for each block and call. An optimised block may have none, or many copies.
// Probes are comparable.
type Probe struct {
	_ struct{}
	// Addr is the address of the instruction whose count is the probe's.
	Addr uint64
	// Index numbers the probes of a function, from 1 at its entry.
	Index uint32
	// Discriminator tells flow-sensitive copies of a probe apart.
	Discriminator uint32
	Kind          ProbeKind
	// Node is the function, or inlined copy of one, that has the probe.
	Node *ProbeNode
}

// A ProbeNode is a function, a split part of one or an inlined copy of one, in
// a tree of inlined calls. Those that a [File] returns are shared, and must not
// be changed.
type ProbeNode struct {
	_ [0]func()
	// Func is the function's name, and GUID the hash by which LLVM knows it.
	Func string
	GUID uint64
	// Checksum is of the function's control flow. The compiler ignores a
	// profile that has another.
	Checksum uint64
	// Parent is what the function is inlined into, or nil.
	Parent *ProbeNode
	// CallIndex is the index of the call's probe in Parent, or 0.
	CallIndex uint32
	// Probes and Children are in the order of the file.
	Probes   []Probe
	Children []*ProbeNode
}

// HasProbes reports whether the binary or its debug file has pseudo probes.
func (f *File) HasProbes() bool {
	in, err := f.probeInput()
	return f.ok(err) && in != nil
}

// probeInput returns the file that has the probes, or nil.
func (f *File) probeInput() (*input, error) {
	has := func(in *input) bool {
		return in.Section(".pseudo_probe") != nil && in.Section(".pseudo_probe_desc") != nil
	}
	if has(f.binary) {
		return f.binary, nil
	}
	debug, err := f.optionalDebugInput()
	if err != nil || !has(debug) {
		return nil, err
	}
	return debug, nil
}

// Probes returns the trees of the probes in fn's code, in the order of the
// file: usually one for each span. A tree is decoded when it is first asked
// for, and is the same pointer each time. A binary without probes has none.
//
// Trees are found by the symbols at which the spans start, and otherwise by
// fn's name. So fn may be made by the caller from a [Symbol], and a tree's Func
// can differ from fn's name: where the compiler renamed the function, or lost
// track of where some of its code was inlined from.
func (f *File) Probes(fn *Func) ([]*ProbeNode, error) {
	t, err := f.probes.Get(f.readProbeTable)
	if t == nil || fn == nil {
		return nil, err
	}
	var found []placedRecord
	for i, span := range fn.Spans {
		// Without symbols, these are the names that the parts would have.
		name := fn.Name
		if i > 0 {
			name += ".cold"
		}
		records, err := f.recordsIn(t, span, name)
		if err != nil {
			return nil, err
		}
		found = append(found, records...)
	}
	slices.SortStableFunc(found, func(a, b placedRecord) int { return cmp.Compare(a.offset, b.offset) })
	var trees []*ProbeNode
	for _, r := range slices.Compact(found) {
		tree, err := t.tree(r)
		if err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
	return trees, nil
}

// recordsIn returns the records of the code in span. The fallback stands in
// for the name of its symbol.
func (f *File) recordsIn(t *probeTable, span Span, fallback string) ([]placedRecord, error) {
	symbols, err := f.symbolTable()
	if err != nil {
		return nil, err
	}
	found := t.absoluteIn(span)
	byName := func(name string) error {
		for _, records := range t.relativeTo(symname.GUID(name)) {
			addrs, err := symbols.addressesOf(name)
			if err != nil {
				return err
			}
			picked, err := f.pickRecord(t, records, addrs, span)
			if err != nil {
				return err
			}
			found = append(found, picked...)
		}
		return nil
	}
	for sym, err := range symbols.in(span.Start, span.Start+1) {
		if err == nil {
			err = byName(sym.Name)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	// A symbol of that name elsewhere is the one that the records count from.
	elsewhere, err := symbols.addressesOf(fallback)
	if err != nil || len(elsewhere) > 0 {
		return nil, err
	}
	err = byName(fallback)
	return found, err
}

// addressesOf returns the addresses of the symbols of code with that name, in order.
func (t *symbolTable) addressesOf(name string) ([]uint64, error) {
	variants, err := t.variants(name, true)
	var addrs []uint64
	for _, sym := range variants {
		if sym.Name == name {
			addrs = append(addrs, sym.Addr)
		}
	}
	return slices.Compact(addrs), err
}

// pickRecord chooses among records that count from symbols of one name, as
// those of static functions in different files do. The symbols are at addrs.
// Linkers keep the records in the order of their code as a rule, and a record
// that fits the code confirms it. The result is empty if the code in span was
// compiled without probes.
func (f *File) pickRecord(t *probeTable, records []probeRecord, addrs []uint64, span Span) ([]placedRecord, error) {
	rank, _ := slices.BinarySearch(addrs, span.Start)
	// The first candidate has the place among the records that span has among the symbols.
	candidate := func(i int) placedRecord {
		return placedRecord{offset: records[(rank+i)%len(records)].offset, base: span.Start}
	}
	if len(records) == 1 && len(addrs) <= 1 {
		return []placedRecord{candidate(0)}, nil
	}
	for i := range records {
		tree, err := t.tree(candidate(i))
		if err != nil {
			return nil, err
		}
		fits, err := f.fits(tree, span)
		if err != nil {
			return nil, err
		}
		if fits {
			return []placedRecord{candidate(i)}, nil
		}
	}
	if len(records) < len(addrs) {
		return nil, nil
	}
	return []placedRecord{candidate(0)}, nil
}

// fits reports whether each probe of a tree is at a suitable instruction of span.
func (f *File) fits(tree *ProbeNode, span Span) (bool, error) {
	for _, p := range tree.Probes {
		if p.Addr < span.Start || p.Addr > span.End {
			return false, nil
		}
		// A block that is left empty can be at the very end.
		if p.Kind == ProbeBlock && p.Addr == span.End {
			continue
		}
		s := f.codeAt(p.Addr)
		if s == nil {
			return false, nil
		}
		marks, err := f.readInstMarks(s, p.Addr)
		if err != nil || marks[0] == 0 {
			return false, err
		}
		if p.Kind != ProbeBlock && InstKind(marks[0].Kind()) == Plain {
			return false, nil
		}
	}
	for _, child := range tree.Children {
		if fits, err := f.fits(child, span); !fits {
			return false, err
		}
	}
	return true, nil
}
