// Package inst indexes the instructions of a section as they are asked for,
// and gives their assembly text.
package inst

import (
	"cmp"
	"slices"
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

// mayTrap is the bit of a Mark that is above its kind.
const mayTrap Mark = 1 << 7

func markOf(i arch.Inst) Mark {
	mark := Mark(i.Kind)<<4 | Mark(i.Size)
	if i.MayTrap {
		mark |= mayTrap
	}
	return mark
}

// MayTrap reports whether the instruction's effect can be [arch.Trap].
func (m Mark) MayTrap() bool { return m&mayTrap != 0 }

// Size returns the instruction's size.
func (m Mark) Size() uint64 { return uint64(m & 0xf) }

// Kind returns the instruction's kind.
func (m Mark) Kind() arch.Kind { return arch.Kind(m &^ mayTrap >> 4) }

const pageSize = 2 << 10

// A buffer holds a page of code, and what a decoder may read beyond it.
type buffer [pageSize + arch.Window]byte

// buffers are pooled, as one on the stack would escape through the call of a decoder.
var buffers = sync.Pool{New: func() any { return new(buffer) }}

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
	return &Index{
		spec: spec, code: code, starts: starts,
		pages: make([]atomic.Pointer[[pageSize]Mark], n), resume: make([]atomic.Uint32, n+1),
	}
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

// lastBoundary returns the last offset up to begin, the start of a page, at
// which decoding is known to stop, and the index of the Start that it is under.
func (x *Index) lastBoundary(begin uint64) (offset uint64, start int) {
	after, _ := slices.BinarySearchFunc(x.starts, begin+1, func(s Start, offset uint64) int {
		return cmp.Compare(s.Offset, offset)
	})
	start = after - 1
	offset = x.starts[start].Offset
	for p := begin / pageSize; p*pageSize > offset; p-- {
		if r := x.resume[p].Load(); r != 0 {
			return p*pageSize + uint64(r-1), start
		}
	}
	return offset, start
}

// decodePage decodes from the last known boundary before the page at begin.
func (x *Index) decodePage(page *[pageSize]Mark, begin uint64) error {
	offset, i := x.lastBoundary(begin)
	end := min(begin+pageSize, x.code.Size())
	decode := x.spec.Decode
	room := buffers.Get().(*buffer)
	defer buffers.Put(room)
	for offset < end {
		base := offset
		c := x.code.At(base)
		code := c.AppendBytes(room[:0], min(c.Left(), uint64(len(room))))
		if c.Err() != nil {
			return c.Err()
		}
		nextPage := base/pageSize + 1
		for stop := min(nextPage*pageSize, end); offset < stop; {
			var mark Mark
			if !x.starts[i].Data {
				mark = markOf(decode(code[offset-base:]))
			}
			if offset >= begin {
				page[offset-begin] = mark
			}
			offset += max(mark.Size(), uint64(x.spec.Align))
			if i+1 < len(x.starts) && offset >= x.starts[i+1].Offset {
				i++
				offset = x.starts[i].Offset
			}
		}
		if offset >= nextPage*pageSize {
			x.resume[nextPage].Store(uint32(offset-nextPage*pageSize) + 1)
		}
	}
	return nil
}

// examine returns what f makes of the code at offset, which has at least the
// bytes of the marked instruction.
func examine[T any](x *Index, offset uint64, mark Mark, f func(code []byte) T) (T, error) {
	c := x.code.At(offset)
	code := c.Peek()
	if uint64(len(code)) < mark.Size() {
		// The instruction lies across two pages of the file.
		room := buffers.Get().(*buffer)
		defer buffers.Put(room)
		code = c.AppendBytes(room[:0], mark.Size())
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

// Effect returns the effect of the instruction at offset, if it is loaded at vaddr.
func (x *Index) Effect(offset, vaddr uint64, mark Mark) (arch.Effect, error) {
	return examine(x, offset, mark, func(code []byte) arch.Effect { return x.spec.Effect(code[:mark.Size()], vaddr) })
}

// RestoresFramePointer reports whether the instruction at offset loads the frame
// pointer from the stack.
func (x *Index) RestoresFramePointer(offset uint64, mark Mark) (bool, error) {
	return examine(x, offset, mark, func(code []byte) bool { return x.spec.RestoresFramePointer(code[:mark.Size()]) })
}

// Text returns the text of the instruction at offset, if it is loaded at vaddr.
func (x *Index) Text(offset, vaddr uint64, mark Mark) (string, error) {
	return examine(x, offset, mark, func(code []byte) string { return Text(x.spec, code[:mark.Size()], vaddr) })
}
