package sampleprof

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/bits"

	"github.com/klauspost/compress/zlib"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/sat"
)

// sections reads the rest of an extbinary file, in the order of its table.
func (d *decoder) sections(opts *ReadOptions) {
	file := d.file.Cursor("the file", sentinels)
	table := d.sectionTable(&file)
	var end, expanded uint64
	for _, s := range table {
		end = max(end, s.offset+s.size)
	}
	for _, s := range table {
		if !d.OK() {
			return
		}
		if s.offset+s.size > uint64(file.Len()) { // as a stream shows only at its end
			break
		}
		d.Cursor = file.Part(int(s.offset), int(s.size), s.kind.String())
		if !s.kind.isKnown() {
			d.profile.skipped.add(uint64(s.kind))
			continue
		}
		if s.flags&flagCompressed == 0 {
			d.section(s)
			continue
		}
		size := d.number()
		expanded = sat.Add(expanded, size)
		if expanded > opts.maxDecompressedSize(d.file.Arrived()) && opts.MaxDecompressedSize <= 0 {
			file.Peek(int(end)) // the default depends on the size of the file
		}
		if maxSize := opts.maxDecompressedSize(d.file.Arrived()); expanded > maxSize {
			d.Failf(ErrLimit, "sections expand to more than %d bytes; "+
				"raise ReadOptions.MaxDecompressedSize if that is right", maxSize)
			return
		}
		d.compressedSection(s, size)
	}
	if d.OK() {
		file.Bytes(end, "sections") // to see that the skipped ones are there too
		d.Fail(file.Err())
	}
	d.profile.remove(&d.profile.roots, func(*Function) bool { return false }) // frees unused contexts
}

// sectionTable returns the sections that are not empty. All lie within the file,
// as far as its size is known.
func (d *decoder) sectionTable(file *cursor.Cursor) (table []sectionHeader) {
	var used uint64
	for range d.times(d.checkCount(d.word(), sectionHeaderSize)) {
		fileSize := uint64(file.Len())
		s := sectionHeader{kind: sectionKind(d.word()), flags: sectionFlags(d.word()), offset: d.word(), size: d.word()}
		d.checkSupported(s)
		used += s.size
		switch {
		case s.size == 0:
			if s.kind == sectionMetadata { // has no record if there is no function
				d.metadataFlags(s.flags)
			}
		case s.offset > fileSize || s.size > fileSize-s.offset:
			d.Failf(ErrTruncated, "%v takes %d bytes from offset %d, which is beyond the end of the file",
				s.kind, s.size, s.offset)
		case used > fileSize:
			d.Failf(ErrMalformed, "sections overlap")
		default:
			table = append(table, s)
		}
	}
	if len(table) == 0 {
		d.Failf(ErrMalformed, "the file has no sections")
	}
	return table
}

// checkSupported fails if s could be misread.
func (d *decoder) checkSupported(s sectionHeader) {
	if unknown := s.unknownFlags(); unknown != 0 {
		d.Failf(ErrUnsupported, "%v has the unknown flag %#x (bit %d)",
			s.kind, uint64(unknown), bits.TrailingZeros64(uint64(unknown)))
	}
	if s.kind == sectionCompositeFunctions && d.version < compositeVersion {
		d.Failf(ErrUnsupported, "version %d has no sections of type %d, which came with version %d",
			d.version, uint64(s.kind), compositeVersion)
	}
}

// compressedSection reads the rest of a section, which expands to size bytes.
func (d *decoder) compressedSection(s sectionHeader, size uint64) {
	packed := d.Bytes(d.number(), "compressed data")
	if !d.OK() {
		return
	}
	plain, err := inflate(packed, size+1) // one more shows that there is too much
	if err != nil {
		d.Fail(cursor.Errorf(int(s.offset), ErrMalformed, "decompressing %v: %v", s.kind, err))
		return
	}
	if uint64(len(plain)) != size {
		d.Fail(cursor.Errorf(int(s.offset), ErrMalformed,
			"%v does not expand to the %d bytes that it announces", s.kind, size))
		return
	}

	d.Cursor = cursor.New(plain, 0, s.kind.String(), sentinels)
	d.section(s)

	// A position in the expanded data is none in the file, so errors get the section's.
	inner := d.Err()
	d.Cursor = cursor.New(nil, int(s.offset), s.kind.String(), sentinels)
	if inner != nil {
		err := fmt.Errorf("%w (at byte %d of %v, decompressed)", inner.Err, inner.Offset, s.kind)
		d.Fail(&cursor.Error{Offset: d.Offset(), Err: err})
	}
}

// inflate returns at most maxSize bytes of a zlib stream. Memory grows only as
// they really arrive.
func inflate(packed []byte, maxSize uint64) ([]byte, error) {
	r, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(r, int64(min(maxSize, math.MaxInt64))))
}

