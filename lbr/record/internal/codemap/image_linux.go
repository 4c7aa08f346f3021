package codemap

import (
	"debug/elf"
	"encoding/binary"
	"io"
	"slices"

	"github.com/pgokit/pgokit/mmap"
)

// An image is what a process's own memory tells of a mapped ELF file. The file
// itself is never opened: it may have been replaced, or be in a container.
type image struct {
	buildID mmap.BuildID
	// mark is bytes at markAddr that another file would not have there: the build
	// id, or else the program headers.
	mark     []byte
	markAddr mmap.Addr
}

// maxRead bounds what a header can ask for.
const maxRead = 16 << 10

// readImage returns the zero image for anything but a 64-bit ELF file.
func readImage(file mappedFile) image {
	var header elf.Header64
	data, _ := file.read(0, uint64(binary.Size(header)))
	_, err := binary.Decode(data, binary.LittleEndian, &header)
	isELF := string(header.Ident[:len(elf.ELFMAG)]) == elf.ELFMAG
	if err != nil || !isELF || elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 {
		return image{}
	}
	progs := make([]elf.Prog64, header.Phnum)
	var img image
	img.mark, img.markAddr = file.read(header.Phoff, uint64(binary.Size(progs)))
	if _, err := binary.Decode(img.mark, binary.LittleEndian, progs); err != nil {
		return image{}
	}
	for _, prog := range progs {
		if elf.ProgType(prog.Type) != elf.PT_NOTE {
			continue
		}
		// Go's linker puts the note with the build id just after the segment.
		for _, size := range []uint64{prog.Filesz, prog.Filesz + goNoteSize} {
			notes, addr := file.read(prog.Off, size)
			if id, at := findBuildID(notes, prog.Align); id != nil {
				return image{buildID: mmap.BuildID(id), mark: id, markAddr: addr + mmap.Addr(at)}
			}
		}
	}
	return img
}

// goNoteSize is the size of a note with a build id of 20 bytes.
const goNoteSize = 36

// findBuildID returns the GNU build id among some notes and its offset, or nil.
func findBuildID(notes []byte, align uint64) (id []byte, offset uint64) {
	const typeBuildID = 3
	if align != 8 {
		align = 4
	}
	roundUp := func(n uint64) uint64 { return (n + align - 1) / align * align }
	for offset < uint64(len(notes)) {
		var note struct{ NameSize, Size, Type uint32 }
		headerSize, err := binary.Decode(notes[offset:], binary.LittleEndian, &note)
		name := offset + uint64(headerSize)
		start := roundUp(name + uint64(note.NameSize))
		end := start + uint64(note.Size)
		if err != nil || end > uint64(len(notes)) {
			break
		}
		if note.Type == typeBuildID && note.Size > 0 && string(notes[name:name+uint64(note.NameSize)]) == "GNU\x00" {
			return notes[start:end], start
		}
		offset = roundUp(end)
	}
	return nil, 0
}

// A mappedFile reads a file through a process's mappings of it.
type mappedFile struct {
	pieces []mmap.Mapping
	memory io.ReaderAt
}

// piecesAround returns the mappings of the same file as all[i] that lie near it:
// that one, those below it from the nearest, and then those above.
func piecesAround(all []mmap.Mapping, i int) []mmap.Mapping {
	// An image has no more pieces than this on either side of its code.
	const reach = 8
	below := slices.Clone(all[max(i-reach, 0) : i+1])
	slices.Reverse(below)
	near := slices.Concat(below, all[i+1:min(i+reach, len(all))])
	return slices.DeleteFunc(near, func(m mmap.Mapping) bool { return m.Path != all[i].Path })
}

// read returns some bytes of the file and their address, or nil.
func (f mappedFile) read(offset, size uint64) ([]byte, mmap.Addr) {
	for _, m := range f.pieces {
		within := offset - uint64(m.Offset)
		if size > maxRead || within >= m.Size || size > m.Size-within {
			continue
		}
		addr := m.Start + mmap.Addr(within)
		data := make([]byte, size)
		if _, err := f.memory.ReadAt(data, int64(addr)); err == nil {
			return data, addr
		}
	}
	return nil, 0
}
