package sampleprof

import (
	"bytes"
	"io"
	"math"

	"github.com/klauspost/compress/zlib"
)

// sections reads the rest of an extbinary file, in the order of its table.
// Compressed sections may expand to limit bytes in all.
func (d *decoder) sections(limit uint64) {
	file, room := d.data, limit
	for _, s := range d.sectionTable() {
		if d.err != nil {
			return
		}
		d.cursor = cursor{data: file[s.offset:][:s.size], part: s.kind.String(), offset: int64(s.offset)}
		if s.flags&flagCompressed != 0 {
			size := d.number()
			if size > room {
				d.fail(errorf(ErrLimit, "sections expand to more than %d bytes; raise MaxDecompressedSize if that is right", limit))
				return
			}
			room -= size
			d.inflate(size)
		}
		d.section(s)
		if d.left() > 0 {
			d.fail(errorf(ErrMalformed, "%s has %d bytes after its last record", d.part, d.left()))
		}
	}
	d.profile.remove(&d.profile.roots, func(*Function) bool { return false }) // frees unused contexts
}

// sectionTable returns the sections that are not empty. All lie within the file.
func (d *decoder) sectionTable() (table []sectionHeader) {
	fileSize, used := uint64(len(d.data)), uint64(0)
	d.each(d.backed(d.word(), sectionHeaderSize), func() {
		s := sectionHeader{sectionKind(d.word()), sectionFlags(d.word()), d.word(), d.word()}
		used += s.size
		switch {
		case s.size == 0:
			if s.kind == sectionMetadata { // has no record if there is no function
				d.metadataFlags(s.flags)
			}
		case s.offset > fileSize || s.size > fileSize-s.offset:
			d.fail(errorf(ErrTruncated, "%v takes %d bytes from offset %d, but the file has only %d", s.kind, s.size, s.offset, fileSize))
		case used > fileSize:
			d.fail(errorf(ErrMalformed, "sections overlap"))
		default:
			table = append(table, s)
		}
	})
	if len(table) == 0 {
		d.fail(errorf(ErrMalformed, "the file has no sections"))
	}
	return table
}

// inflate moves the cursor to the size bytes that the rest of its section
// expands to. Memory grows only as they really arrive.
func (d *decoder) inflate(size uint64) {
	packed := d.take(d.number())
	if d.err != nil {
		return
	}
	var plain []byte
	r, err := zlib.NewReader(bytes.NewReader(packed))
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(r, int64(min(size+1, math.MaxInt64))))
	}
	d.pos = 0
	switch {
	case err != nil:
		d.fail(errorf(ErrMalformed, "decompressing %s: %v", d.part, err))
	case uint64(len(plain)) != size:
		d.fail(errorf(ErrMalformed, "%s does not expand to the %d bytes that it announces", d.part, size))
	default:
		d.data, d.inflated = plain, true
	}
}

func (d *decoder) section(s sectionHeader) {
	switch s.kind {
	case sectionSummary:
		d.summarySection(s.flags)
	case sectionNames:
		d.nameSection(s.flags)
	case sectionContexts:
		d.contextSection()
	case sectionFunctions:
		d.functions()
	case sectionSymbols:
		for d.left() > 0 {
			d.profile.AddSymbols(d.terminated())
		}
	case sectionMetadata:
		d.metadataSection(s.flags)
	default: // the offset table serves readers of single functions; others are from the future
		d.pos = len(d.data)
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
		d.fail(errorf(ErrUnsupported, "the file has tables of both plain and MD5 names"))
	}
	switch {
	case flags&namesFixedLength != 0:
		d.nameTable(8, func() string { return formatGUID(d.word()) })
	case hashed:
		d.nameTable(1, func() string { return formatGUID(d.number()) })
	default:
		d.plainNames()
	}
	if d.profile.Flags &^= MD5Names; hashed {
		d.profile.Flags |= MD5Names
	}
}

func (d *decoder) contextSection() {
	d.contexts = nil
	d.each(d.count(4), func() {
		frames := d.count(3)
		if frames == 0 {
			d.fail(errorf(ErrMalformed, "a context has no frames"))
		}
		if !d.within(frames) {
			return
		}
		var n *node
		var loc Location
		d.each(frames, func() {
			n = d.profile.callee(n, site{loc, d.name()})
			loc = d.location()
		})
		d.contexts = append(d.contexts, n)
	})
}

func (d *decoder) metadataFlags(flags sectionFlags) {
	if flags&metadataChecksums != 0 {
		d.profile.Flags |= ProbeBased
	}
}

func (d *decoder) metadataSection(flags sectionFlags) {
	d.metadataFlags(flags)
	for d.left() > 0 {
		if n := d.reference(); d.err == nil {
			d.metadata(n.fn, flags, 1)
		}
	}
}

// metadata reads the checksum and attributes of f and its inlinees. Those of a
// function without samples, for which f is nil, are skipped.
func (d *decoder) metadata(f *Function, flags sectionFlags, depth int) {
	if !d.within(depth) {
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
	if d.profile.Flags&ContextSensitive == 0 {
		d.each(d.count(4), func() { d.metadata(f.Inlinee(d.location(), d.name()), flags, depth+1) })
	}
}
