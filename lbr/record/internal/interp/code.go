package interp

import (
	"hash/maphash"
	"unsafe"

	"github.com/pgokit/pgokit/internal/arch"
)

// A Code is a cache of decoded instructions, of a machine's type Inst.
//
// It finds a page's instructions by a hash of the page's content, which every
// burst reads anew. So processes share what was decoded wherever they map it, and code that
// a JIT or a patch has changed is decoded again. An Inst must therefore not
// depend on its own address.
type Code[Inst any] struct {
	memory *Memory
	decode Decoder[Inst]

	seed      maphash.Seed
	byHash    map[uint64]*decodedPage[Inst]
	footprint int // of all in byHash, in bytes

	// What follows holds for one burst.
	addr       uint64 // of the page that ran last
	page       *decodedPage[Inst]
	byAddr     map[uint64]*decodedPage[Inst]
	straddlers map[uint64]*Inst // instructions that end on another page
}

type decodedPage[Inst any] struct {
	content *Page            // the copy of the last burst that ran the page
	index   [PageSize]uint16 // by offset: 1 more than the index in insts, or 0
	insts   []*Inst
}

// MaxCodeFootprint is the most bytes that a [Code] keeps from one burst to the next.
// The count leaves out what the allocator adds in rounding up.
const MaxCodeFootprint = 32 << 20

// A Decoder fills in the instruction with which code begins. It returns the size of
// that instruction in code, and how many bytes it has allocated for inst to point to.
//
// It gets [arch.MaxInstSize] bytes, unless readable memory ends before that. For bytes
// that are no instruction it makes an Inst that ends the burst, and returns the size 0.
type Decoder[Inst any] func(code []byte, inst *Inst) (size, allocated int)

// NewCode returns an empty cache of the instructions in memory.
func NewCode[Inst any](memory *Memory, decode Decoder[Inst]) *Code[Inst] {
	return &Code[Inst]{
		memory:     memory,
		decode:     decode,
		seed:       maphash.MakeSeed(),
		byHash:     make(map[uint64]*decodedPage[Inst]),
		byAddr:     make(map[uint64]*decodedPage[Inst]),
		straddlers: make(map[uint64]*Inst),
	}
}

// Reset forgets which code lies where. It must follow each [Memory.Reset].
func (c *Code[Inst]) Reset() {
	c.page = nil
	clear(c.byAddr)
	clear(c.straddlers)
	if c.footprint > MaxCodeFootprint {
		clear(c.byHash)
		c.footprint = 0
	}
}

// At returns the instruction at pc. If that is nil, [Memory.Failure] says why.
func (c *Code[Inst]) At(pc uint64) *Inst {
	if c.page == nil || pc-c.addr >= PageSize {
		c.addr = pc - pc%PageSize
		c.page = c.pageAt(c.addr)
		if c.page == nil {
			return nil
		}
	}
	if i := c.page.index[pc%PageSize]; i != 0 {
		return c.page.insts[i-1]
	}
	return c.decodeAt(pc)
}

func (c *Code[Inst]) pageAt(addr uint64) *decodedPage[Inst] {
	if page := c.byAddr[addr]; page != nil {
		return page
	}
	content := c.memory.execute(addr)
	if content == nil {
		return nil
	}
	hash := maphash.Bytes(c.seed, content[:])
	page := c.byHash[hash]
	if page == nil {
		page = new(decodedPage[Inst])
		c.byHash[hash] = page
		c.footprint += int(unsafe.Sizeof(*page))
		c.memory.burst.Spend(pageEffort)
	}
	page.content = content
	c.byAddr[addr] = page
	return page
}

func (c *Code[Inst]) decodeAt(pc uint64) *Inst {
	if inst := c.straddlers[pc]; inst != nil {
		return inst
	}
	offset := int(pc % PageSize)
	code := c.page.content[offset:min(offset+arch.MaxInstSize, PageSize)]
	onPage := len(code)
	if onPage < arch.MaxInstSize {
		if next := c.memory.page(c.addr + PageSize); next != nil {
			code = append(code[:onPage:onPage], next.data[:arch.MaxInstSize-onPage]...)
		}
	}
	inst := new(Inst)
	size, allocated := c.decode(code, inst)
	c.memory.burst.Spend(decodeEffort)

	mayStraddle := size > onPage || size == 0 && onPage < arch.MaxInstSize
	if mayStraddle {
		if c.memory.execute(c.addr+PageSize) == nil {
			return nil
		}
		c.straddlers[pc] = inst
		return inst
	}
	c.page.insts = append(c.page.insts, inst)
	c.page.index[offset] = uint16(len(c.page.insts))
	c.footprint += int(unsafe.Sizeof(inst)+unsafe.Sizeof(*inst)) + allocated
	return inst
}

// execute returns the page at addr, which no store may change from now on, or nil.
func (m *Memory) execute(addr uint64) *Page {
	p := m.page(addr)
	switch {
	case p == nil:
		m.failure = Fault
		return nil
	case p.written:
		m.failure = CodeChanged
		return nil
	}
	p.executed = true
	return &p.data
}
