package elfload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgokit/pgokit/elfload/internal/object"
)

// An input is an open ELF file: the binary, or one with debug information.
type input struct {
	*object.File
	name   string
	reader io.ReaderAt
	closed atomic.Bool
}

// ReadAt never reaches a reader that has been given back.
func (in *input) ReadAt(p []byte, offset int64) (int, error) {
	if in.closed.Load() {
		return 0, fs.ErrClosed
	}
	return in.reader.ReadAt(p, offset)
}

func (in *input) close() error {
	wasClosed := in.closed.Swap(true)
	if c, ok := in.reader.(io.Closer); ok && !wasClosed {
		return c.Close()
	}
	return nil
}

// inputs opens the files of one File, and keeps account of them.
type inputs struct {
	opts *Options

	mu     sync.Mutex
	opened []*input
	read   map[string]bool
	closed bool
}

func (s *inputs) open(src Source) (_ *input, err error) {
	if src.Reader == nil {
		if src.Reader, src.Size, err = openRegular(src.Name); err != nil {
			return nil, err
		}
	}
	name := cmp.Or(src.Name, "the binary")
	in := &input{name: name, reader: src.Reader}
	if !s.add(in, src.Name) {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, fs.ErrClosed), in.close())
	}
	in.File, err = object.New(in, uint64(max(src.Size, 0)), object.Config{
		MaxDecompressedSize: s.opts.maxDecompressedSize(src.Size),
		Blame:               func(section string, offset uint64, err error) error { return blame(name, section, offset, err) },
	})
	if err != nil {
		return nil, errors.Join(err, in.close())
	}
	return in, nil
}

// openRegular looks before it opens, as opening a named pipe would block.
func openRegular(path string) (io.ReaderAt, int64, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		what := "not a regular file, which a binary must be"
		if info.IsDir() {
			what = "a directory, not a file"
		}
		return nil, 0, &FormatError{File: path, Err: fmt.Errorf("%w: %s", ErrUnsupported, what)}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

// add reports whether the File is still open.
func (s *inputs) add(in *input, name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false
	}
	if s.read == nil {
		s.read = map[string]bool{}
	}
	if name != "" {
		s.read[name] = true
	}
	s.opened = append(s.opened, in)
	return true
}

func (s *inputs) names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.read))
}

func (s *inputs) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, in := range s.opened {
		err = errors.Join(err, in.close())
	}
	s.opened, s.closed = nil, true
	return err
}
