package perf

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/bits"
	"slices"
)

// maxMetadataSize limits each part of a file that is read whole: the events,
// their ids, and a feature. Real ones stay under a few MiB.
const maxMetadataSize = 128 << 20

// A section is a part of a perf.data file.
type section struct{ offset, size uint64 }

func (c *cursor) section() section { return section{c.u64(), c.u64()} }

// within reports whether s lies in the first n bytes.
func (s section) within(n int64) bool {
	return s.size == 0 || s.offset <= uint64(n) && s.size <= uint64(n)-s.offset
}

// A fileHeader begins perf.data in file mode.
type fileHeader struct {
	attrSize    uint64 // of an entry in attrs: an attribute, then the section of its ids
	attrs, data section
	features    []uint64 // those that are present, rising
}

func isData(head []byte) bool {
	return bytes.HasPrefix(head, []byte(magicLittleEndian)) || bytes.HasPrefix(head, []byte(magicBigEndian))
}

// start reads the header from in. If the input can seek, file is all of it.
func (d *dataReader) start(in *input, file *io.SectionReader) error {
	if !in.need(pipeHeaderSize) {
		return headerCut(in)
	}
	d.order.big = bytes.HasPrefix(in.rest, []byte(magicBigEndian))
	s := &stream{d: d, plain: in, end: untilEOF}
	d.streams = append(d.streams, s)
	if d.order.u64(in.rest[8:]) == pipeHeaderSize {
		d.info.Format, d.ids.waiting, d.info.LateIDs = Pipe, map[string][]string{}, true
		in.take(pipeHeaderSize)
		return nil
	}

	d.info.Format = Data
	if !in.need(fileHeaderSize) {
		return headerCut(in)
	}
	h, err := d.parseHeader(in.rest)
	if err != nil {
		return err
	}
	if err := d.readAttrs(h, in, file); err != nil {
		return err
	}
	if !in.skip(h.data.offset) {
		return headerCut(in)
	}
	if h.data.size == 0 { // perf fills in the size, and adds the features, last
		d.info.Truncated = true
		return nil
	}
	s.end = int64(h.data.offset + h.data.size)
	if file != nil {
		return d.readFeatures(h, fileSections{file})
	}
	d.ids.waiting, d.info.LateIDs = map[string][]string{}, true
	d.atEnd = func() error {
		err := d.readFeatures(h, streamSections{in})
		if err == nil {
			in.skip(untilEOF) // for the checksum of compressed input
			d.info.Truncated = d.info.Truncated || in.cut
		}
		return cmp.Or(err, in.failure())
	}
	return nil
}

func headerCut(in *input) error {
	return cmp.Or(in.failure(), errorAt(in.pos+int64(len(in.rest)), ErrTruncated, "perf.data ends before its first record"))
}

func (d *dataReader) parseHeader(data []byte) (*fileHeader, error) {
	c := cursor{data: data[8:], order: d.order}
	size := c.u64()
	h := &fileHeader{attrSize: c.u64(), attrs: c.section(), data: c.section()}
	c.section() // names of tracepoints, long unused
	switch {
	case size < fileHeaderSize:
		return nil, errorAt(8, ErrMalformed, "want a header of %d or at least %d bytes, got %d", pipeHeaderSize, fileHeaderSize, size)
	case h.attrSize < minAttrSize+sectionSize || h.attrs.size < h.attrSize:
		return nil, errorAt(16, ErrMalformed, "want at least one event of %d bytes or more, got %d bytes for events of %d", minAttrSize+sectionSize, h.attrs.size, h.attrSize)
	case h.data.offset < fileHeaderSize || h.data.offset >= untilEOF || !h.data.within(untilEOF-1):
		return nil, errorAt(40, ErrMalformed, "the records cannot be %d bytes at offset %#x", h.data.size, h.data.offset)
	}
	words := [...]uint64{c.u64(), c.u64(), c.u64(), c.u64()}
	// The bitmap is of C longs, whose size is not recorded. Every perf writes
	// the host's name, which shows if they had 32 bits.
	swap := d.order.big && words[0]>>featureHostname&1 == 0 && words[0]>>(32+featureHostname)&1 != 0
	for i, word := range words {
		if swap {
			word = bits.RotateLeft64(word, 32)
		}
		for ; word != 0; word &= word - 1 {
			h.features = append(h.features, uint64(64*i+bits.TrailingZeros64(word)))
		}
	}
	if slices.Contains(h.features, featureDirFormat) && !d.threaded {
		return nil, errorAt(0, ErrUnsupported, "this is one file of a recording by perf record --threads: give the path of its directory")
	}
	return h, nil
}

