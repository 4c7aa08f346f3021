package lbr_test

import (
	"fmt"
	"os"

	"github.com/pgokit/pgokit/lbr"
)

// code is the least that a Counter must know: here, what each 4-byte
// instruction is. An *elfload.File would know it of a real binary.
type code map[uint64]string

func (c code) IsInstruction(addr uint64) bool { return c[addr] != "" }
func (c code) IsCall(addr uint64) bool        { return c[addr] == "call" }
func (c code) IsReturn(addr uint64) bool      { return c[addr] == "ret" }

func (c code) CallBefore(returnAddr uint64) (uint64, bool) {
	return returnAddr - 4, c.IsCall(returnAddr - 4)
}

func (c code) FallsThrough(start, end uint64) bool {
	for ; start < end; start += 4 {
		if c[start] != "add" && c[start] != "branch" {
			return false
		}
	}
	return true
}

// A loop at 0x10 calls the function at 0x40.
var loop = code{0x10: "add", 0x14: "call", 0x18: "branch", 0x40: "add", 0x44: "ret"}

// One turn of the loop, newest branch first.
var turn = []lbr.Branch{{From: 0x18, To: 0x10}, {From: 0x44, To: 0x18}, {From: 0x14, To: 0x40}, {From: 0x18, To: 0x10}}

func Example() {
	counter := lbr.NewCounter(loop, nil)
	for range 3 {
		counter.Add(lbr.Sample{Branches: turn})
	}
	for r, n := range counter.Snapshot().Total().Ranges() {
		fmt.Printf("%#x to %#x ran %d times\n", r.Start, r.End, n)
	}
	// Output:
	// 0x10 to 0x14 ran 3 times
	// 0x18 to 0x18 ran 3 times
	// 0x40 to 0x44 ran 3 times
}

// With call stacks, the function's range is counted under the call at 0x14.
func ExampleOptions_contexts() {
	counter := lbr.NewCounter(loop, &lbr.Options{Contexts: true})
	counter.Add(lbr.Sample{Branches: turn, Stack: []uint64{0x10, lbr.External}})
	if err := counter.Drain().Write(os.Stdout, nil); err != nil {
		fmt.Println(err)
	}
	// Output:
	// []
	//   2
	//   10-14:1
	//   18-18:1
	//   2
	//   14->40:1
	//   18->10:2
	// [0x14]
	//   1
	//   40-44:1
	//   1
	//   44->18:1
}
