package perf

import (
	"io"
	"io/fs"
)

// asFile returns the rest of r for reading at any offset, or nil if it cannot
// seek. It fails only if it has moved r and cannot move it back.
func asFile(r io.Reader) (*io.SectionReader, error) {
	seeker, ok := r.(io.ReadSeeker)
	if !ok || !mayBeRegular(seeker) {
		return nil, nil
	}
	start, err := seeker.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, nil
	}
	end, endErr := seeker.Seek(0, io.SeekEnd)
	_, backErr := seeker.Seek(start, io.SeekStart)
	if endErr != nil || end <= start {
		return nil, nil
	}
	if backErr != nil {
		return nil, backErr
	}
	at, ok := r.(io.ReaderAt)
	if !ok {
		at = seekingReader{seeker}
	}
	return io.NewSectionReader(at, start, end-start), nil
}

// mayBeRegular reports false for a pipe, terminal or device, on which some
// systems let a seek succeed and do nothing.
func mayBeRegular(stream io.Seeker) bool {
	file, ok := stream.(interface{ Stat() (fs.FileInfo, error) })
	if !ok {
		return true
	}
	stat, err := file.Stat()
	return err == nil && stat.Mode().IsRegular()
}

// A seekingReader makes an io.ReaderAt of what can only seek.
type seekingReader struct{ r io.ReadSeeker }

func (s seekingReader) ReadAt(p []byte, offset int64) (int, error) {
	if _, err := s.r.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	return io.ReadFull(s.r, p)
}
