package profraw

import (
	"bytes"
	"cmp"

	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// maxSharing bounds what records may claim, as a multiple of the profile's
// size. The records of a weak function can share counters, so the sum may be
// over 1, but without a bound memory would be quadratic in the input.
const maxSharing = 32

// decode makes a profile of the index'th image of a file.
func (d *Decoder) decode(img *image, index int) (*Profile, *wire.Error) {
	p := &Profile{Version: img.version, Flags: img.flags, PointerSize: img.pointerSize, BigEndian: bool(img.order), source: img}
	ids, padded, err := img.binaryIDs()
	if err != nil {
		return nil, err
	}
	p.BinaryIDs = ids
	if !padded && img.version >= relativeVersion {
		img.faultf(MissingPadding, img.parts[BinaryIDsSection].offset, "the binary ids are not padded to multiples of 8 bytes")
	}
	if index == len(d.known) {
		d.known = append(d.known, nameTable{})
	}
	if err := cmp.Or(d.decodeFunctions(p, img, &d.known[index]), d.decodeVTables(p, img)); err != nil {
		return nil, err
	}
	if whole := img.wholeSections(); len(p.Functions) == 0 && len(whole.counters) > 0 {
		p.Uncorrelated = &Function{}
		d.load(p.Uncorrelated, img.format, whole)
	}
	d.nameTargets(p)
	return p, nil
}

func (d *Decoder) nameTargets(p *Profile) {
	d.book.fill(p)
	eachValue(p, func(kind ValueKind, v *Value) { v.Name = d.book.name(kind, v.Value) })
}

func (d *Decoder) decodeFunctions(p *Profile, img *image, names *nameTable) *wire.Error {
	p.Functions = d.functions.Take(img.numRecords())
	values := img.cursor(ValuesSection)
	hasValues := len(values.Rest) > 0
	budget := maxSharing * int64(img.size())
	fresh := !bytes.Equal(names.section, img.parts[NamesSection].data)
	if fresh {
		values.Fail(d.readNames(img, names))
	}
	var r record
	for i := 0; i < len(p.Functions) && values.Err == nil; i++ {
		fn := &p.Functions[i]
		img.record(i, &r)
		fail := func(format string, args ...any) {
			values.Fail(wire.Errorf(img.parts[DataSection].offset+i*img.recordSize(), ErrMalformed, format, args...))
		}
		if fn.Name = names.byHash[r.nameHash]; fn.Name == "" && !fresh {
			fresh = true // the same names, but other records
			values.Fail(d.readNames(img, names))
			fn.Name = names.byHash[r.nameHash]
		}
		fn.Hash, fn.Address, fn.WaveSize = r.hash, r.address, r.waveSize
		counts, problem := img.locate(&r)
		budget -= int64(len(counts.counters) + len(counts.uniform) + len(counts.bitmap) + r.totalSites())
		switch {
		case fn.Name == "":
			fail("no name in the names section has the hash %#x of data record %d", r.nameHash, i)
		case problem != "":
			fail("function %q %s", fn.Name, problem)
		case budget < 0:
			fail("the data records claim over %d times what the profile holds", maxSharing)
		default:
			d.load(fn, img.format, counts)
			if r.totalSites() > 0 {
				d.loadSites(fn, &r, &values, hasValues)
			}
		}
	}
	return values.Err
}

// loadSites gives fn the sites that r declares. Those that have no value data
// stay empty, since a compiler ignores a function whose sites it cannot match.
func (d *Decoder) loadSites(fn *Function, r *record, c *wire.Cursor, hasValues bool) {
	var kinds [wire.NumKinds][]Site
	if hasValues {
		kinds = d.values.Read(c)
	}
	for kind, declared := range r.numSites {
		if kinds[kind] == nil {
			kinds[kind] = d.values.Sites.Take(int(declared))
		} else if len(kinds[kind]) != int(declared) {
			c.Failf(ErrMalformed, "function %q declares %d %v sites, but its value data has %d", fn.Name, declared, ValueKind(kind), len(kinds[kind]))
		}
	}
	fn.Sites = sitesOf(kinds)
}

// A nameTable remembers a names section that was decoded.
type nameTable struct {
	section []byte
	byHash  map[uint64]string
}

func (d *Decoder) readNames(img *image, t *nameTable) (err *wire.Error) {
	t.section = t.section[:0]
	if t.byHash, err = d.namesOf(img, DataSection, NamesSection); err != nil {
		t.byHash = nil
		return err
	}
	t.section = append(t.section, img.parts[NamesSection].data...)
	return nil
}

// namesOf looks up the names of some records, which each begin with a name's hash.
func (d *Decoder) namesOf(img *image, records, names Section) (map[uint64]string, *wire.Error) {
	b, size := img.parts[records].data, img.unit(records)
	byHash := make(map[uint64]string, len(b)/size)
	for ; len(b) > 0; b = b[size:] {
		byHash[img.order.Uint64(b)] = ""
	}
	c := img.cursor(names)
	d.names.Read(&c, byHash)
	return byHash, c.Err
}

func (d *Decoder) decodeVTables(p *Profile, img *image) *wire.Error {
	c := img.cursor(VTablesSection)
	if len(c.Rest) == 0 {
		return nil
	}
	names, err := d.namesOf(img, VTablesSection, VTableNamesSection)
	c.Fail(err)
	for len(c.Rest) > 0 {
		if hash := img.order.Uint64(c.Rest); names[hash] == "" {
			c.Failf(ErrMalformed, "no name in the vtable names has the hash %#x of vtable record %d", hash, len(p.VTables))
			break
		}
		b := c.Bytes(uint64(img.vtableSize()), "a vtable record")
		p.VTables = append(p.VTables, VTable{
			Name:    names[img.order.Uint64(b)],
			Address: img.pointer(b[8:]),
			Size:    img.order.Uint32(b[8+img.pointerSize:]),
		})
	}
	return c.Err
}
