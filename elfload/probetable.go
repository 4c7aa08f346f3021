package elfload

import (
	"cmp"
	"slices"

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

	// wholes returns the GUIDs of functions by those of their pieces.
	wholes func() (map[uint64]uint64, error)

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
	var wholes lazy.Value[map[uint64]uint64]
	t.wholes = func() (map[uint64]uint64, error) {
		return wholes.Get(func() (map[uint64]uint64, error) { return f.readWholes(t) })
	}
	t.probes, err = in.Section(".pseudo_probe").Data()
	if err != nil {
		return nil, err
	}
	t.descs, err = in.Section(".pseudo_probe_desc").Data()
	if err != nil {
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
		r.seen = false
		r.sentinel = 0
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
	i, _ := slices.BinarySearchFunc(records, key, func(r probeRecord, key uint64) int {
		return cmp.Compare(r.key, key)
	})
	return records[i:]
}

// relativeTo returns the records that count from a symbol, grouped by their function.
func (t *probeTable) relativeTo(symbol uint64) (groups [][]probeRecord) {
	for rest := recordsFrom(t.relative, symbol); len(rest) > 0 && rest[0].key == symbol; {
		n := 1
		for n < len(rest) && rest[n].key == symbol && rest[n].guid == rest[0].guid {
			n++
		}
		groups = append(groups, rest[:n])
		rest = rest[n:]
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
			wholes, err := t.wholes()
			if err != nil {
				return probeDesc{}, err
			}
			offset, ok = t.descAt[wholes[guid]]
		}
		if !ok {
			return probeDesc{}, t.descs.Errorf(0, ErrMalformed, "function %016x has probes, but no description", guid)
		}
		c := t.descs.At(offset)
		checksum := c.U64()
		return probeDesc{string(c.AppendBytes(nil, c.ULEB())), checksum}, c.Err()
	})
}
