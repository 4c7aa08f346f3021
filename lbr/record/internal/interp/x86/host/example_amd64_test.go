package host_test

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/host"
)

func Example() {
	unit := host.X87{Control: 0x37f, Tags: 0xffff} // as after fninit
	var operands host.Operands
	for _, opcode := range []host.Opcode{
		{0xd9, 0xeb}, // fldpi
		{0xd9, 0xfa}, // fsqrt
		{0xdd, 0x18}, // fstp qword [rax]
	} {
		if !unit.Run(opcode, &operands) {
			fmt.Println("cannot run", opcode)
		}
	}
	fmt.Println(math.Float64frombits(binary.LittleEndian.Uint64(operands.Memory[:])))
	// Output: 1.772453850905516
}
