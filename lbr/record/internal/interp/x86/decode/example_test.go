package decode_test

import (
	"fmt"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

func Example() {
	in, ok := decode.Decode([]byte("\x62\xf1\x7c\x49\x58\x40\x01")) // vaddps zmm0{k1}, zmm0, [rax+64]
	fmt.Println(ok, in.Name, "has", in.Count, "operands of", in.Width, "bytes")
	fmt.Println(in.WriteMask == decode.K0+1, in.Address.Base == decode.RAX, in.Address.Displacement)
	// Output:
	// true vaddps has 3 operands of 64 bytes
	// true true 64
}
