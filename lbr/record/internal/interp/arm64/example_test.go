package arm64_test

import (
	"encoding/binary"
	"fmt"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64"
)

// A process has one page of code, and a thread of which only the general registers are known.
type process struct{ code []uint32 }

const start = 0x1000

func (p process) ReadPage(addr uint64, page *interp.Page) bool {
	clear(page[:])
	_, err := binary.Encode(page[:], binary.LittleEndian, p.code)
	return addr == start && err == nil
}

func (process) ReadVectors(*arm64.Vectors) bool { return false }
func (process) ThreadPointer() (uint64, bool)   { return 0, false }
func (process) SignatureMask() (uint64, bool)   { return 0, false }
func (process) VectorLength() (uint64, bool)    { return 0, false }

// The thread counts x0 down, and then branches on the time, which cannot be known.
func ExampleCPU_Run() {
	stopped := process{code: []uint32{
		0xf1000400, // subs x0, x0, #1
		0x54ffffe1, // b.ne .-4
		0xd53be041, // mrs x1, cntvct_el0
		0x36000041, // tbz w1, #0, .+8
	}}
	registers := arm64.Registers{PC: start}
	registers.X[0] = 3

	const dczid = 4 // "dc zva" clears 64 bytes
	memory := interp.NewMemory()
	cpu := arm64.NewCPU(memory, dczid)

	var burst interp.Burst
	burst.Reset(interp.Limits{Length: 5000, Effort: 50_000})
	memory.Reset(stopped, &burst)
	cpu.Run(&registers, stopped, &burst)

	for _, branch := range burst.Branches {
		fmt.Printf("%#x -> %#x\n", branch.From, branch.To)
	}
	fmt.Println(burst.Instructions, "instructions")
	fmt.Printf("%s needs the result of %s\n", burst.Ending.Instruction, burst.Ending.SourceInstruction)
	// Output:
	// 0x1004 -> 0x1000
	// 0x1004 -> 0x1000
	// 7 instructions
	// tbz needs the result of mrs cntvct_el0
}
