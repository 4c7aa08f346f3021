package profraw

import (
	"bytes"

	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// A habit is how a writer pads a section.
type habit int

const (
	asDeclared habit = iota // as the header states, or the section's size implies
	never
	toOffset // until the offset in the profile is a multiple of 8
)

// A writerStyle is a guess at how a file was padded.
type writerStyle struct {
	bitmap habit
	names  habit // and the vtable sections after them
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
func split(file []byte, start int, style writerStyle) (*image, *wire.Error) {
	c := &wire.Cursor{Rest: file[start:], Offset: start}
	img, h := splitHeader(c)
	if c.Err == nil && start%8 != 0 && img.version >= relativeVersion {
		img.faultf(MissingPadding, start, "a profile begins at an offset that is not a multiple of 8")
	}
	for s := BinaryIDsSection; s < ValuesSection && c.Err == nil; s++ {
		if !img.has(s) {
			continue
		}
		p := &img.parts[s]
		p.offset = c.Offset
		p.data = c.Array(h.count[s], uint64(img.unit(s)), s.String())
		switch {
		case s == BinaryIDsSection:
		case s == BitmapSection:
			img.splitPadding(c, s, h.padding[s], style.bitmap)
		case statesPadding(s):
			img.splitPadding(c, s, h.padding[s], asDeclared)
		default:
			img.splitPadding(c, s, uint64(wire.Padding(len(p.data))), style.names)
		}
	}
	if c.Err == nil {
		img.splitValues(c)
	}
	return img, c.Err
}

func splitHeader(c *wire.Cursor) (*image, *header) {
	all, start := c.Rest, c.Offset
	f, ok := sniff(all)
	img, h := &image{format: f}, &header{}
	if c.Bytes(8, "the magic number"); !ok {
		c.Fail(wire.Errorf(start, ErrMalformed, "expected the magic number of a raw profile, found %q%s", all[:min(8, len(all))], hintFor(all)))
	}
	c.Order = f.order
	word := c.Uint(8, "the version")
	if err := checkVersion(int64(uint32(word))); err != nil {
		c.Fail(&wire.Error{Offset: start + 8, Err: err})
	}
	img.version, img.flags = int(uint32(word)), Flags(word>>32<<32)
	for _, field := range h.fields(img.format) {
		*field = c.Uint(8, "the header")
	}
	if c.Err == nil {
		img.delta, img.lastKind = h.delta, h.lastKind
		img.parts[HeaderSection] = part{offset: start, data: all[:c.Offset-start]}
	}
	return img, h
}

func hintFor(b []byte) string {
	if bytes.HasPrefix(b, []byte("\xfflprofi\x81")) {
		return " (this is an indexed profile, which is already merged)"
	}
	return ""
}

func (img *image) splitPadding(c *wire.Cursor, s Section, declared uint64, h habit) {
	p, at, size := &img.parts[s], c.Offset, declared
	switch {
	case h == never || h == toOffset && len(p.data) == 0 && s != BitmapSection:
		size = 0
	case h == toOffset:
		size = uint64(wire.Padding(at - img.parts[HeaderSection].offset))
	}
	p.padding = c.Bytes(size, "padding after the "+s.String())
	want := wire.Padding(len(p.data))
	switch {
	case c.Err != nil:
	case size != declared && statesPadding(s):
		img.faultf(MisstatedPadding, at, "the header states %d bytes of padding after the %v, but there are %d", declared, s, size)
	case size != declared:
		img.faultf(MissingPadding, at, "the %d bytes of %v imply %d bytes of padding, which the file lacks", len(p.data), s, declared)
	case len(p.padding)%8 != want:
		img.faultf(UnalignedSection, at, "the %d bytes of %v need %d bytes of padding, but the header states %d", len(p.data), s, want, size)
	}
}

// splitValues finds the value data, whose size no field gives, and the zeros
// between it and the next profile.
func (img *image) splitValues(c *wire.Cursor) {
	blocks := img.numRecordsWithSites()
	if _, ended := trailer(c.Rest); ended && blocks > 0 {
		img.faultf(MissingValueData, c.Offset, "value sites are declared by %d of the functions, but there is no value data", blocks)
		blocks = 0
	}
	all, start := c.Rest, c.Offset
	for ; blocks > 0 && c.Err == nil; blocks-- {
		wire.ValueBlock(c)
	}
	if c.Err != nil {
		return
	}
	zeros, ended := trailer(c.Rest)
	img.parts[ValuesSection] = part{offset: start, data: all[:c.Offset-start], padding: c.Rest[:zeros]}
	c.Bytes(uint64(zeros), "padding")
	if !ended {
		c.Bytes(8, "the magic number of another profile")
		c.Fail(wire.Errorf(c.Offset-8, ErrMalformed, "expected the end of the file or another profile"))
	}
}

// trailer counts the zeros that begin b, and reports whether they lead to the
// end of the file or to another profile.
func trailer(b []byte) (zeros int, ended bool) {
	rest := bytes.TrimLeft(b, "\x00")
	_, another := sniff(rest)
	return len(b) - len(rest), another || len(rest) == 0
}
