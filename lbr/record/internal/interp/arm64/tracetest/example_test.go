package tracetest_test

import (
	"fmt"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/tracetest"
)

func ExampleTally() {
	burst := &interp.Burst{Instructions: 3, Branches: []interp.Branch{{From: 0x14, To: 0x80}}}
	var tally tracetest.Tally
	fmt.Println(tally.Add(0x10, burst, []uint64{0x10, 0x14, 0x80, 0x84}))
	fmt.Println(tally.Add(0x10, burst, []uint64{0x10, 0x14, 0x18, 0x1c}))
	fmt.Println(tally.Add(0x10, burst, []uint64{0x10, 0x14, 0x80, 0x10}))
	fmt.Println(tally.Add(0x20, burst, []uint64{0x20, 0x24, 0x28, 0x2c}))
	fmt.Println(&tally)
	// Output:
	// <nil>
	// the burst from 0x10 goes from 0x14 to 0x80, but the thread to 0x18
	// the burst from 0x10 goes from 0x80 to 0x84, but the thread to 0x10
	// the burst from 0x20 has a branch from 0x14, which is not on its path
	// 4 bursts, 9 instructions, 2 branches, 3 wrong bursts
	//      4 complete
}
