package profraw

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// layOut returns a new image of p, which must be valid.
func (p *Profile) layOut(f format, compress bool) *image {
	img := &image{format: f, lastKind: uint64(f.valueKinds() - 1)}
	var sizes [numSections]int
	reserve := func(s Section, size int) link {
		l := link{offset: uint64(sizes[s]), null: size == 0}
		sizes[s] += size
		return l
	}
	place := func(fn *Function, timestampSize int) record {
		if timestampSize > 0 {
			reserve(CountersSection, wire.Padding(sizes[CountersSection]))
		}
		r := record{
			nameHash:    symname.GUID(fn.Name),
			hash:        fn.Hash,
			address:     fn.Address,
			waveSize:    fn.WaveSize,
			counters:    reserve(CountersSection, timestampSize+len(fn.Counters)*f.counterSize()),
			uniform:     reserve(UniformCountersSection, 8*len(fn.UniformCounters)),
			bitmap:      reserve(BitmapSection, len(fn.Bitmap)),
			numCounters: uint32(timestampSize/f.counterSize() + len(fn.Counters)),
			bitmapSize:  uint32(len(fn.Bitmap)),
		}
		for kind, sites := range fn.Sites.byKind() {
			r.numSites[kind] = uint16(len(sites))
		}
		return r
	}
	if p.Uncorrelated != nil {
		place(p.Uncorrelated, 0)
	}
	records := make([]record, len(p.Functions))
	names := make([]string, len(p.Functions))
	for i := range p.Functions {
		records[i] = place(&p.Functions[i], f.timestampSize())
		names[i] = p.Functions[i].Name
	}
	// Pretend that the sections followed the records in memory.
	address := len(records) * f.recordSize()
	for s := CountersSection; s <= UniformCountersSection; s++ {
		img.parts[s].data = make([]byte, sizes[s])
		if len(records) > 0 && sizes[s] > 0 {
			img.delta[s] = uint64(address)
			address += sizes[s] + wire.Padding(sizes[s])
		}
	}
	img.setRecords(records)
	img.storeAll(p)
	img.parts[NamesSection].data = wire.AppendNames(nil, names, compress)
	img.setVTables(p.VTables, compress)
	return img.tidied(p)
}

func (img *image) setVTables(vtables []VTable, compress bool) {
	var b []byte
	var names []string
	for _, t := range vtables {
		b = img.order.AppendUint64s(b, symname.GUID(t.Name))
		b = img.order.Append(b, img.pointerSize, t.Address)
		b = img.order.Append(b, 4, uint64(t.Size))
		b = wire.AppendPadding(b, len(b))
		names = append(names, t.Name)
	}
	img.parts[VTablesSection].data = b
	img.parts[VTableNamesSection].data = wire.AppendNames(nil, names, compress)
}

// updateSource returns the image that p was read from, brought up to date and
// into format f, or nil if p no longer fits its records and names.
func (p *Profile) updateSource(f format) *image {
	if p.source == nil {
		return nil
	}
	img := *p.source
	img.version = f.version
	old := p.source.reread()
	if old == nil || img.format != f || !slices.Equal(old.VTables, p.VTables) || !sameFunctions(old, p, sameShape) {
		return nil
	}
	if f.version != old.Version {
		img.convert(p.source)
		img = *img.tidied(p)
	}
	if !slices.Equal(old.BinaryIDs, p.BinaryIDs) {
		img.setBinaryIDs(p.BinaryIDs)
	}
	if !sameFunctions(old, p, sameValues) {
		img.setValues(p.Functions)
	}
	if !sameFunctions(old, p, sameCounts) {
		img.storeAll(p)
		if now := img.reread(); now == nil || !sameFunctions(now, p, sameCounts) {
			return nil // functions that shared their counters now differ
		}
	}
	img.setHeader()
	return &img
}

// convert encodes the records of old in img's version.
func (img *image) convert(old *image) {
	img.lastKind = uint64(img.valueKinds() - 1)
	for s := range numSections {
		if !img.has(s) {
			img.parts[s] = part{}
			img.delta[s] = 0
		}
	}
	img.setRecords(old.records())
}

// reread decodes an image again, to see what it held before any change. It
// returns nil if that fails, as it can once tidying has shrunk the image.
func (img image) reread() *Profile {
	img.faults = nil
	p, _ := NewDecoder(&ReadOptions{MaxDecompressedSize: math.MaxInt64}).decode(&img, 0)
	return p
}

func sameFunctions(p, q *Profile, same func(a, b Function) bool) bool {
	if p.Uncorrelated != nil && q.Uncorrelated != nil {
		return same(*p.Uncorrelated, *q.Uncorrelated)
	}
	return p.Uncorrelated == q.Uncorrelated && slices.EqualFunc(p.Functions, q.Functions, same)
}

// sameShape reports whether one record describes both functions.
func sameShape(a, b Function) bool {
	for kind, sites := range a.Sites.byKind() {
		if len(sites) != len(b.Sites.Of(ValueKind(kind))) {
			return false
		}
	}
	return a.Name == b.Name && a.Hash == b.Hash && a.Address == b.Address && a.WaveSize == b.WaveSize &&
		len(a.Counters) == len(b.Counters) &&
		len(a.UniformCounters) == len(b.UniformCounters) &&
		len(a.Bitmap) == len(b.Bitmap)
}

func sameValues(a, b Function) bool {
	for kind, sites := range a.Sites.byKind() {
		if !slices.EqualFunc(sites, b.Sites.Of(ValueKind(kind)), slices.Equal) {
			return false
		}
	}
	return true
}
