// Package inst indexes the instructions of a section as they are asked for,
// and gives their assembly text.
package inst

import (
	"sort"
	"sync"
	"sync/atomic"

	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/internal/arch"
)

// A Start is an offset in a section at which decoding begins afresh.
type Start struct {
	Offset uint64
	Data   bool // there are no instructions up to the next Start
}

// A Mark describes one byte of code: the size and kind of the instruction
// that begins there, or zero if none does.
type Mark uint8

// The size of every instruction has to fit the low four bits of a Mark.
const _ uint = 0xf - arch.MaxInstSize

// Size returns the instruction's size.
func (m Mark) Size() uint64 { return uint64(m & 0xf) }

// Kind returns the instruction's kind.
func (m Mark) Kind() arch.Kind { return arch.Kind(m >> 4) }

const pageSize = 2 << 10

// An Index knows the instructions of one section. It decodes a page of them
// when one is first asked for. It is safe for concurrent use.
type Index struct {
	spec   *arch.Spec
	code   *section.Section
	starts []Start
	pages  []atomic.Pointer[[pageSize]Mark]
	// For each page, one more than the offset in it at which decoding
	// resumes, once known: a huge symbol is not decoded anew for each page.
	resume []atomic.Uint32
}

// NewIndex returns the index of code. The starts are sorted, distinct and
// within it, and the first is at 0.
func NewIndex(spec *arch.Spec, code *section.Section, starts []Start) *Index {
	n := code.Size()/pageSize + 1
	return &Index{spec, code, starts, make([]atomic.Pointer[[pageSize]Mark], n), make([]atomic.Uint32, n+1)}
}

// Marks returns the marks from offset, which is in the section, to the end of
// its page. They must not be changed.
func (x *Index) Marks(offset uint64) ([]Mark, error) {
	slot := &x.pages[offset/pageSize]
	page := slot.Load()
	if page == nil {
		page = new([pageSize]Mark)
		if err := x.decodePage(page, offset&^(pageSize-1)); err != nil {
			return nil, err
		}
		slot.Store(page)
	}
	return page[offset%pageSize:], nil
}

// decodePage decodes from the last known boundary before the page at begin.
func (x *Index) decodePage(page *[pageSize]Mark, begin uint64) error {
	i := sort.Search(len(x.starts), func(i int) bool { return x.starts[i].Offset > begin }) - 1
	offset := x.starts[i].Offset
	for p := begin / pageSize; p*pageSize > offset; p-- {
		if r := x.resume[p].Load(); r != 0 {
			offset = p*pageSize + uint64(r-1)
		}
	}
	buf := make([]byte, 0, pageSize+arch.Window)
	for end := min(begin+pageSize, x.code.Size()); offset < end; {
		base := offset
		c := x.code.At(base)
		if buf = c.AppendBytes(buf[:0], min(c.Left(), pageSize+arch.Window)); c.Err() != nil {
			return c.Err()
		}
		next := base/pageSize + 1
		for stop := min(next*pageSize, end); offset < stop; {
			var mark Mark
			step := uint64(x.spec.Align)
			if !x.starts[i].Data {
				if in := x.spec.Decode(buf[offset-base:]); in.Size > 0 {
					mark, step = Mark(in.Kind)<<4|Mark(in.Size), uint64(in.Size)
				}
			}
			if offset >= begin {
				page[offset-begin] = mark
			}
			if offset += step; i+1 < len(x.starts) && offset >= x.starts[i+1].Offset {
				i++
				offset = x.starts[i].Offset
			}
		}
		if offset >= next*pageSize {
			x.resume[next].Store(uint32(offset-next*pageSize) + 1)
		}
	}
	return nil
}

// instBuffers has room for instructions that lie across two pages of the file.
// A buffer on the stack would escape through the call of a decoder.
var instBuffers = sync.Pool{New: func() any { return new([arch.Window]byte) }}

// examine returns what f makes of the code at offset, which has at least the
// bytes of the marked instruction.
func examine[T any](x *Index, offset uint64, mark Mark, f func(code []byte) T) (T, error) {
	c := x.code.At(offset)
	code := c.Peek()
	if uint64(len(code)) < mark.Size() {
		buf := instBuffers.Get().(*[arch.Window]byte)
		defer instBuffers.Put(buf)
		code = c.AppendBytes(buf[:0], mark.Size())
	}
	if c.Err() != nil {
		var none T
		return none, c.Err()
	}
	return f(code), nil
}

// Target returns where the direct branch at offset goes, if it is loaded at vaddr.
func (x *Index) Target(offset, vaddr uint64, mark Mark) (uint64, error) {
	branch, err := examine(x, offset, mark, x.spec.Decode)
	return branch.Target(vaddr), err
}

// SetsFramePointer reports whether the instruction at offset points the frame
// pointer into the stack.
func (x *Index) SetsFramePointer(offset uint64, mark Mark) (bool, error) {
	return examine(x, offset, mark, func(code []byte) bool { return x.spec.SetsFramePointer(code[:mark.Size()]) })
}

// Text returns the text of the instruction at offset, if it is loaded at vaddr.
func (x *Index) Text(offset, vaddr uint64, mark Mark) (string, error) {
	return examine(x, offset, mark, func(code []byte) string { return Text(x.spec, code[:mark.Size()], vaddr) })
}