// readAttrs reads the events, and consumes nothing of in.
func (d *dataReader) readAttrs(h *fileHeader, in *input, file *io.SectionReader) error {
	missing := "the file ends before its list of events does"
	cause := ErrTruncated
	if file == nil {
		if h.data.offset > maxMetadataSize {
			return errorAt(40, ErrLimit, "more than %d bytes come before the records", maxMetadataSize)
		}
		if !in.need(int(h.data.offset)) {
			return headerCut(in)
		}
		file = io.NewSectionReader(bytes.NewReader(in.rest), 0, int64(h.data.offset))
		missing, cause = "the events do not come before the records, so the input must be a plain file that can seek", ErrUnsupported
	}
	budget := uint64(file.Size()) // as sections of ids could overlap
	read := func(s section) ([]byte, error) {
		data, ok, err := fileSections{file}.read(s)
		if err == nil && (!ok || s.size > budget) {
			return nil, errorAt(file.Size(), cause, "%s", missing)
		}
		budget -= s.size
		return data, err
	}
	table, err := read(h.attrs)
	for ; err == nil && uint64(len(table)) >= h.attrSize; table = table[h.attrSize:] {
		c := cursor{data: table, order: d.order}
		data := c.bytes(h.attrSize - sectionSize)
		var ids []byte
		if ids, err = read(c.section()); err == nil {
			err = d.addAttr(data, ids, int64(h.attrs.offset))
		}
	}
	return err
}

// A sectionReader reads the parts of a file after its records. Where the input
// ends too soon, ok is false.
type sectionReader interface {
	read(section) (data []byte, ok bool, err error)
	reaches(offset uint64) bool
}

type fileSections struct{ file *io.SectionReader }

func (f fileSections) reaches(offset uint64) bool { return offset <= uint64(f.file.Size()) }

func (f fileSections) read(s section) ([]byte, bool, error) {
	if s.size == 0 || !s.within(f.file.Size()) {
		return nil, s.size == 0, nil
	}
	if s.size > maxMetadataSize {
		return nil, false, sectionTooLarge(s)
	}
	data := make([]byte, s.size)
	n, err := f.file.ReadAt(data, int64(s.offset))
	if n == len(data) || errors.Is(err, io.EOF) { // the file may have shrunk
		return data, n == len(data), nil
	}
	return nil, false, err
}

// streamSections reads forwards only, which suits the order that perf writes in.
type streamSections struct{ in *input }

func (f streamSections) reaches(offset uint64) bool {
	return offset <= uint64(f.in.pos) || f.in.skip(offset-uint64(f.in.pos))
}

func (f streamSections) read(s section) ([]byte, bool, error) {
	switch {
	case s.size == 0:
		return nil, true, nil
	case s.size > maxMetadataSize:
		return nil, false, sectionTooLarge(s)
	case s.offset < uint64(f.in.pos) || !f.reaches(s.offset) || !f.in.need(int(s.size)):
		return nil, false, f.in.failure()
	}
	return f.in.take(int(s.size)), true, nil
}

func sectionTooLarge(s section) error {
	return errorAt(int64(s.offset), ErrLimit, "a section of the header has %d bytes, over %d", s.size, maxMetadataSize)
}

// readFeatures reads the index that follows the records, and what it points to.
func (d *dataReader) readFeatures(h *fileHeader, from sectionReader) error {
	index, whole, err := from.read(section{h.data.offset + h.data.size, sectionSize * uint64(len(h.features))})
	if !whole {
		d.info.Truncated = true
		return err
	}
	type feature struct {
		id uint64
		section
	}
	c := cursor{data: index, order: d.order}
	features := make([]feature, len(h.features))
	var end uint64
	for i, id := range h.features {
		s := c.section()
		features[i], end = feature{id, s}, max(end, s.offset+s.size)
	}
	slices.SortStableFunc(features, func(a, b feature) int { return cmp.Compare(a.offset, b.offset) })
	for _, f := range features {
		if f.id != featureBuildID && f.id != featureArch && f.id != featureEventDesc {
			continue
		}
		data, ok, err := from.read(f.section)
		if ok {
			err = d.parseFeature(f.id, data, int64(f.offset))
		}
		if err != nil {
			return err
		}
		whole = whole && ok
	}
	d.info.Truncated = d.info.Truncated || !whole || !from.reaches(end)
	return nil
}

func (d *dataReader) parseFeature(id uint64, data []byte, offset int64) error {
	c := cursor{data: data, order: d.order}
	switch {
	case len(data) == 0:
	case id == featureBuildID:
		return d.parseBuildIDs(data, offset)
	case id == featureArch:
		d.info.Arch = c.sizedString()
	case id == featureEventDesc:
		d.parseEventNames(&c)
	}
	if c.short {
		return errorAt(offset, ErrMalformed, "feature %d has %d bytes, too few for its fields", id, len(data))
	}
	return nil
}

// parseEventNames reads the names that the events had on the command line.
func (d *dataReader) parseEventNames(c *cursor) {
	n, attrSize := c.u32(), c.u32()
	for i := 0; uint32(i) < n && !c.short; i++ {
		c.bytes(uint64(attrSize))
		idCount, name := c.u32(), c.sizedString()
		if ids := c.array(uint64(idCount), 8); len(ids) > 0 {
			if a := d.attrs.byID[d.order.u64(ids)]; a != nil {
				a.rename(name)
				continue
			}
		}
		if uint32(len(d.attrs.list)) == n {
			d.attrs.list[i].rename(name)
		}
	}
}
