package profdata

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/cursor"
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

func readIndexed(data []byte, maxDecompressedSize int64) (*Profile, error) {
	r := &indexedReader{p: &Profile{Format: Indexed}, names: map[uint64]string{}}
	r.blocks.Limit = maxDecompressedSize
	c := new(wire.FileCursor(data, 0))
	offsets := r.header(c)
	// section runs read on the part of the file that begins at an offset.
	section := func(offset uint64, read func(*cursor.Cursor)) {
		if c.OK() && offset != 0 {
			part := wire.FileCursor(data, 0)
			part.Bytes(offset, "content before a section that the header points to")
			read(&part)
			c.Fail(part.Err())
		}
	}
	var numNames uint64
	section(offsets.table, func(c *cursor.Cursor) {
		buckets := c.Uint(8, "the number of buckets")
		numNames = c.Uint(8, "the number of names")
		c.Array(buckets, 8, "buckets") // only to see that they are there
	})
	r.buckets(c, numNames, offsets.table)
	r.p.Origin = r.p.originBetween(r.p.Version, r.p.Version)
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
	for range summaryKinds(r.p.Flags) {
		fields := c.Uint(8, "the summary")
		cutoffs := c.Uint(8, "the summary")
		c.Array(fields, 8, "the summary")
		c.Array(cutoffs, cutoffSize, "the summary")
	}
	if offsets.table < uint64(c.Offset()) {
		c.Failf(ErrMalformed, "the hash table is at offset %d, inside the header", offsets.table)
	}
	return offsets
}

// buckets reads the functions, which lie between c and the table of buckets.
func (r *indexedReader) buckets(c *cursor.Cursor, numNames, table uint64) {
	all := c.Sub(table-uint64(c.Offset()), "the functions")
	for numNames > 0 && all.OK() {
		n := all.Uint(2, "a bucket's length")
		if n == 0 || n > numNames {
			all.Failf(ErrMalformed, "a bucket has %d names, expected 1 to %d", n, numNames)
		}
		for ; n > 0 && all.OK(); n-- {
			r.entry(&all)
			numNames--
		}
	}
	if all.Len() >= 8 { // less is padding
		all.Failf(ErrMalformed, "%d bytes of functions are not in the hash table", all.Len())
	}
	c.Fail(all.Err())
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
	counters := c.Array(c.Uint(8, "the number of counters"), 8, "counters")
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
	fn.setKinds(r.values.Read(c))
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
