package lane_test

import (
	"fmt"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

// One op serves every type of lane.
func Example() {
	bytes := lane.Operands{N: 100, M: 100, Type: lane.Type{Bits: 8, SourceBits: 8}}
	fmt.Println(lane.SaturatingAdd(bytes))
	bytes.Signed = true
	fmt.Println(lane.SaturatingAdd(bytes))
	// Output:
	// 200
	// 127
}

func ExampleAccumulate() {
	mulAdd := lane.Accumulate(lane.Add, lane.Mul)
	fmt.Println(mulAdd(lane.Operands{D: 1, N: 6, M: 7}))
	// Output: 43
}
