package arm64

import (
	"unsafe"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// A block is a run of instructions on one page, of which only the last may branch.
// They lie side by side, so a burst finds them with one search, and the processor
// can fetch them ahead.
type block struct {
	insts []inst
	cost  int // of them all
}

// maxBlockSize is the most instructions in a block. It bounds what is decoded twice
// when a thread is stopped in the middle of one.
const maxBlockSize = 16

// mayBranch reports whether w is in the group of branches and traps. The system
// instructions are encoded among those.
func (w word) mayBranch() bool {
	const branchGroup, systemGroup = 0b101, 0b11010101
	return w.field(28, 26) == branchGroup && w.field(31, 24) != systemGroup
}

// decodeBlock decodes the block at the program counter. The cache hands over only a
// few bytes, but the rest of the page is as fixed as they are.
func (c *CPU) decodeBlock(_ []byte, b *block) (size, allocated int) {
	insts := &c.decoded
	count := 0
	for pc := c.pc; count < maxBlockSize; pc += instSize {
		bits, _ := c.memory.Load(pc, instSize)
		sharedIndex().decode(word(bits), &insts[count])
		b.cost += int(insts[count].cost)
		count++
		if word(bits).mayBranch() || (pc+instSize)%interp.PageSize == 0 {
			break
		}
	}
	b.insts = append(b.insts, insts[:count]...)
	// The cache must not take the block for an instruction that ends on the next page.
	return instSize, cap(b.insts) * int(unsafe.Sizeof(inst{}))
}

// within returns the instructions that begin before a length is used up.
func (b *block) within(length int) []inst {
	if b.cost <= length {
		return b.insts
	}
	count := 0
	for ; length > 0; count++ {
		length -= int(b.insts[count].cost)
	}
	return b.insts[:count]
}

// A recentBlock is one that this burst has run.
type recentBlock struct {
	addr uint64
	*block
}

const recentBlocks = 256

// nextBlock returns the block at the program counter. If that is nil,
// [interp.Memory.Failure] says why.
func (c *CPU) nextBlock() *block {
	recent := &c.recent[c.pc/instSize%recentBlocks]
	if recent.addr != c.pc || recent.block == nil {
		*recent = recentBlock{c.pc, c.code.At(c.pc)}
	}
	return recent.block
}
