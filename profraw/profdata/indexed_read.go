package profdata

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// An indexedReader builds a profile from the parts of an indexed file.
type indexedReader struct {
	p      *Profile
	names  map[uint64]string // of the functions, by hash
	blocks wire.NameReader
	values wire.ValueReader[profraw.Site, profraw.Value]
}

func readIndexed(in *cursor.Input, maxDecompressedSize int64) (*Profile, error) {
	r := &indexedReader{p: &Profile{Format: Indexed}, names: map[uint64]string{}}
	r.blocks.Limit = maxDecompressedSize
	c := new(wire.FileCursor(in))
	offsets := r.header(c)
	// section runs read on the part of the file that begins at an offset.
	section := func(offset uint64, read func(*cursor.Cursor)) {
		if c.OK() && offset != 0 {
			part := wire.FileCursor(in)
			part.Bytes(offset, "content before a section that the header points to")
			read(&part)
			c.Fail(part.Err())
		}
	}
	numNames := r.functions(c, offsets.table)
	section(offsets.table, func(c *cursor.Cursor) {
		buckets := c.Uint(8, "the number of buckets")
		if listed := c.Uint(8, "the number of names"); listed != numNames {
			c.Failf(ErrMalformed, "the hash table announces %d names, but its buckets have %d", listed, numNames)
		}
		c.Array(buckets, 8, "buckets") // only to see that they are there
	})
	r.p.Compilers = r.p.compilersBetween(r.p.Version, r.p.Version)
	r.p.nameTargets(profraw.CallValues, r.names)
	section(offsets.binaryIDs, r.binaryIDs)
	section(offsets.vtableNames, r.vtableNames)
	if r.p.Flags&profraw.Temporal != 0 {
		section(offsets.traces, r.traces)
	}
	use := func(v *profraw.Value) { r.blocks.Used += int64(len(v.Name)) }
	r.p.eachValue(profraw.CallValues, use)
	r.p.eachValue(profraw.VTableValues, use)
	c.Fail(r.blocks.CheckUsed(c.Offset()))
	if err := in.Finish(); err != nil {
		return nil, err
	}
	if err := c.Err(); err != nil {
		return nil, &FormatError{Offset: int64(err.Offset), Err: err.Err}
	}
	return r.p, nil
}

// header reads up to the first bucket.
func (r *indexedReader) header(c *cursor.Cursor) (offsets indexedOffsets) {
	c.Bytes(8, "the magic number")
	word := c.Uint(8, "the version")
	version := uint32(word)
	if version < oldestReadVersion || version > MaxVersion {
		c.Fail(cursor.Errorf(versionOffset, ErrUnsupported,
			"indexed version %d; versions %d to %d are supported", version, oldestReadVersion, MaxVersion))
	}
	r.p.Version = int(version)
	r.p.Flags = profraw.Flags(word &^ math.MaxUint32)
	if err := r.p.Flags.Check(); err != nil {
		c.Fail(&cursor.Error{Offset: versionOffset, Err: err})
	}
	if r.p.Flags&profraw.MemProf != 0 {
		c.Fail(&cursor.Error{Offset: versionOffset, Err: errMemProf})
	}
	c.Bytes(8, "the header")
	hashType := c.Uint(8, "the header")
	if hashType != 0 {
		c.Failf(ErrUnsupported, "names are hashed by method %d, expected 0 (MD5)", hashType)
	}
	for _, field := range offsets.fields(r.p.Version) {
		*field = c.Uint(8, "the header")
	}
	if r.p.Version >= summaryVersion {
		for range summaryKinds(r.p.Flags) {
			skipSummary(c, offsets.table)
		}
	}
	if offsets.table < uint64(c.Offset()) {
		c.Failf(ErrMalformed, "the hash table is at offset %d, inside the header", offsets.table)
	}
	return offsets
}

// functions reads the buckets, which lie between c and the hash table. It returns
// the number of names.
func (r *indexedReader) functions(c *cursor.Cursor, table uint64) (numNames uint64) {
	all := c.Stream(table-uint64(c.Offset()), "the functions")
	for all.Len() >= 8 { // less is padding
		n := all.Uint(2, "a bucket's length")
		if n == 0 {
			all.Failf(ErrMalformed, "a bucket has no names")
		}
		for ; n > 0 && all.OK(); n-- {
			r.entry(&all)
			numNames++
		}
	}
	c.Fail(all.Err())
	return numNames
}

