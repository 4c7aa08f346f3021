package profraw

import (
	"bytes"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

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

// split cuts the profile that begins at start of file into sections. With an
// error, the image has those that were found before it.
func split(file []byte, start int, style writerStyle) (*image, *cursor.Error) {
	c := new(wire.FileCursor(file, start))
	img, h := splitHeader(c)
	if c.OK() && start%8 != 0 && img.version >= relativeVersion {
		img.faultf(MissingPadding, start, "a profile begins at an offset that is not a multiple of 8")
	}
	for s := BinaryIDsSection; s < ValuesSection && c.OK(); s++ {
		if !img.has(s) {
			continue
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

func splitHeader(c *cursor.Cursor) (*image, *header) {
	all := c.Rest()
	start := c.Offset()
	f, ok := sniff(all)
	if !ok {
		checkNotForeign(c)
	}
	c.Bytes(magicSize, "the magic number")
	if !ok && c.OK() {
		c.Fail(cursor.Errorf(start, ErrMalformed,
			"expected the magic number of a raw profile, found %q", all[:magicSize]))
	}
	c.Order = f.order
	version, flags := splitVersionWord(c.Uint(8, "the version"))
	if err := checkVersion(int64(version)); err != nil {
		c.Fail(&cursor.Error{Offset: start + magicSize, Err: err})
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
		img.parts[HeaderSection] = part{offset: start, data: all[:c.Offset()-start]}
	}
	return img, h
}

// checkNotForeign fails if c is at a well-known file of another kind.
func checkNotForeign(c *cursor.Cursor) {
	kind := filetype.Identify(c.Rest())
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
		size = uint64(wire.Padding(at - img.parts[HeaderSection].offset))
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

// splitValues finds the value data, whose size no field gives, and the zeros
// between it and the next profile.
func (img *image) splitValues(c *cursor.Cursor) {
	blocks := img.numRecordsWithSites()
	if _, ended := trailer(c.Rest()); ended && blocks > 0 {
		img.faultf(MissingValueData, c.Offset(),
			"value sites are declared by %d of the functions, but there is no value data", blocks)
		blocks = 0
	}
	all := c.Rest()
	start := c.Offset()
	for ; blocks > 0 && c.OK(); blocks-- {
		wire.ValueBlock(c)
	}
	if !c.OK() {
		return
	}
	zeros, ended := trailer(c.Rest())
	img.parts[ValuesSection] = part{offset: start, data: all[:c.Offset()-start], padding: c.Rest()[:zeros]}
	c.Bytes(uint64(zeros), "padding")
	if !ended {
		at := c.Offset()
		c.Bytes(magicSize, "the magic number of another profile")
		c.Fail(cursor.Errorf(at, ErrMalformed, "expected the end of the file or another profile"))
	}
}

// trailer counts the zeros that begin b, and reports whether they lead to the
// end of the file or to another profile.
func trailer(b []byte) (zeros int, ended bool) {
	rest := bytes.TrimLeft(b, "\x00")
	_, another := sniff(rest)
	return len(b) - len(rest), another || len(rest) == 0
}
