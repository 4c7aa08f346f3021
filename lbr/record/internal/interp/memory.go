package interp

import "encoding/binary"

// PageSize is the unit in which memory is copied. The pages of every machine are
// a multiple of it.
const PageSize = 4096

// A Page is the content of [PageSize] bytes at an aligned address.
type Page [PageSize]byte

// A PageReader is the memory of a process.
type PageReader interface {
	// ReadPage reports whether it could copy the page at addr, which is aligned.
	ReadPage(addr uint64, page *Page) bool
}

// A ByteMask has bit i set if byte i of a value is unknown.
type ByteMask uint64

// MaxAccess is the most bytes that one load or store can move.
const MaxAccess = 64

// AllBytes returns the mask of a value of size bytes that is wholly unknown.
func AllBytes(size int) ByteMask { return 1<<size - 1 }

// A Memory is a private, little-endian copy of the pages that a burst touches.
// Each is read from the process when it is first needed, and stores change only
// the copy. Each byte is either known or unknown.
//
// An access that cannot be made does nothing, gives unknown bytes, and sets
// [Memory.Failure], at which the machine looks after each instruction.
type Memory struct {
	process PageReader
	burst   *Burst
	failure Reason

	recent [recentPages]*pageCopy // by the low bits of the page's number
	pages  map[uint64]*pageCopy
	copies []*pageCopy // the first len(pages) are in use
}

const recentPages = 64

type pageCopy struct {
	addr       uint64
	written    bool
	executed   bool
	hasUnknown bool
	data       Page
	unknown    [PageSize]bool // all false unless hasUnknown
}

// NewMemory returns a Memory that must be [Memory.Reset] before it is used.
func NewMemory() *Memory { return &Memory{pages: make(map[uint64]*pageCopy)} }

// Reset forgets all pages. From now on they are read from process, at burst's expense.
func (m *Memory) Reset(process PageReader, burst *Burst) {
	m.process = process
	m.burst = burst
	m.failure = Complete
	clear(m.recent[:])
	clear(m.pages)
}

// Failure returns [Complete], or why an access since the last Reset could not be
// made: [Fault] or [CodeChanged].
func (m *Memory) Failure() Reason { return m.failure }

// page returns the copy of the page that holds addr, or nil.
func (m *Memory) page(addr uint64) *pageCopy {
	p := m.recent[addr/PageSize%recentPages]
	if p != nil && addr-p.addr < PageSize {
		return p
	}
	return m.findPage(addr)
}

func (m *Memory) findPage(addr uint64) *pageCopy {
	addr -= addr % PageSize
	p := m.pages[addr]
	if p == nil {
		p = m.readPage(addr)
	}
	m.recent[addr/PageSize%recentPages] = p
	return p
}

func (m *Memory) readPage(addr uint64) *pageCopy {
	if len(m.copies) == len(m.pages) {
		m.copies = append(m.copies, new(pageCopy))
	}
	p := m.copies[len(m.pages)]
	m.burst.Spend(pageEffort)
	if !m.process.ReadPage(addr, &p.data) {
		return nil
	}
	if p.hasUnknown {
		clear(p.unknown[:])
	}
	p.addr = addr
	p.written = false
	p.executed = false
	p.hasUnknown = false
	m.pages[addr] = p
	return p
}

// Load returns the integer of 1, 2, 4 or 8 bytes at addr, and whether all of them are known.
func (m *Memory) Load(addr uint64, size int) (value uint64, known bool) {
	p := m.page(addr)
	offset := addr % PageSize
	if p != nil && !p.hasUnknown && offset <= PageSize-8 {
		return binary.LittleEndian.Uint64(p.data[offset:]) & lowBytes(size), true
	}
	var bytes [8]byte
	unknown := m.LoadBytes(addr, bytes[:size])
	return binary.LittleEndian.Uint64(bytes[:]), unknown == 0
}

// Store writes the low 1, 2, 4 or 8 bytes of value at addr.
func (m *Memory) Store(addr uint64, size int, value uint64, known bool) {
	p := m.page(addr)
	offset := addr % PageSize
	if p != nil && known && !p.hasUnknown && !p.executed && offset <= PageSize-8 {
		word := p.data[offset:]
		mask := lowBytes(size)
		binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)&^mask|value&mask)
		p.written = true
		return
	}
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], value)
	var unknown ByteMask
	if !known {
		unknown = AllBytes(size)
	}
	m.StoreBytes(addr, bytes[:size], unknown)
}

func lowBytes(size int) uint64 { return ^uint64(0) >> (uint(64-8*size) % 64) }

// LoadBytes fills dst, of at most [MaxAccess] bytes, from addr. It returns which are unknown.
func (m *Memory) LoadBytes(addr uint64, dst []byte) ByteMask {
	var unknown ByteMask
	for done := 0; done < len(dst); {
		p := m.page(addr)
		if p == nil {
			m.failure = Fault
			return AllBytes(len(dst))
		}
		offset := int(addr % PageSize)
		n := copy(dst[done:], p.data[offset:])
		if p.hasUnknown {
			for i, isUnknown := range p.unknown[offset : offset+n] {
				if isUnknown {
					unknown |= 1 << (done + i)
				}
			}
		}
		done += n
		addr += uint64(n)
	}
	return unknown
}

// StoreBytes writes src, of at most [MaxAccess] bytes, at addr.
func (m *Memory) StoreBytes(addr uint64, src []byte, unknown ByteMask) {
	for len(src) > 0 {
		p := m.page(addr)
		if p == nil {
			m.failure = Fault
			return
		}
		if p.executed {
			m.failure = CodeChanged
			return
		}
		offset := int(addr % PageSize)
		n := copy(p.data[offset:], src)
		p.written = true
		p.hasUnknown = p.hasUnknown || unknown != 0
		if p.hasUnknown {
			for i := range n {
				p.unknown[offset+i] = unknown>>i&1 != 0
			}
		}
		src = src[n:]
		unknown >>= n
		addr += uint64(n)
	}
}
