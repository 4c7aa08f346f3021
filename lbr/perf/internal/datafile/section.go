package datafile

import (
	"io"

	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
)

// maxMetadataSize limits each part of a file that is read whole: the events,
// their ids, and a feature. Real ones stay under a few MiB.
const maxMetadataSize = 128 << 20

// A Section is a part of a perf.data file.
type Section struct{ Offset, Size uint64 }

func readSection(c *abi.Cursor) Section { return Section{Offset: c.Uint64(), Size: c.Uint64()} }

// End returns the offset just after s.
func (s Section) End() uint64 { return s.Offset + s.Size }

// within reports whether s lies in the first n bytes.
func (s Section) within(n int64) bool {
	return s.Size == 0 || s.Offset <= uint64(n) && s.Size <= uint64(n)-s.Offset
}

func (s Section) tooLarge() error {
	return fault.At(int64(s.Offset), fault.ErrLimit,
		"a section of the header has %d bytes, over %d", s.Size, maxMetadataSize)
}

// Sections reads the parts of a file that are not its records.
type Sections interface {
	// read returns the bytes of a section, or false if the input ends too soon.
	read(Section) (data []byte, ok bool, err error)
	// reaches reports whether the input has that many bytes.
	reaches(offset uint64) (bool, error)
}

// FileSections reads sections anywhere in a file.
func FileSections(file *io.SectionReader) Sections { return fileSections{file} }

type fileSections struct{ file *io.SectionReader }

func (f fileSections) reaches(offset uint64) (bool, error) {
	return offset <= uint64(f.file.Size()), nil
}

func (f fileSections) read(s Section) ([]byte, bool, error) {
	switch {
	case s.Size == 0:
		return nil, true, nil
	case !s.within(f.file.Size()):
		return nil, false, nil
	case s.Size > maxMetadataSize:
		return nil, false, s.tooLarge()
	}
	data := make([]byte, s.Size)
	n, err := f.file.ReadAt(data, int64(s.Offset))
	if n == len(data) {
		return data, true, nil
	}
	if err == io.EOF { // the file has shrunk
		return nil, false, nil
	}
	return nil, false, err
}

// StreamSections reads sections forwards only, which suits the order that perf
// writes them in.
func StreamSections(in *chunk.Input) Sections { return streamSections{in} }

type streamSections struct{ in *chunk.Input }

func (f streamSections) reaches(offset uint64) (bool, error) {
	consumed := uint64(f.in.Offset())
	if offset <= consumed {
		return true, nil
	}
	skipped := f.in.Skip(offset - consumed)
	if skipped {
		return true, nil
	}
	return false, f.in.Err()
}

func (f streamSections) read(s Section) ([]byte, bool, error) {
	consumed := uint64(f.in.Offset())
	switch {
	case s.Size == 0:
		return nil, true, nil
	case s.Size > maxMetadataSize:
		return nil, false, s.tooLarge()
	case s.Offset < consumed:
		return nil, false, f.in.Err()
	}
	skipped := f.in.Skip(s.Offset - consumed)
	if !skipped || !f.in.Need(int(s.Size)) {
		return nil, false, f.in.Err()
	}
	return f.in.Take(int(s.Size)), true, nil
}
