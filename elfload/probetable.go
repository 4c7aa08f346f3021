package elfload

import (
	"cmp"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/section"
)

// A probeTable knows where each top-level record of .pseudo_probe and each
// description of .pseudo_probe_desc is.
type probeTable struct {
	probes, descs *section.Section
	maxDepth      int

	relative []probeRecord // whose key is the GUID of the symbol that they count from
	absolute []probeRecord // whose key is their first address, as before LLVM 16
	descAt   map[uint64]uint64

	described lazy.Map[uint64, probeDesc]
	trees     lazy.Map[placedRecord, *ProbeNode]
}

type probeRecord struct {
	key, guid, offset uint64
	base              uint64 // of an absolute record: the address of the probe before it
}

// A placedRecord is a record, and the address from which its probes count.
type placedRecord struct{ offset, base uint64 }

type probeDesc struct {
	name     string
	checksum uint64
}

// readProbeTable returns nil if there are no probes.
func (f *File) readProbeTable() (*probeTable, error) {
	in, err := f.probeInput()
	if in == nil {
		return nil, err
	}
	t := &probeTable{maxDepth: f.opts.maxDepth(), descAt: map[uint64]uint64{}}
	if t.probes, err = in.Section(".pseudo_probe").Data(); err != nil {
		return nil, err
	}
	if t.descs, err = in.Section(".pseudo_probe_desc").Data(); err != nil {
		return nil, err
	}
	if err := cmp.Or(t.scanDescs(), t.scanRecords()); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *probeTable) scanDescs() error {
	c := t.descs.Scan().At(0)
	for c.Left() > 0 {
		guid := c.U64()
		if _, ok := t.descAt[guid]; !ok {
			t.descAt[guid] = c.Offset()
		}
		c.Skip(8) // checksum
		c.Skip(c.ULEB())
	}
	return c.Err()
}

func (t *probeTable) scanRecords() error {
	r := probeReader{Cursor: t.probes.Scan().At(0), table: t}
	for r.Left() > 0 {
		record := probeRecord{offset: r.Offset(), base: r.addr}
		r.seen, r.sentinel = false, 0
		record.guid = r.readNode(nil, 0)
		if r.absolute && r.sentinel == 0 {
			record.key = r.first
			t.absolute = append(t.absolute, record)
		} else {
			record.key = cmp.Or(r.sentinel, record.guid)
			t.relative = append(t.relative, record)
		}
	}
	for _, records := range [][]probeRecord{t.relative, t.absolute} {
		slices.SortFunc(records, func(a, b probeRecord) int {
			return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.guid, b.guid), cmp.Compare(a.offset, b.offset))
		})
	}
	return r.Err()
}

func recordsFrom(records []probeRecord, key uint64) []probeRecord {
	return records[sort.Search(len(records), func(i int) bool { return records[i].key >= key }):]
}

// relativeTo returns the records that count from a symbol, grouped by their function.
func (t *probeTable) relativeTo(symbol uint64) (groups [][]probeRecord) {
	for rest := recordsFrom(t.relative, symbol); len(rest) > 0 && rest[0].key == symbol; {
		n := 1
		for n < len(rest) && rest[n].key == symbol && rest[n].guid == rest[0].guid {
			n++
		}
		groups, rest = append(groups, rest[:n]), rest[n:]
	}
	return groups
}

// absoluteIn returns the records with absolute addresses that begin in span.
func (t *probeTable) absoluteIn(span Span) (found []placedRecord) {
	for _, r := range recordsFrom(t.absolute, span.Start) {
		if r.key >= span.End {
			break
		}
		found = append(found, placedRecord{r.offset, r.base})
	}
	return found
}

func (t *probeTable) tree(record placedRecord) (*ProbeNode, error) {
	return t.trees.Get(record, func() (*ProbeNode, error) {
		r := probeReader{Cursor: t.probes.At(record.offset), table: t, addr: record.base}
		top := new(ProbeNode)
		r.readNode(top, 0)
		return top, r.Err()
	})
}

func (t *probeTable) describe(guid uint64) (probeDesc, error) {
	return t.described.Get(guid, func() (probeDesc, error) {
		offset, ok := t.descAt[guid]
		if !ok {
			return probeDesc{}, t.descs.Errorf(0, ErrMalformed, "function %016x has probes, but no description", guid)
		}
		c := t.descs.At(offset)
		checksum := c.U64()
		return probeDesc{string(c.AppendBytes(nil, c.ULEB())), checksum}, c.Err()
	})
}

// The bits of the byte after a probe's index.
const (
	probeKindMask      = 0x0f
	probeSentinel      = 0x20 // no probe, but the GUID of the symbol that the next ones count from
	probeDiscriminated = 0x40
	probeDelta         = 0x80 // its address counts from the previous probe's
)

// A probeReader decodes or skims records of .pseudo_probe.
type probeReader struct {
	section.Cursor
	table *probeTable
	addr  uint64 // of the previous probe

	absolute bool   // a probe has had an absolute address
	seen     bool   // the record has had a probe
	first    uint64 // the address of that probe
	sentinel uint64 // the record's, or 0
}

// readNode reads a record into node, or skims it if node is nil, and returns its GUID.
func (r *probeReader) readNode(node *ProbeNode, depth int) (guid uint64) {
	guid, probes, children := r.U64(), r.ULEB(), r.ULEB()
	const minProbeSize, minChildSize = 3, 11
	if probes > r.Left()/minProbeSize || children > r.Left()/minChildSize {
		r.Failf(ErrMalformed, "%d probes and %d inlined calls in %d bytes", probes, children, r.Left())
	}
	if depth > r.table.maxDepth {
		r.Failf(ErrLimit, "calls are inlined more than %d deep; raise Options.MaxDepth", r.table.maxDepth)
	}
	if node != nil && r.Err() == nil {
		desc, err := r.table.describe(guid)
		r.Fail(err)
		node.Func, node.GUID, node.Checksum = desc.name, guid, desc.checksum
		node.Probes = slices.Grow(node.Probes, int(probes))
	}
	for ; probes > 0 && r.Err() == nil; probes-- {
		if p, ok := r.readProbe(); ok && node != nil {
			p.Node = node
			node.Probes = append(node.Probes, p)
		}
	}
	for ; children > 0 && r.Err() == nil; children-- {
		var child *ProbeNode
		if index := r.ULEB(); node != nil {
			child = &ProbeNode{Parent: node, CallIndex: uint32(index)}
			node.Children = append(node.Children, child)
		}
		r.readNode(child, depth+1)
	}
	return guid
}

// readProbe reports false for a sentinel.
func (r *probeReader) readProbe() (Probe, bool) {
	index, flags := r.ULEB(), r.U8()
	switch {
	case flags&probeDelta != 0:
		r.addr += uint64(r.SLEB())
	case flags&probeSentinel != 0:
		r.sentinel = r.U64()
	default:
		r.addr, r.absolute = r.U64(), true
	}
	p := Probe{Addr: r.addr, Index: uint32(index), Kind: ProbeKind(flags & probeKindMask)}
	if flags&probeDiscriminated != 0 {
		p.Discriminator = uint32(r.ULEB())
	}
	if !r.seen {
		r.seen, r.first = true, r.addr
	}
	return p, flags&probeSentinel == 0
}
