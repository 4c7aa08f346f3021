package elfload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/object"
)

// An input is an open ELF file: the binary, or one with debug information.
type input struct {
	*object.File
	name   string
	reader io.ReaderAt
	closed atomic.Bool
	// unpacked is read in the reader's place, if that has a compressed module.
	unpacked io.ReaderAt
}

// ReadAt never reaches a reader that has been given back.
func (in *input) ReadAt(p []byte, offset int64) (int, error) {
	if in.closed.Load() {
		return 0, fs.ErrClosed
	}
	if in.unpacked != nil {
		return in.unpacked.ReadAt(p, offset)
	}
	return in.reader.ReadAt(p, offset)
}

func (in *input) close() error {
	wasClosed := in.closed.Swap(true)
	if c, ok := in.reader.(io.Closer); ok && !wasClosed {
		return lazy.Transient(c.Close())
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
		src.Reader, src.Size, err = openRegular(src.Name, s.opts.Descriptors)
		if err != nil {
			return nil, err
		}
	}
	name := cmp.Or(src.Name, "the binary")
	in := &input{name: name, reader: src.Reader}
	if !s.add(in, src.Name) {
		return nil, errors.Join(closedError(name), in.close())
	}
	err = in.parse(src.Size, s.opts)
	if isFault(err, ErrUnsupported) {
		err = in.unpackModule(src.Size, s.opts, err)
	}
	if err != nil {
		return nil, errors.Join(err, in.close())
	}
	return in, nil
}

// parse reads the headers of the size bytes that in has.
func (in *input) parse(size int64, opts *Options) (err error) {
	in.File, err = object.New(in, uint64(max(size, 0)), object.Config{
		MaxDecompressedSize: opts.maxDecompressedSize(size),
		Blame: func(section string, offset uint64, err error) error {
			return blame(in.name, section, offset, err)
		},
	})
	return err
}

// openRegular looks before it opens, as opening a named pipe would block.
func openRegular(path string, pool *DescriptorPool) (io.ReaderAt, int64, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		what := "not a regular file, which a binary must be"
		if info.IsDir() {
			what = "a directory, not a file"
		}
		return nil, 0, &FormatError{File: path, Err: fmt.Errorf("%w: %s", ErrUnsupported, what)}
	}
	if pool != nil {
		file, err := pool.add(path)
		if err != nil {
			return nil, 0, classifyPathError(err)
		}
		return file, file.id.info.Size(), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, classifyPathError(err)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, lazy.Transient(errors.Join(err, file.Close()))
	}
	return file, info.Size(), nil
}

// classifyPathError marks an error of the file system as transient, unless it
// says what is at the path: nothing, or something that we may not read.
func classifyPathError(err error) error {
	for _, lasting := range []error{
		fs.ErrNotExist, fs.ErrPermission, syscall.ENOTDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EINVAL,
	} {
		if errors.Is(err, lasting) {
			return err
		}
	}
	const windowsInvalidName = syscall.Errno(123)
	if runtime.GOOS == "windows" && errors.Is(err, windowsInvalidName) {
		return err
	}
	return lazy.Transient(err)
}

// closedError is the error for a file that a closed File would have to open.
// Like a failed read, it says nothing about that file.
func closedError(name string) error { return lazy.Transient(fmt.Errorf("%s: %w", name, fs.ErrClosed)) }

func (s *inputs) isClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}

// add enters a file that has been opened. It reports false if the File is closed.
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
	s.opened = slices.DeleteFunc(s.opened, func(in *input) bool { return in.closed.Load() })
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
	s.opened = nil
	s.closed = true
	return err
}
