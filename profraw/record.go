package profraw

import (
	"bytes"
	"slices"

	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// A record is a function's entry in the data section.
type record struct {
	nameHash, hash            uint64
	counters, uniform, bitmap link
	address, values           uint64
	numCounters, bitmapSize   uint32
	numSites                  [wire.NumKinds]uint16
	waveSize                  uint16
}

// A link is a record's pointer into another section.
type link struct {
	offset uint64 // from the start of that section
	null   bool
}

func (f format) recordFormat() wire.RecordFormat {
	return wire.RecordFormat{Version: f.version, PointerSize: f.pointerSize, Order: f.order}
}

func (f format) sitesOffset() int { return f.recordFormat().SitesOffset() }

func (f format) recordSize() int { return f.recordFormat().Size() }

func (img *image) numRecordsWithSites() (n int) {
	offset := img.sitesOffset()
	none := make([]byte, 2*img.valueKinds())
	for record := range slices.Chunk(img.parts[DataSection].data, img.recordSize()) {
		if !bytes.HasPrefix(record[offset:], none) {
			n++
		}
	}
	return n
}

func (img *image) numRecords() int { return len(img.parts[DataSection].data) / img.recordSize() }

// base returns the value with which the record at offset at of the data
// section would point to the start of s.
func (img *image) base(s Section, at int) uint64 {
	if img.version < relativeVersion {
		return img.delta[s]
	}
	return img.delta[s] - uint64(at)
}

func (img *image) link(pointer uint64, s Section, at int) link {
	return link{offset: img.wrap(pointer - img.base(s, at)), null: pointer == 0}
}

// record decodes the i'th record into r.
func (img *image) record(i int, r *record) {
	f := img.recordFormat()
	at := i * f.Size()
	var raw wire.Record
	f.Decode(&raw, img.parts[DataSection].data[at:])
	r.nameHash = raw.NameHash
	r.hash = raw.Hash
	r.counters = img.link(raw.Counters, CountersSection, at)
	r.uniform = img.link(raw.Uniform, UniformCountersSection, at)
	r.bitmap = img.link(raw.Bitmap, BitmapSection, at)
	r.address = raw.Address
	r.values = raw.Values
	r.numCounters = raw.NumCounters
	r.bitmapSize = raw.BitmapSize
	r.numSites = raw.NumSites
	r.waveSize = raw.WaveSize
}

// records decodes all the records.
func (img *image) records() []record {
	records := make([]record, img.numRecords())
	for i := range records {
		img.record(i, &records[i])
	}
	return records
}

// setRecords replaces the data section.
func (img *image) setRecords(records []record) {
	b := make([]byte, 0, len(records)*img.recordSize())
	for i := range records {
		b = img.appendRecord(b, &records[i])
	}
	img.parts[DataSection].data = b
}

func (img *image) appendRecord(b []byte, r *record) []byte {
	at := len(b)
	put := func(size int, v uint64) { b = img.order.Append(b, size, v) }
	// A pointer that is in use can be 0 by chance.
	putLink := func(l link, s Section, used bool) {
		switch {
		case !img.has(s):
		case l.null && !used:
			put(img.pointerSize, 0)
		default:
			put(img.pointerSize, img.base(s, at)+l.offset)
		}
	}
	put(8, r.nameHash)
	put(8, r.hash)
	putLink(r.counters, CountersSection, true)
	putLink(r.uniform, UniformCountersSection, false)
	putLink(r.bitmap, BitmapSection, r.bitmapSize > 0)
	put(img.pointerSize, r.address)
	put(img.pointerSize, r.values)
	put(4, uint64(r.numCounters))
	for _, n := range r.numSites[:img.valueKinds()] {
		put(2, uint64(n))
	}
	if img.has(VTablesSection) {
		put(2, uint64(r.waveSize))
	}
	if img.has(BitmapSection) {
		put(4, uint64(r.bitmapSize))
	}
	return wire.AppendPadding(b, len(b))
}

func (r *record) totalSites() int {
	return int(r.numSites[CallValues]) + int(r.numSites[SizeValues]) + int(r.numSites[VTableValues])
}