// section reads all that the cursor holds, as the content of s.
func (d *decoder) section(s sectionHeader) {
	switch s.kind {
	case sectionSummary:
		d.summarySection(s.flags)
	case sectionNames:
		d.nameSection(s.flags)
	case sectionContexts:
		d.contextSection()
	case sectionFunctions, sectionCompositeFunctions:
		d.composite = s.kind == sectionCompositeFunctions
		d.functions()
	case sectionSymbols:
		d.symbolSection(s.flags)
	case sectionMetadata:
		d.metadataSection(s.flags)
	case sectionOffsets, sectionCompositeOffsets:
		// Only a reader of single functions needs the offset table.
		d.Bytes(uint64(d.Len()), "the section")
	}
	if d.Len() > 0 {
		d.Failf(ErrMalformed, "%v has %d bytes after its last record", s.kind, d.Len())
	}
}

func (d *decoder) summarySection(flags sectionFlags) {
	d.summary()
	d.vtables = flags&summaryVTables != 0
	for _, pair := range summaryFlags {
		if flags&pair.section != 0 {
			d.profile.Flags |= pair.profile
		}
	}
}

func (d *decoder) nameSection(flags sectionFlags) {
	hashed := flags&(namesMD5|namesFixedLength) != 0
	if len(d.allNames) > 0 && hashed != (d.profile.Flags&MD5Names != 0) {
		d.Failf(ErrUnsupported, "the file has tables of both plain and MD5 names")
	}
	switch {
	case flags&namesIndexed != 0:
		d.indexedNames(flags)
	case flags&namesFixedLength != 0:
		d.nameTable(d.count(wordSize), d.hashedName)
	case hashed:
		d.nameTable(d.count(1), func() string { return formatGUID(d.number()) })
	default:
		d.plainNames()
	}
	d.profile.Flags &^= MD5Names
	if hashed {
		d.profile.Flags |= MD5Names
	}
}

func (d *decoder) hashedName() string { return formatGUID(d.word()) }

// indexedNames reads a name table of three search trees: the sizes of all, and
// then their hashes. A name's index runs through them as through one table.
func (d *decoder) indexedNames(flags sectionFlags) {
	const trees = 3 // functions with inlinees, those without, and other names
	if flags&namesFixedLength == 0 {
		d.Failf(ErrUnsupported, "%v has the flag %#x for search trees, but not %#x for hashes of 8 bytes",
			sectionNames, uint64(namesIndexed), uint64(namesFixedLength))
	}
	var n uint64
	for range trees {
		n = sat.Add(n, d.number())
	}
	d.nameTable(d.checkCount(n, wordSize), d.hashedName)
}

func (d *decoder) symbolSection(flags sectionFlags) {
	for range d.untilEnd() {
		if flags&symbolsMD5 != 0 {
			d.profile.AddSymbolHashes(d.word())
		} else {
			d.profile.AddSymbols(d.CString("a symbol"))
		}
	}
}

func (d *decoder) contextSection() {
	d.contexts = nil
	for range d.times(d.count(minContextSize)) {
		frames := d.count(minFrameSize)
		if frames == 0 {
			d.Failf(ErrMalformed, "a context has no frames")
		}
		d.checkDepth(frames)
		var n *node
		var loc Location
		for range d.times(frames) {
			n = d.profile.callee(n, site{loc, d.name()})
			loc = d.location()
		}
		d.contexts = append(d.contexts, n)
	}
}

func (d *decoder) metadataFlags(flags sectionFlags) {
	if flags&metadataChecksums != 0 {
		d.profile.Flags |= ProbeBased
	}
}

func (d *decoder) metadataSection(flags sectionFlags) {
	d.metadataFlags(flags)
	for range d.untilEnd() {
		n := d.reference()
		if d.OK() {
			d.metadata(n.fn, flags, 1)
		}
	}
}

// metadata reads the checksum and attributes of f and its inlinees. Those of a
// function without samples, for which f is nil, are skipped.
func (d *decoder) metadata(f *Function, flags sectionFlags, depth int) {
	d.checkDepth(depth)
	if !d.OK() {
		return
	}
	if f == nil {
		f = new(Function)
	}
	if flags&metadataChecksums != 0 {
		f.Checksum = d.number()
	}
	if flags&metadataAttributes != 0 {
		f.Attributes = Attributes(d.number32())
	}
	if d.profile.Flags&ContextSensitive != 0 {
		return // the format has no inlinees in a context
	}
	for range d.times(d.count(minMetadataSize)) {
		loc := d.location()
		d.metadata(f.Inlinee(loc, d.name()), flags, depth+1)
	}
}
