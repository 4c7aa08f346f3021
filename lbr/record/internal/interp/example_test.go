package interp_test

import (
	"fmt"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// zeros is a process whose memory is all zero.
type zeros struct{}

func (zeros) ReadPage(_ uint64, page *interp.Page) bool {
	clear(page[:])
	return true
}

func ExampleMemory() {
	memory := interp.NewMemory()
	memory.Reset(zeros{}, new(interp.Burst))
	memory.Store(0x1000, 4, 42, true)
	memory.Store(0x1004, 4, 0, false) // such as the time

	fmt.Println(memory.Load(0x1000, 4))
	_, known := memory.Load(0x1000, 8)
	fmt.Println(known)
	// Output:
	// 42 true
	// false
}
