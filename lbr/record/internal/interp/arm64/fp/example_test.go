package fp_test

import (
	"fmt"
	"math"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/fp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

// AArch64 defines results that differ from one host to the next in Go.
func Example() {
	doubles := lane.Type{Bits: 64, SourceBits: 64}
	fmt.Printf("0/0 is %#x\n", fp.Div(lane.Operands{Type: doubles}))

	toInt32 := lane.Type{Bits: 32, SourceBits: 64, Signed: true}
	truncate := fp.ToInteger(math.Trunc)
	fmt.Println("1e10 becomes", truncate(lane.Operands{N: math.Float64bits(1e10), Type: toInt32}))
	// Output:
	// 0/0 is 0x7ff8000000000000
	// 1e10 becomes 2147483647
}
