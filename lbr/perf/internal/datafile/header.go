package datafile

import (
	"bytes"
	"cmp"
	"io"
	"math/bits"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
)

// The offsets of the header's fields, for errors.
const (
	sizeOffset     = 8
	attrSizeOffset = 16
	dataOffset     = 40
)

// A Header is the start of perf.data. In pipe mode only Order and Pipe are set.
type Header struct {
	Order byteorder.Order
	Pipe  bool
	// Data is where the records are. Its size is 0 if the recorder was killed:
	// perf fills that in, and adds the features, last.
	Data     Section
	Features []Feature // those that are present, rising

	attrs    Section
	attrSize uint64 // of an entry in attrs: an attribute, then the section of its ids
}

// ReadHeader reads the header that in begins with. In pipe mode it consumes it,
// and in file mode it leaves that to [Header.ReadEvents].
func ReadHeader(in *chunk.Input) (*Header, error) {
	if !in.Need(pipeHeaderSize) {
		return nil, HeaderCut(in)
	}
	h := new(Header)
	if bytes.HasPrefix(in.Bytes(), []byte(magicBigEndian)) {
		h.Order = byteorder.BigEndian
	}
	if h.Order.Uint64(in.Bytes()[sizeOffset:]) == pipeHeaderSize {
		h.Pipe = true
		in.Take(pipeHeaderSize)
		return h, nil
	}
	if !in.Need(fileHeaderSize) {
		return nil, HeaderCut(in)
	}
	if err := h.parse(in.Bytes()); err != nil {
		return nil, err
	}
	return h, nil
}

// HeaderCut returns the error for an input that has ended before the records.
func HeaderCut(in *chunk.Input) error {
	end := in.Offset() + int64(len(in.Bytes()))
	return cmp.Or(in.Err(), fault.At(end, fault.ErrTruncated, "perf.data ends before its first record"))
}

func (h *Header) parse(data []byte) error {
	c := abi.NewCursor(data[sizeOffset:], h.Order)
	size := c.Uint64()
	h.attrSize = c.Uint64()
	h.attrs = readSection(&c)
	h.Data = readSection(&c)
	readSection(&c) // names of tracepoints, long unused
	h.Features = readFeatureBitmap(&c, h.Order)

	const minEntrySize = abi.MinAttrSize + sectionSize
	switch {
	case size > fileHeaderSize || size == oldHeaderSize:
		return fault.At(sizeOffset, fault.ErrUnsupported,
			"the header has %d bytes, and only its forms of %d and %d are known", size, pipeHeaderSize, fileHeaderSize)
	case size < fileHeaderSize:
		return fault.At(sizeOffset, fault.ErrMalformed,
			"want a header of %d or %d bytes, got %d", pipeHeaderSize, fileHeaderSize, size)
	case h.attrSize < minEntrySize || h.attrs.Size < h.attrSize:
		return fault.At(attrSizeOffset, fault.ErrMalformed,
			"want at least one event of %d bytes or more, got %d bytes for events of %d",
			minEntrySize, h.attrs.Size, h.attrSize)
	case h.Data.Offset < fileHeaderSize || h.Data.Offset >= UntilEOF || !h.Data.within(UntilEOF-1):
		return fault.At(dataOffset, fault.ErrMalformed,
			"the records cannot be %d bytes at offset %#x", h.Data.Size, h.Data.Offset)
	}
	return nil
}

func readFeatureBitmap(c *abi.Cursor, order byteorder.Order) []Feature {
	words := [...]uint64{c.Uint64(), c.Uint64(), c.Uint64(), c.Uint64()}
	// The bitmap is of C longs, whose size is not recorded. If they had 32 bits
	// on a big-endian machine, the halves of each word are swapped. Every perf
	// writes the host's name, so the place of that bit tells.
	const hostname, swappedHostname = 1 << featureHostname, 1 << (32 + featureHostname)
	swapped := order == byteorder.BigEndian && words[0]&hostname == 0 && words[0]&swappedHostname != 0
	var features []Feature
	for i, word := range words {
		if swapped {
			word = bits.RotateLeft64(word, 32)
		}
		for bit := range 64 {
			if word&(1<<bit) != 0 {
				features = append(features, Feature(64*i+bit))
			}
		}
	}
	return features
}

// An EventVisitor takes the attribute of an event, and the words that are its
// ids. The offset is for errors.
type EventVisitor func(attr, ids []byte, offset int64) error

// ReadEvents visits each event of a file, and then consumes in up to the first
// record. If the input can seek, file is all of it; otherwise file is nil.
func (h *Header) ReadEvents(in *chunk.Input, file *io.SectionReader, visit EventVisitor) error {
	var missing error // for a section that file does not hold
	if file != nil {
		missing = fault.At(file.Size(), fault.ErrTruncated, "the file ends before its list of events does")
	} else {
		if h.Data.Offset > maxMetadataSize {
			return fault.At(dataOffset, fault.ErrLimit, "more than %d bytes come before the records", maxMetadataSize)
		}
		if !in.Need(int(h.Data.Offset)) {
			return HeaderCut(in)
		}
		file = io.NewSectionReader(bytes.NewReader(in.Bytes()), 0, int64(h.Data.Offset))
		missing = fault.At(file.Size(), fault.ErrUnsupported,
			"the events do not come before the records, so the input must be a plain file that can seek")
	}
	if err := h.visitEvents(file, missing, visit); err != nil {
		return err
	}
	skipped := in.Skip(h.Data.Offset)
	if !skipped {
		return HeaderCut(in)
	}
	return nil
}

func (h *Header) visitEvents(file *io.SectionReader, missing error, visit EventVisitor) error {
	// Sections of ids could overlap, so that a small file took any time to read.
	budget := uint64(file.Size())
	read := func(s Section) ([]byte, error) {
		data, ok, err := fileSections{file}.read(s)
		if err != nil {
			return nil, err
		}
		if !ok || s.Size > budget {
			return nil, missing
		}
		budget -= s.Size
		return data, nil
	}
	table, err := read(h.attrs)
	if err != nil {
		return err
	}
	c := abi.NewCursor(table, h.Order)
	for range h.attrs.Size / h.attrSize {
		attr := c.Bytes(h.attrSize - sectionSize)
		ids, err := read(readSection(&c))
		if err != nil {
			return err
		}
		if err := visit(attr, ids, int64(h.attrs.Offset)); err != nil {
			return err
		}
	}
	return nil
}

// VisitAttrRecord visits the event that a [RecordAttr] of pipe mode declares.
func VisitAttrRecord(rec *abi.Record, order byteorder.Order, visit EventVisitor) error {
	if len(rec.Body) < abi.MinAttrSize {
		return rec.TooShort()
	}
	size := abi.AttrSize(rec.Body, order)
	if size < abi.MinAttrSize || size > uint32(len(rec.Body)) {
		return fault.At(rec.Offset, fault.ErrMalformed,
			"an event's attribute claims %d bytes of a record of %d", size, len(rec.Body))
	}
	return visit(rec.Body[:size], rec.Body[size:], rec.Offset)
}
