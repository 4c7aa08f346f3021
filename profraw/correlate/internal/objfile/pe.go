package objfile

import (
	"debug/pe"
	"encoding/binary"
	"io"

	"github.com/pgokit/pgokit/internal/filetype"
)

var elfNameOfPE = map[string]string{".lprfc": counters, ".lprfb": bitmap, ".lcovd": CovData, ".lcovn": CovNames}

func parsePE(r io.ReaderAt) ([]*File, error) {
	parsed, err := pe.NewFile(r)
	if err != nil {
		return nil, Malformed("PE headers", err)
	}
	f := &File{sections: make(map[string]section)}
	f.Format = filetype.PE
	var base uint64
	var debug pe.DataDirectory
	switch h := parsed.OptionalHeader.(type) {
	case *pe.OptionalHeader32:
		f.PointerSize = 4
		base = uint64(h.ImageBase)
		debug = h.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_DEBUG]
	case *pe.OptionalHeader64:
		f.PointerSize = 8
		base = h.ImageBase
		debug = h.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_DEBUG]
	default:
		return nil, errNotLinked
	}
	for _, s := range parsed.Sections {
		if name, ok := elfNameOfPE[s.Name]; ok {
			place := Range{base + uint64(s.VirtualAddress), uint64(s.VirtualSize)}
			f.sections[name] = section{Range: place, content: s.Open()}
		}
		place := Range{uint64(s.VirtualAddress), uint64(s.Size)}
		if offset, ok := place.Offset(uint64(debug.VirtualAddress)); ok && f.BuildID == "" {
			f.BuildID = codeViewGUID(r, io.NewSectionReader(s, int64(offset), int64(debug.Size)))
		}
	}
	f.Counters = betweenMarkers(f.Range(counters))
	f.Bitmap = betweenMarkers(f.Range(bitmap))
	return []*File{f}, nil
}

// betweenMarkers leaves out the byte at each end by which the runtime finds a section.
func betweenMarkers(r Range) Range {
	if r.Size < 2 {
		return Range{}
	}
	return Range{r.Address + 1, r.Size - 2}
}

// codeViewGUID returns the GUID that a debug directory leads to, or "". That is what
// lld's symbol __buildid points to, and so what the runtime writes.
func codeViewGUID(file io.ReaderAt, directory io.Reader) string {
	const (
		typeCodeView = 2
		signature    = "RSDS"
		guidSize     = 16
	)
	var entry struct { // IMAGE_DEBUG_DIRECTORY
		_          [3]uint32
		Type       uint32
		_          [2]uint32
		FileOffset uint32
	}
	for binary.Read(directory, binary.LittleEndian, &entry) == nil {
		if entry.Type != typeCodeView {
			continue
		}
		record := make([]byte, len(signature)+guidSize)
		_, err := file.ReadAt(record, int64(entry.FileOffset))
		if err == nil && string(record[:len(signature)]) == signature {
			return string(record[len(signature):])
		}
	}
	return ""
}
