// Package section reads the pieces of a binary file that are asked for, and
// no others. Nothing is mapped: a file that shrinks is an ordinary error, and
// memory follows what was read.
package section

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/internal/sentinel"
)

// What can be wrong with the bytes of a file.
var (
	ErrMalformed   = sentinel.New(pgokit.ErrMalformed, "malformed binary")
	ErrTruncated   = sentinel.New(pgokit.ErrTruncated, "truncated binary")
	ErrUnsupported = sentinel.New(pgokit.ErrUnsupported, "unsupported binary")
	ErrLimit       = sentinel.New(pgokit.ErrLimit, "limit exceeded")
)

const (
	pageSize   = 4 << 10
	cachePages = 64 // of one section
	minScan    = 1 << 10
	maxScan    = 64 << 10

	// steadyWindows is how many windows ahead an offset may be for a scan to count as steady.
	steadyWindows = 4
)

// A Blame makes the error for a fault at an offset of a section.
type Blame func(offset uint64, err error) error

// A Section is a run of little-endian data. A nil *Section is empty. It is
// safe for concurrent use, unless it came from [Section.Scan].
type Section struct {
	store       store
	blame       Blame
	start, size uint64 // the part of the store that is in view
}

// A store holds the bytes of a section.
type store interface {
	// window returns some bytes that include the one at offset, and where they start.
	window(offset uint64) (data []byte, start uint64, err error)
}

// New returns the section that is size bytes of r, from offset on.
func New(r io.ReaderAt, offset, size uint64, blame Blame) *Section {
	pages := min(size/pageSize+1, cachePages)
	s := &cached{extent: extent{r, offset, size}, slots: make([]atomic.Pointer[page], pages)}
	return &Section{store: s, blame: blame, size: size}
}

// FromBytes returns the section that holds data.
func FromBytes(data []byte, blame Blame) *Section {
	return &Section{store: memory(data), blame: blame, size: uint64(len(data))}
}

// Size returns the number of bytes in s.
func (s *Section) Size() uint64 {
	if s == nil {
		return 0
	}
	return s.size
}

// Errorf returns the error for a fault at offset. It wraps the sentinel kind.
func (s *Section) Errorf(offset uint64, kind error, format string, args ...any) error {
	err := fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
	if s == nil {
		return err
	}
	return s.blame(s.start+offset, err)
}

// Slice returns a part of s, whose offsets count from its own start.
func (s *Section) Slice(offset, size uint64) (*Section, error) {
	if offset > s.Size() || size > s.Size()-offset {
		return nil, s.Errorf(offset, ErrMalformed, "%d bytes do not fit in a section of %d", size, s.Size())
	}
	if s == nil {
		return nil, nil
	}
	return &Section{s.store, s.blame, s.start + offset, size}, nil
}

// Scan returns a view of s for one pass over it. The view caches nothing and
// reuses one buffer, so only its newest cursor may be used.
func (s *Section) Scan() *Section {
	if s == nil {
		return nil
	}
	view := *s
	if c, ok := s.store.(*cached); ok {
		view.store = &scanned{extent: c.extent}
	}
	return &view
}

// Detach returns a copy of s in memory, which no longer needs the file.
func (s *Section) Detach() (*Section, error) {
	if s == nil {
		return nil, nil
	}
	c := s.Scan().At(0)
	data := c.AppendBytes(nil, s.size)
	return FromBytes(data, s.blame), c.Err()
}

type memory []byte

func (m memory) window(uint64) ([]byte, uint64, error) { return m, 0, nil }

// An extent is a part of a file.
type extent struct {
	r            io.ReaderAt
	offset, size uint64
}

// read fills data. Every error is transient: even a file that has shrunk may
// only be being written again.
func (e extent) read(data []byte, offset uint64) error {
	n, err := e.r.ReadAt(data, int64(e.offset+offset))
	if n == len(data) {
		return nil
	}
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure of the reader, not the end of the file.
		err = fmt.Errorf("%w: the file has shrunk since it was opened", ErrTruncated)
	}
	return lazy.Transient(cmp.Or(err, errShortRead))
}

var errShortRead = errors.New("the reader returned too few bytes, and no error")

// cached keeps a bounded number of an extent's pages.
type cached struct {
	extent
	slots []atomic.Pointer[page]
}

type page struct {
	start uint64
	data  []byte
}

func (c *cached) window(offset uint64) ([]byte, uint64, error) {
	start := offset &^ (pageSize - 1)
	slot := &c.slots[offset/pageSize%cachePages]
	p := slot.Load()
	if p == nil || p.start != start {
		p = &page{start, make([]byte, min(pageSize, c.size-start))}
		if err := c.read(p.data, start); err != nil {
			return nil, 0, err
		}
		slot.Store(p)
	}
	return p.data, start, nil
}

// scanned reads an extent through one buffer: in long reads while the
// offsets advance steadily, and in short ones where they jump.
type scanned struct {
	extent
	page
}

func (s *scanned) window(offset uint64) ([]byte, uint64, error) {
	size, distance := uint64(len(s.data)), offset-s.start
	switch {
	case distance < size:
		return s.data, s.start, nil
	case distance < steadyWindows*size:
		size = min(2*size, maxScan)
	default:
		size = minScan
	}
	s.start = offset &^ (minScan - 1)
	size = min(max(size, minScan), s.size-s.start)
	if size > uint64(cap(s.data)) {
		s.data = make([]byte, size)
	}
	s.data = s.data[:size]
	if err := s.read(s.data, s.start); err != nil {
		s.data = s.data[:0]
		return nil, 0, err
	}
	return s.data, s.start, nil
}
