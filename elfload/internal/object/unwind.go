package object

import (
	"debug/elf"
	"math"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// Parts of the encoding of a pointer in .eh_frame.
const (
	pointerFormat   = 0x0f
	pointerRelative = 0x10 // to its own address
	pointerIndirect = 0x80 // it is the address of the pointer
	pointerOmitted  = 0xff
)

// An unwindEntry is what .eh_frame says of a function, or of one part of it.
type unwindEntry struct {
	source.Span
	lsda uint64 // the address of its language-specific data area, or 0
}

// A commonEntry says how the entries that share it encode their pointers.
type commonEntry struct{ startEncoding, lsdaEncoding uint8 }

// UnwindStarts returns the start of each function in .eh_frame, which
// survives stripping.
func (f *File) UnwindStarts() ([]uint64, error) {
	var starts []uint64
	err := f.visitUnwindEntries(func(e unwindEntry) { starts = append(starts, e.Start) })
	return starts, err
}

func (f *File) visitUnwindEntries(visit func(unwindEntry)) error {
	data, vaddr, err := f.unwindTable()
	if err != nil {
		return err
	}
	commons := map[uint64]commonEntry{} // by offset
	c := data.Scan().At(0)
	for c.Left() >= 8 {
		offset := c.Offset()
		size := c.Uint(4)
		if size == 0 { // the end
			break
		}
		if size == math.MaxUint32 {
			c.Failf(section.ErrUnsupported, "an unwind entry in the 64-bit format")
		}
		next := c.Offset() + size
		back := c.Uint(4) // from this field to the common entry, or 0 in one
		if back == 0 {
			commons[offset] = readCommonEntry(&c)
		} else if common, ok := commons[offset+4-back]; ok && common.startEncoding != pointerOmitted {
			visit(common.readEntry(&c, vaddr))
		}
		c.Seek(next)
	}
	return c.Err()
}

// readEntry reads a function's entry from a table that is loaded at vaddr.
func (common commonEntry) readEntry(c *section.Cursor, vaddr uint64) unwindEntry {
	var e unwindEntry
	e.Start = readPointer(c, common.startEncoding, vaddr)
	e.End = e.Start + readPointer(c, common.startEncoding&pointerFormat, 0)
	if common.lsdaEncoding == pointerOmitted {
		return e
	}
	c.ULEB() // size of the augmentation data
	field := vaddr + c.Offset()
	// A stored zero is no pointer, even if it is relative.
	if lsda := readPointer(c, common.lsdaEncoding, vaddr); lsda != field {
		e.lsda = lsda
	}
	return e
}

// unwindTable finds .eh_frame and its address, even without section headers.
func (f *File) unwindTable() (data *section.Section, vaddr uint64, err error) {
	if s := f.Section(".eh_frame"); s != nil {
		data, err = s.Data()
		return data, s.Addr, err
	}
	for _, p := range f.Progs {
		if header := f.Memory(p.Vaddr); p.Type == elf.PT_GNU_EH_FRAME && header != nil && len(f.Sections) == 0 {
			c := header.At(0)
			if version := c.U8(); version != 1 {
				c.Failf(section.ErrUnsupported, ".eh_frame_hdr version %d; version 1 is supported", version)
			}
			encoding := c.U8()
			c.Skip(2) // the encodings of its search table
			vaddr = readPointer(&c, encoding, p.Vaddr)
			return f.Memory(vaddr), vaddr, c.Err()
		}
	}
	return nil, 0, nil
}

func readCommonEntry(c *section.Cursor) commonEntry {
	common := commonEntry{lsdaEncoding: pointerOmitted}
	version := c.U8()
	if version != 1 && version != 3 && version != 4 {
		c.Failf(section.ErrUnsupported, "unwind entry (CIE) version %d; versions 1, 3 and 4 are supported", version)
	}
	augmentation := c.CString()
	// A signal trampoline's entry starts a byte before its first instruction.
	if !strings.HasPrefix(augmentation, "z") || strings.Contains(augmentation, "S") {
		common.startEncoding = pointerOmitted
		return common
	}
	if version == 4 {
		const wantAddrSize = 8
		addrSize := c.U8()
		segmentSize := c.U8()
		if addrSize != wantAddrSize || segmentSize != 0 {
			c.Failf(section.ErrUnsupported, "an unwind entry with addresses of %d bytes and segment selectors of %d",
				addrSize, segmentSize)
		}
	}
	c.ULEB() // code alignment
	c.SLEB() // data alignment
	if version == 1 {
		c.U8() // return address register
	} else {
		c.ULEB()
	}
	c.ULEB() // size of the augmentation data
	for i, letter := range augmentation {
		switch letter {
		case 'R':
			common.startEncoding = c.U8()
		case 'P':
			readPointer(c, c.U8()&^pointerIndirect, 0)
		case 'L':
			common.lsdaEncoding = c.U8()
		case 'z', 'B', 'G': // These have no data here.
		default:
			// Its data is of an unknown size, and hides whatever comes after it.
			if strings.ContainsAny(augmentation[i:], "RL") {
				c.Failf(section.ErrUnsupported, "unknown letter %q in the unwind augmentation %q", letter, augmentation)
			}
			return common
		}
	}
	return common
}

// readPointer reads a pointer from a table that is loaded at vaddr.
func readPointer(c *section.Cursor, encoding uint8, vaddr uint64) uint64 {
	var base uint64
	switch encoding &^ pointerFormat {
	case 0:
	case pointerRelative:
		base = vaddr + c.Offset()
	default:
		c.Failf(section.ErrUnsupported, "pointer encoding %#x; only absolute and relative ones are supported", encoding)
	}
	// The comments have the formats' names, after DW_EH_PE_.
	switch encoding & pointerFormat {
	case 0x0, 0x4, 0xc: // absptr, udata8, sdata8
		return base + c.U64()
	case 0x1: // uleb128
		return base + c.ULEB()
	case 0x2: // udata2
		return base + c.Uint(2)
	case 0x3: // udata4
		return base + c.Uint(4)
	case 0x9: // sleb128
		return base + uint64(c.SLEB())
	case 0xa: // sdata2
		return base + uint64(int16(c.U16()))
	case 0xb: // sdata4
		return base + uint64(int32(c.U32()))
	}
	c.Failf(section.ErrMalformed, "unknown pointer encoding %#x", encoding)
	return 0
}
