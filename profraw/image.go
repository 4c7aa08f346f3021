package profraw

import (
	"cmp"
	"fmt"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// An image is one profile as bytes, cut into sections. Reading goes from a file
// through an image to a [Profile], and writing goes back. The bytes that an
// image refers to never change, so that a copy of the struct can be edited.
type image struct {
	format
	delta    [numSections]uint64 // as in the header
	lastKind uint64
	parts    [numSections]part

	start  int64   // in the file that it was read from
	zeros  int64   // that followed it there
	faults []Fault // in its layout
}

// A part is a section and the padding after it, which need not be zeros:
// __llvm_profile_write_buffer leaves what was in the buffer.
type part struct {
	offset        int // from the start of the profile, as it was read
	data, padding []byte
}

func (img *image) cursor(s Section) cursor.Cursor {
	p := &img.parts[s]
	return wire.SectionCursor(p.data, p.offset, img.order, "the "+s.String())
}

// size leaves out the zeros that follow the profile.
func (img *image) size() (n int) {
	for _, p := range img.parts {
		n += len(p.data) + len(p.padding)
	}
	return n
}

func (img *image) faultf(kind FaultKind, offset int, format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	img.faults = append(img.faults, Fault{Kind: kind, Offset: img.start + int64(offset), Detail: detail})
}

// pad gives every section the padding that compiler-rt would.
func (img *image) pad() {
	for s := range numSections {
		p := &img.parts[s]
		p.padding = wire.AppendPadding(nil, len(p.data))
	}
	img.parts[BinaryIDsSection].padding = nil // the header counts it as theirs
}

// setHeader makes the header describe the other sections.
func (img *image) setHeader() {
	h := header{delta: img.delta, lastKind: img.lastKind}
	for s := range numSections {
		h.count[s] = uint64(len(img.parts[s].data) / img.unit(s))
		h.padding[s] = uint64(len(img.parts[s].padding))
	}
	b := img.order.AppendUint64s(nil, img.magic(), uint64(img.version)|uint64(img.flags))
	for _, field := range h.fields(img.format) {
		b = img.order.AppendUint64s(b, *field)
	}
	img.parts[HeaderSection].data = b
}

func (img *image) setBinaryIDs(ids []BinaryID) {
	img.parts[BinaryIDsSection].data = wire.AppendIDs(nil, img.order, ids, img.version >= relativeVersion)
}

// binaryIDs decodes the ids, and reports whether they are padded.
func (img *image) binaryIDs() (ids []BinaryID, padded bool, err *cursor.Error) {
	usual := img.version >= relativeVersion
	for _, padded := range []bool{usual, !usual} {
		c := img.cursor(BinaryIDsSection)
		ids = wire.ReadIDs[BinaryID](&c, padded)
		if c.OK() {
			return ids, padded, nil
		}
		err = cmp.Or(err, c.Err())
	}
	return nil, false, err
}

// setValues encodes the functions' value data.
func (img *image) setValues(functions []Function) {
	var b []byte
	for i := range functions {
		if s := &functions[i].Sites; len(s.Calls)+len(s.Sizes)+len(s.VTables) > 0 {
			b = wire.AppendValues(b, img.order, s.byKind(), func(_ int, v Value) uint64 { return v.Value })
		}
	}
	img.parts[ValuesSection].data = b
}

// tidied returns a copy of the image that p was decoded from, laid out as
// compiler-rt would.
func (img image) tidied(p *Profile) *image {
	img.faults = nil
	img.start = 0
	img.zeros = 0
	img.setBinaryIDs(p.BinaryIDs)
	img.setValues(p.Functions)
	img.pad()
	img.setHeader()
	return &img
}
