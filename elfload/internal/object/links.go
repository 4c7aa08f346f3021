package object

import (
	"debug/elf"
	"hash/crc32"

	"github.com/pgokit/pgokit/elfload/internal/section"
)

// readBuildID returns the GNU build id, or nil.
func (f *File) readBuildID() ([]byte, error) {
	for _, s := range f.Sections {
		if s.Type == elf.SHT_NOTE && s.HasData() && s.checkExtent() == nil {
			if id, err := findBuildID(f.extent(s.Name, s.offset, s.Size), s.align); id != nil || err != nil {
				return id, err
			}
		}
	}
	for _, p := range f.Progs {
		if p.Type != elf.PT_NOTE {
			continue
		}
		if err := f.checkExtent("the notes", p.Off, p.Filesz); err != nil {
			if len(f.Sections) > 0 {
				continue // Some tools leave the binary's program headers in its debug file.
			}
			return nil, err
		}
		if id, err := findBuildID(f.extent("", p.Off, p.Filesz), p.Align); id != nil || err != nil {
			return id, err
		}
	}
	return nil, nil
}

func findBuildID(notes *section.Section, align uint64) ([]byte, error) {
	const typeBuildID, noteHeaderSize = 3, 12
	if align != 8 {
		align = 4
	}
	c := notes.Scan().At(0)
	for c.Left() >= noteHeaderSize {
		nameSize := c.Uint(4)
		size := c.Uint(4)
		kind := c.U32()
		desc := alignUp(c.Offset()+nameSize, align)
		if desc+size > notes.Size() {
			break // Programs put what they like in sections of this type.
		}
		if kind == typeBuildID && nameSize == 4 && string(c.AppendBytes(nil, 4)) == "GNU\x00" {
			return c.AppendBytes(nil, size), c.Err()
		}
		c.Seek(min(alignUp(desc+size, align), notes.Size()))
	}
	return nil, c.Err()
}

func alignUp(n, align uint64) uint64 { return (n + align - 1) &^ (align - 1) }

// DebugLink returns the name and the CRC of the separate debug file. The name
// is empty if f states none.
func (f *File) DebugLink() (name string, crc uint32, err error) {
	data, err := f.Section(".gnu_debuglink").Data()
	if data == nil {
		return "", 0, err
	}
	c := data.At(0)
	name = c.CString()
	c.Seek(alignUp(c.Offset(), 4))
	return name, c.U32(), c.Err()
}

// CRC returns the checksum of the whole file, as a debug link states it.
func (f *File) CRC() (crc uint32, err error) {
	const chunkSize = 64 << 10
	var buf []byte
	c := f.whole.Scan().At(0)
	for c.Left() > 0 {
		buf = c.AppendBytes(buf[:0], min(c.Left(), chunkSize))
		crc = crc32.Update(crc, crc32.IEEETable, buf)
	}
	return crc, c.Err()
}

// SupplementLink returns the path and the id of the file to which dwz moved
// the debug information that f shares with others. In that file itself the
// path is empty.
func (f *File) SupplementLink() (path string, id []byte, err error) {
	standard := f.Section(".debug_sup")
	if standard == nil {
		data, err := f.Section(".gnu_debugaltlink").Data()
		if data == nil {
			return "", f.BuildID, err
		}
		c := data.At(0)
		return c.CString(), c.AppendBytes(nil, c.Left()), c.Err()
	}
	data, err := standard.Data()
	if err != nil {
		return "", nil, err
	}
	c := data.At(0)
	if version := c.U16(); version < 2 || version > 5 {
		c.Failf(section.ErrUnsupported, "supplementary file link version %d; versions 2 to 5 are supported", version)
	}
	c.U8() // whether this is the supplementary file
	return c.CString(), c.AppendBytes(nil, c.ULEB()), c.Err()
}
