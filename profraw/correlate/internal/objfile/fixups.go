package objfile

import (
	"debug/macho"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// A Mach-O file with chained fixups keeps only a part of each pointer for its target.
// The other bits lead the loader to the next pointer.
const (
	chainedAddress = 2 // DYLD_CHAINED_PTR_64: the target is an address
	chainedOffset  = 6 // DYLD_CHAINED_PTR_64_OFFSET: it counts from the start of the image

	targetMask = 1<<36 - 1
	bindBit    = 1 << 63 // the target is a symbol, which the loader looks up
)

// A PointerDecoder returns the address that a pointer in a file stands for.
type PointerDecoder func(stored uint64) (address uint64, err error)

func plainPointer(stored uint64) (uint64, error) { return stored, nil }

// Pointers returns the decoder for the absolute pointers in a section.
func (f *File) Pointers(section string) (PointerDecoder, error) {
	if f.fixups == nil {
		return plainPointer, nil
	}
	return f.fixups.decoder(f.sections[section].Address)
}

// fixups is what the load command LC_DYLD_CHAINED_FIXUPS points to.
type fixups struct {
	file         *macho.File
	offset, size uint32
}

var errFixups = fmt.Errorf("%w: its records have chained fixups of a kind that is not read; "+
	"link with -no_fixup_chains, or build with -g -mllvm -profile-correlate=debug-info", ErrUnsupported)

// decoder returns the one for the segment that holds an address.
func (x *fixups) decoder(address uint64) (PointerDecoder, error) {
	var index, segments, base uint64
	for _, load := range x.file.Loads {
		s, ok := load.(*macho.Segment)
		if !ok {
			continue
		}
		if s.Name == "__TEXT" {
			base = s.Addr
		}
		if _, ok := (Range{s.Addr, s.Memsz}).Offset(address); ok {
			index = segments
		}
		segments++
	}
	format, err := x.pointerFormat(index)
	switch {
	case err != nil:
		return nil, err
	case format == 0:
		return plainPointer, nil
	case format == chainedAddress:
		base = 0
	case format != chainedOffset:
		return nil, errFixups
	}
	return func(stored uint64) (uint64, error) {
		if stored&bindBit != 0 {
			return 0, errFixups
		}
		return base + stored&targetMask, nil
	}, nil
}

// pointerFormat returns that of the segment with the given index, or 0 if it has no fixups.
func (x *fixups) pointerFormat(index uint64) (uint64, error) {
	linkEdit := x.file.Segment("__LINKEDIT")
	if linkEdit == nil || uint64(x.offset) < linkEdit.Offset {
		return 0, fmt.Errorf("%w: the chained fixups lie outside segment __LINKEDIT", ErrMalformed)
	}
	data, err := io.ReadAll(io.NewSectionReader(linkEdit, int64(uint64(x.offset)-linkEdit.Offset), int64(x.size)))
	if err != nil {
		return 0, Malformed("chained fixups", err)
	}
	// read returns the integer at an offset, and keeps the first error.
	read := func(offset uint64, size int) uint64 {
		c := wire.SectionCursor(data, 0, byteorder.LittleEndian, "the table")
		c.Bytes(offset, "other fields")
		value := c.Uint(size, "a field")
		if !c.OK() && err == nil {
			err = Malformed("chained fixups", c.Err())
		}
		return value
	}
	const startsField, formatField = 4, 6
	starts := read(startsField, 4) // a count, and then an offset for each segment
	if index >= read(starts, 4) {
		return 0, err
	}
	segment := read(starts+4+4*index, 4)
	if segment == 0 {
		return 0, err
	}
	format := read(starts+segment+formatField, 2)
	return format, err
}
