package profraw

import (
	"bytes"
	"slices"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// maxSharing bounds the counts of all records, as a multiple of the profile's
// size. The records of a weak function can share counters, so the sum may be
// over 1, but without a bound memory would be quadratic in the input.
const maxSharing = 32

// decode makes a profile of the index'th image of a file.
func (d *Decoder) decode(img *image, index int) (*Profile, *cursor.Error) {
	p := &Profile{
		Version:     img.version,
		Flags:       img.flags,
		PointerSize: img.pointerSize,
		BigEndian:   img.order == byteorder.BigEndian,
		source:      img,
	}
	ids, padded, err := img.binaryIDs()
	if err != nil {
		return nil, err
	}
	p.BinaryIDs = ids
	if !padded && img.version >= relativeVersion {
		img.faultf(MissingPadding, img.parts[BinaryIDsSection].offset,
			"the binary ids are not padded to multiples of 8 bytes")
	}
	if index == len(d.known) {
		d.known = append(d.known, nameTable{})
	}
	if err := d.decodeFunctions(p, img, &d.known[index]); err != nil {
		return nil, err
	}
	if err := d.decodeVTables(p, img); err != nil {
		return nil, err
	}
	if whole := img.wholeSections(); len(p.Functions) == 0 && len(whole.counters) > 0 {
		p.Uncorrelated = &Function{}
		d.load(p.Uncorrelated, img.format, &whole)
	}
	d.nameTargets(p)
	return p, d.names.CheckUsed(img.parts[NamesSection].offset)
}

func (d *Decoder) nameTargets(p *Profile) {
	d.targets.fill(p)
	eachValue(p, func(kind ValueKind, v *Value) {
		v.Name = d.targets.name(kind, v.Value)
		d.names.Used += int64(len(v.Name))
	})
}

func (d *Decoder) decodeFunctions(p *Profile, img *image, known *nameTable) *cursor.Error {
	if !known.describes(img) {
		if err := d.readNames(img, known); err != nil {
			return err
		}
	}
	p.Functions = d.functions.Take(img.numRecords())
	values := img.cursor(ValuesSection)
	hasValues := values.Len() > 0
	budget := maxSharing * int64(img.size())
	var r record
	var c counts
	for i := 0; i < len(p.Functions) && values.OK(); i++ {
		fn := &p.Functions[i]
		img.record(i, &r)
		fn.Name = known.names[i]
		fn.Hash = r.hash
		fn.Address = r.address
		fn.WaveSize = r.waveSize
		problem := img.locate(&r, &c)
		sites := r.totalSites()
		budget -= int64(len(c.counters) + len(c.uniform) + len(c.bitmap) + sites)
		switch {
		case fn.Name == "":
			return img.recordError(i, "no name in the names section has the hash %#x of data record %d", r.nameHash, i)
		case problem != "":
			return img.recordError(i, "function %q %s", fn.Name, problem)
		case budget < 0:
			return img.recordError(i, "the data records claim over %d times what the profile holds", maxSharing)
		}
		d.names.Used += int64(len(fn.Name))
		d.load(fn, img.format, &c)
		if sites > 0 {
			d.loadSites(fn, &r, &values, hasValues)
		}
	}
	return values.Err()
}

func (img *image) recordError(i int, format string, args ...any) *cursor.Error {
	return cursor.Errorf(img.parts[DataSection].offset+i*img.recordSize(), ErrMalformed, format, args...)
}

// loadSites gives fn the sites that r declares. Those that have no value data
// stay empty, since a compiler ignores a function whose sites it cannot match.
func (d *Decoder) loadSites(fn *Function, r *record, c *cursor.Cursor, hasValues bool) {
	var kinds [wire.NumKinds][]Site
	if hasValues {
		kinds = d.values.Read(c)
	}
	for kind, declared := range r.numSites {
		if kinds[kind] == nil {
			kinds[kind] = d.values.Sites.Take(int(declared))
		} else if len(kinds[kind]) != int(declared) {
			c.Failf(ErrMalformed, "function %q declares %d %v sites, but its value data has %d",
				fn.Name, declared, ValueKind(kind), len(kinds[kind]))
		}
	}
	fn.Sites = sitesOf(kinds)
}

// A nameTable has the name of each data record. Every run of a program has the
// same table, and making it is most of the work of reading one.
type nameTable struct {
	section []byte // that the names came from
	hashes  []uint64
	names   []string // empty where the section has none
}

func (t *nameTable) describes(img *image) bool {
	if len(t.hashes) != img.numRecords() || !bytes.Equal(t.section, img.parts[NamesSection].data) {
		return false
	}
	records := img.parts[DataSection].data
	size := img.recordSize()
	for i, hash := range t.hashes {
		if hash != img.order.Uint64(records[i*size:]) {
			return false
		}
	}
	return true
}

func (d *Decoder) readNames(img *image, t *nameTable) *cursor.Error {
	byHash, err := d.namesOf(img, DataSection, NamesSection)
	if err != nil {
		return err
	}
	t.section = append(t.section[:0], img.parts[NamesSection].data...)
	t.hashes = t.hashes[:0]
	t.names = t.names[:0]
	for record := range slices.Chunk(img.parts[DataSection].data, img.recordSize()) {
		hash := img.order.Uint64(record)
		t.hashes = append(t.hashes, hash)
		t.names = append(t.names, byHash[hash])
	}
	return nil
}

// namesOf looks up the names of some records, which each begin with a name's hash.
func (d *Decoder) namesOf(img *image, records, names Section) (map[uint64]string, *cursor.Error) {
	data := img.parts[records].data
	size := img.unit(records)
	byHash := make(map[uint64]string, len(data)/size)
	for record := range slices.Chunk(data, size) {
		byHash[img.order.Uint64(record)] = ""
	}
	c := img.cursor(names)
	d.names.Read(&c, byHash)
	return byHash, c.Err()
}

func (d *Decoder) decodeVTables(p *Profile, img *image) *cursor.Error {
	c := img.cursor(VTablesSection)
	if c.Len() == 0 {
		return nil
	}
	names, err := d.namesOf(img, VTablesSection, VTableNamesSection)
	c.Fail(err)
	for c.Len() > 0 {
		hash := img.order.Uint64(c.Rest())
		name := names[hash]
		if name == "" {
			c.Failf(ErrMalformed, "no name in the vtable names has the hash %#x of vtable record %d",
				hash, len(p.VTables))
			break
		}
		b := c.Bytes(uint64(img.vtableSize()), "a vtable record")
		d.names.Used += int64(len(name))
		p.VTables = append(p.VTables, VTable{
			Name:    name,
			Address: img.pointer(b[8:]),
			Size:    img.order.Uint32(b[8+img.pointerSize:]),
		})
	}
	return c.Err()
}
