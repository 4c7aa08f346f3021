package profraw

import (
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// manyZeros is a longer run than a wrong guess at some padding can leave over.
const manyZeros = 4 << 10

// A paddingRule is how a writer pads a section.
type paddingRule int

const (
	asDeclared paddingRule = iota // as the header states, or the section's size implies
	never
	toOffset // until the offset in the profile is a multiple of 8
)

// A writerStyle is a guess at how a file was padded.
type writerStyle struct {
	bitmap paddingRule
	names  paddingRule // and the vtable sections after them
}

// writerStyles are tried in order, until one makes sense of the whole profile.
// The first is right for any file that LLVM reads.
var writerStyles = [...]writerStyle{
	{asDeclared, asDeclared}, {asDeclared, never}, {asDeclared, toOffset},
	{toOffset, asDeclared}, {toOffset, never},
	{never, asDeclared}, {never, never}, {never, toOffset},
}

// split cuts the profile that begins at the origin of file into sections. With
// an error, the image has those that were found before it.
func split(file *cursor.Input, style writerStyle) (*image, *cursor.Error) {
	c := new(wire.FileCursor(file))
	img, h := splitHeader(c)
	img.start = file.Origin()
	if c.OK() && img.start%8 != 0 && img.version >= relativeVersion {
		img.faultf(MissingPadding, 0, "a profile begins at an offset that is not a multiple of 8")
	}
	// Even an empty profile states its kinds of values.
	if *h == (header{}) && cursor.LeadingZeros(c.Peek(manyZeros)) == manyZeros {
		c.Fail(cursor.Errorf(2*magicSize, ErrMalformed, "a long run of zeros stands in place of the header"))
	}
	for s := BinaryIDsSection; s < ValuesSection && c.OK(); s++ {
		if !img.has(s) {
			continue
		}
		if !file.Ended() && h.count[s] > 0 {
			img.preview(c, h, s)
		}
		p := &img.parts[s]
		p.offset = c.Offset()
		p.data = c.Array(h.count[s], uint64(img.unit(s)), s.String())
		switch {
		case s == BinaryIDsSection: // its size includes its padding
		case s == BitmapSection:
			img.splitPadding(c, s, h.padding[s], style.bitmap)
		case statesPadding(s):
			img.splitPadding(c, s, h.padding[s], asDeclared)
		default:
			img.splitPadding(c, s, uint64(wire.Padding(len(p.data))), style.names)
		}
	}
	if c.OK() {
		img.splitValues(c)
	}
	return img, c.Err()
}

// preview looks at the start of a section that has yet to be read. Where zeros or
// junk follow a header, that spares reading all that the header announces.
func (img *image) preview(c *cursor.Cursor, h *header, s Section) {
	switch s {
	case BinaryIDsSection:
		ahead := *c
		ids := ahead.Stream(h.count[s], s.String())
		wire.ReadID[BinaryID](&ids, false)
		c.Fail(ids.Err())
	case DataSection:
		first := *img
		first.parts[s].data = c.Peek(img.recordSize())
		if first.numRecords() == 0 {
			return
		}
		var r record
		first.record(0, &r)
		room := h.count[CountersSection]
		if r.numCounters == 0 || r.counters.offset/uint64(img.counterSize())+uint64(r.numCounters) > room {
			c.Failf(ErrMalformed, "the first data record does not point to any of the %d counters", room)
		}
		// One buffer is to hold all the sections.
		if size := h.sizeFrom(s, img.format); size <= uint64(c.Len()) {
			c.Peek(int(size))
		}
	}
}

// sizeFrom returns the bytes that h announces in the sections from first on.
func (h *header) sizeFrom(first Section, f format) (size uint64) {
	for s := first; s < numSections; s++ {
		size = sat.Add(size, sat.Mul(h.count[s], uint64(f.unit(s))))
	}
	return size
}

func splitHeader(c *cursor.Cursor) (*image, *header) {
	whole := *c
	magic := c.Peek(magicSize)
	f, ok := sniff(magic)
	if !ok {
		checkNotForeign(c)
	}
	c.Bytes(magicSize, "the magic number")
	if !ok && c.OK() {
		c.Fail(cursor.Errorf(0, ErrMalformed, "expected the magic number of a raw profile, found %q", magic))
	}
	c.Order = f.order
	version, flags := splitVersionWord(c.Uint(8, "the version"))
	if err := checkVersion(int64(version)); err != nil {
		c.Fail(&cursor.Error{Offset: magicSize, Err: err})
	}
	f.version = int(version)
	f.flags = flags

	h := new(header)
	for _, field := range h.fields(f) {
		*field = c.Uint(8, "the header")
	}
	if known := uint64(f.valueKinds()); h.lastKind >= known {
		c.Failf(ErrUnsupported, "the header announces value kind %d; version %d has the kinds 0 to %d",
			h.lastKind, version, known-1)
	}
	img := &image{format: f}
	if c.OK() {
		img.delta = h.delta
		img.lastKind = h.lastKind
		img.parts[HeaderSection] = part{data: whole.Peek(c.Offset())}
	}
	return img, h
}

// checkNotForeign fails if c is at a well-known file of another kind.
func checkNotForeign(c *cursor.Cursor) {
	kind := filetype.Identify(c.Peek(filetype.TextHeadSize))
	// A raw profile gets here with a magic number that is cut, or damaged near its end.
	if kind != filetype.Unknown && kind != filetype.RawProfile {
		c.Failf(ErrUnsupported, "only a raw profile will do, and this is %s", kind.Describe())
	}
}

// splitPadding reads the padding after s, as a writer with the given rule would
// have left it. It adds a fault if that is not the declared or the right amount.
func (img *image) splitPadding(c *cursor.Cursor, s Section, declared uint64, rule paddingRule) {
	p := &img.parts[s]
	at := c.Offset()
	size := declared
	// Where it is up to the writer, an empty section is not written, and so not padded.
	unwritten := len(p.data) == 0 && s != BitmapSection
	switch {
	case rule == never, rule == toOffset && unwritten:
		size = 0
	case rule == toOffset:
		size = uint64(wire.Padding(at))
	}
	p.padding = c.Bytes(size, "padding after the "+s.String())
	want := wire.Padding(len(p.data))
	switch {
	case !c.OK():
	case size != declared && statesPadding(s):
		img.faultf(MisstatedPadding, at,
			"the header states %d bytes of padding after the %v, but there are %d", declared, s, size)
	case size != declared:
		img.faultf(MissingPadding, at,
			"the %d bytes of %v imply %d bytes of padding, which the file lacks", len(p.data), s, declared)
	case len(p.padding)%8 != want:
		img.faultf(UnalignedSection, at,
			"the %d bytes of %v need %d bytes of padding, but the header states %d", len(p.data), s, want, size)
	}
}

// splitValues finds the value data, whose size no field gives, and sees that the
// profile ends there.
func (img *image) splitValues(c *cursor.Cursor) {
	blocks := img.numRecordsWithSites()
	if _, ended := trailer(c); ended && blocks > 0 {
		img.faultf(MissingValueData, c.Offset(),
			"value sites are declared by %d of the functions, but there is no value data", blocks)
		blocks = 0
	}
	whole := *c
	start := c.Offset()
	for ; blocks > 0 && c.OK(); blocks-- {
		img.checkBlockSize(c)
		wire.ValueBlock(c)
	}
	if !c.OK() {
		return
	}
	img.parts[ValuesSection] = part{offset: start, data: whole.Peek(c.Offset() - start)}
	if zeros, ended := trailer(c); !ended {
		img.zeros = int64(zeros)
		c.Bytes(uint64(zeros), "padding")
		expectProfile(c)
	}
}

// checkBlockSize fails if the block of value data at c is large, and larger than
// any function's sites can fill. No header bounds how much of junk it would take in.
func (img *image) checkBlockSize(c *cursor.Cursor) {
	const large = 1 << 20
	word := c.Peek(4)
	if len(word) < 4 {
		return
	}
	size := uint64(img.order.Uint32(word))
	if size < large || size > uint64(c.Len()) {
		return
	}
	var r record
	for i := range img.numRecords() {
		img.record(i, &r)
		if size <= wire.MaxBlockSize(r.totalSites()) {
			return
		}
	}
	c.Failf(ErrMalformed, "a function's value data has %d bytes, more than its sites can fill", size)
}

// trailer counts the zeros at c, and reports whether they lead to the end of the
// file or to another profile. A run of manyZeros ends the profile whatever
// follows, and is not counted to its end.
func trailer(c *cursor.Cursor) (zeros int, ended bool) {
	zeros = cursor.LeadingZeros(c.Peek(manyZeros))
	rest := c.Peek(zeros + magicSize)[zeros:]
	_, another := sniff(rest)
	return zeros, another || len(rest) == 0 || zeros == manyZeros
}

// expectProfile fails unless c is at the end of the file or at another profile.
func expectProfile(c *cursor.Cursor) {
	if _, another := sniff(c.Peek(magicSize)); !another && c.Len() > 0 {
		at := c.Offset()
		c.Bytes(magicSize, "the magic number of another profile")
		c.Fail(cursor.Errorf(at, ErrMalformed, "expected the end of the file or another profile"))
	}
}

// leave moves the origin of file past the profile and the zeros that follow it.
func (img *image) leave(file *cursor.Input) *FormatError {
	file.Advance(img.size())
	img.zeros = file.SkipZeros()
	c := wire.FileCursor(file)
	expectProfile(&c)
	if err := c.Err(); err != nil {
		return &FormatError{Offset: file.Origin(), Err: err.Err}
	}
	return nil
}
