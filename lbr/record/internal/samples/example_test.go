package samples_test

import (
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/samples"
)

func Example() {
	loop := []interp.Branch{{From: 0x1020, To: 0x1000, Kind: arch.CondJump}}
	trace := samples.Trace{Branches: slices.Repeat(loop, 70)}
	for sample := range trace.Cut(false) {
		fmt.Println(len(sample.Branches), "branches")
	}
	// Output:
	// 32 branches
	// 32 branches
	// 8 branches
}