// skipSummary passes over a summary, which can be computed again.
func skipSummary(c *cursor.Cursor, table uint64) {
	fields := c.Uint(8, "the summary")
	cutoffs := c.Uint(8, "the summary")
	size := sat.Add(sat.Mul(fields, 8), sat.Mul(cutoffs, cutoffSize))
	if size > table && size <= uint64(c.Len()) { // so that junk is not read as far as it says
		c.Failf(ErrMalformed, "a summary of %d bytes overlaps the hash table at offset %d", size, table)
	}
	c.Array(fields, 8, "the summary")
	c.Array(cutoffs, cutoffSize, "the summary")
}

// entry reads all the functions of one name.
func (r *indexedReader) entry(c *cursor.Cursor) {
	hash := c.Uint(8, "a name's hash")
	nameSize := c.Uint(8, "a name's length")
	size := c.Uint(8, "an entry's size")
	name := string(c.Bytes(nameSize, "a name"))
	if name == "" || hash != symname.GUID(name) {
		c.Failf(ErrMalformed, "the name %.100q does not match its hash %#x", name, hash)
	}
	r.names[hash] = name
	entry := c.Sub(size, "a name's entry")
	for {
		r.p.Functions = append(r.p.Functions, r.function(&entry, name))
		r.blocks.Used += int64(len(name))
		if entry.Len() == 0 {
			break
		}
	}
	c.Fail(entry.Err())
}

func (r *indexedReader) function(c *cursor.Cursor, name string) Function {
	fn := Function{Name: name, Hash: c.Uint(8, "a function's hash")}
	numCounters := uint64(c.Len()+7) / 8
	if r.p.Version >= numCountersVersion {
		numCounters = c.Uint(8, "the number of counters")
	}
	counters := c.Array(numCounters, 8, "counters")
	if len(counters) == 0 {
		c.Failf(ErrMalformed, "function %q has no counters", name)
	}
	fn.Counters = make([]uint64, len(counters)/8)
	c.Order.Uint64s(fn.Counters, counters)
	switch {
	case r.p.Version >= packedVersion:
		fn.Bitmap = append(fn.Bitmap, c.Bytes(c.Uint(8, "the bitmap's size"), "the bitmap")...)
		wire.SkipPadding(c, len(fn.Bitmap))
		uniformitySize := c.Uint(8, "the size of the uniformity bits")
		if uniformitySize != 0 {
			c.Fail(&cursor.Error{Offset: c.Offset(), Err: errUniformity})
		}
	case r.p.Version >= bitmapVersion:
		words := c.Array(c.Uint(8, "the bitmap's size"), 8, "the bitmap")
		for word := range slices.Chunk(words, 8) {
			fn.Bitmap = append(fn.Bitmap, word[0])
		}
	}
	if r.p.Version >= valuesVersion {
		fn.setKinds(r.values.Read(c))
	}
	return fn
}

func (r *indexedReader) binaryIDs(c *cursor.Cursor) {
	ids := c.Sub(c.Uint(8, "the size of the binary ids"), "the binary ids")
	r.p.BinaryIDs = wire.ReadIDs[profraw.BinaryID](&ids, true)
	c.Fail(ids.Err())
}

func (r *indexedReader) vtableNames(c *cursor.Cursor) {
	blocks := c.Sub(c.Uint(8, "the size of the vtable names"), "the vtable names")
	wire.SkipPadding(c, blocks.Len())
	names := map[uint64]string{}
	r.p.eachValue(profraw.VTableValues, func(v *profraw.Value) { names[v.Value] = "" })
	r.blocks.Read(&blocks, names)
	r.p.nameTargets(profraw.VTableValues, names)
	c.Fail(blocks.Err())
}

func (r *indexedReader) traces(c *cursor.Cursor) {
	n := c.Uint(8, "the number of traces")
	r.p.TracesSeen = c.Uint(8, "the number of traces seen")
	for ; n > 0 && c.OK(); n-- {
		t := Trace{Weight: c.Uint(8, "a trace's weight")}
		hashes := c.Array(c.Uint(8, "a trace's length"), 8, "a trace")
		for hash := range slices.Chunk(hashes, 8) {
			if name, ok := r.names[c.Order.Uint64(hash)]; ok { // or the function was filtered out
				t.Functions = append(t.Functions, name)
				r.blocks.Used += int64(len(name))
			}
		}
		r.p.Traces = append(r.p.Traces, t)
	}
}
