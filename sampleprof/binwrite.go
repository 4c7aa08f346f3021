package sampleprof

import (
	"encoding/binary"
	"io"
	"iter"
	"slices"
	"strings"
)

// An encoder makes the records that both binary formats have.
type encoder struct {
	*inventory
	data    []byte
	index   map[string]int // of each name in the name table
	targets []target
}

func newEncoder(inv *inventory) encoder {
	index := make(map[string]int, len(inv.names))
	for i, name := range inv.names {
		index[name] = i
	}
	return encoder{inventory: inv, index: index}
}

func writeBinary(w io.Writer, inv *inventory) error {
	if kind := inv.Flags & (ContextSensitive | ProbeBased); kind != 0 {
		return errorf(ErrUnsupported,
			"the binary format cannot hold a profile that is %v; write extbinary or text", kind)
	}
	if err := checkTerminable(slices.Values(inv.names)); err != nil {
		return err
	}
	inv.vtables = false
	e := newEncoder(inv)
	e.magic(magicBinary)
	e.summary()
	e.plainNames()
	for _, i := range inv.hottestFirst() {
		f := inv.functions[i]
		e.number(f.Head)
		e.name(f.name)
		e.body(f)
	}
	_, err := w.Write(e.data)
	return err
}

// checkTerminable returns an error if one of the names cannot end at a NUL byte.
func checkTerminable(names iter.Seq[string]) error {
	for name := range names {
		if strings.Contains(name, "\x00") {
			return errorf(ErrUnsupported, "the name %q has a NUL byte", name)
		}
	}
	return nil
}

func (e *encoder) number(n uint64) {
	if cap(e.data)-len(e.data) < binary.MaxVarintLen64 {
		e.data = slices.Grow(e.data, len(e.data)) // append would copy a large file many times over
	}
	e.data = binary.AppendUvarint(e.data, n)
}

func (e *encoder) count(n int)         { e.number(uint64(n)) }
func (e *encoder) word(n uint64)       { e.data = binary.LittleEndian.AppendUint64(e.data, n) }
func (e *encoder) name(name string)    { e.count(e.index[name]) }
func (e *encoder) terminated(s string) { e.data = append(append(e.data, s...), 0) }

func (e *encoder) location(loc Location) {
	e.number(uint64(loc.Line))
	e.number(uint64(loc.Discriminator))
}

func (e *encoder) magic(format byte) {
	e.number(magicPrefix<<8 | uint64(format))
	e.number(binaryVersion)
}

func (e *encoder) summary() {
	s := e.Summary()
	e.number(s.Total)
	e.number(s.Max)
	e.number(s.MaxHead)
	e.count(s.Lines)
	e.count(s.Functions)
	e.count(len(s.cutoffs))
	for _, c := range s.cutoffs {
		e.number(uint64(c.Share))
		e.number(c.MinCount)
		e.count(c.Lines)
	}
}

func (e *encoder) plainNames() {
	e.count(len(e.names))
	for _, name := range e.names {
		e.terminated(name)
	}
}

// body encodes what follows a function's name.
func (e *encoder) body(f *Function) {
	e.number(f.Total)
	e.count(f.lines.Len())
	for l := range f.lines.All() {
		e.location(l.loc)
		e.number(l.count)
		e.targets = f.calls.appendAt(e.targets[:0], l.loc)
		e.targetList(byFallingCount(e.targets))
	}
	e.count(f.inlinees.Len())
	for in := range f.inlinees.All() {
		e.location(in.loc)
		e.name(in.fn.name)
		e.body(in.fn)
	}
	if e.vtables {
		e.vtableSites(f)
	}
}

func (e *encoder) vtableSites(f *Function) {
	sites := slices.Collect(f.VTableSites())
	e.count(len(sites))
	for _, loc := range sites {
		e.location(loc)
		e.targets = f.vtables.appendAt(e.targets[:0], loc)
		e.targetList(e.targets)
	}
}

func (e *encoder) targetList(list []target) {
	e.count(len(list))
	for _, t := range list {
		e.name(t.name)
		e.number(t.count)
	}
}
