package x86_test

import (
	"fmt"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86"
)

const start = 0x1000

// A program is a thread that has one page of code, and no vector registers that can be read.
type program string

func (p program) ReadPage(addr uint64, page *interp.Page) bool {
	clear(page[copy(page[:], p):])
	return addr == start
}

func (program) ExtendedState() []byte { return nil }

func (program) MayHaveShadowStack() bool { return false }

func Example() {
	thread := program("" +
		"\xff\xc9" + // 1000: dec ecx
		"\x75\xfc" + // 1002: jne 1000
		"\x0f\x31" + // 1004: rdtsc
		"\xa8\x01" + // 1006: test al, 1
		"\x74\xf6") //  1008: je 1000
	registers := x86.Registers{PC: start, General: [16]uint64{1: 3}} // rcx is 3

	memory := interp.NewMemory()
	machine := x86.New(memory, x86.Processor{})
	var burst interp.Burst
	burst.Reset(interp.Limits{Length: 1000, Effort: 10_000})
	memory.Reset(thread, &burst)
	machine.Run(&registers, thread, &burst)

	for _, branch := range burst.Branches {
		fmt.Printf("%x -> %x\n", branch.From, branch.To)
	}
	fmt.Println("ended at", burst.Ending.Instruction, "after", burst.Ending.SourceInstruction)
	// Output:
	// 1002 -> 1000
	// 1002 -> 1000
	// ended at je after rdtsc
}
