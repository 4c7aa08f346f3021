package native

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

func TestCodeOf32BitsIsNotInterpreted(t *testing.T) {
	const codeSegment32 = 0x23
	memory := interp.NewMemory()
	var burst interp.Burst
	burst.Reset(interp.Limits{Length: 100, Effort: 1 << 20})
	memory.Reset(&snapshot{pages: map[uint64]*interp.Page{0: {0xeb, 0xfe}}}, &burst) // a jump to itself
	NewCPU(memory).Run(0, &unix.PtraceRegs{Cs: codeSegment32}, &burst)
	want := interp.Ending{Reason: interp.UnknownInstruction, Instruction: "32-bit code"}
	if burst.Ending != want || burst.Instructions != 0 {
		t.Errorf("the burst has %d instructions and ends with %+v, want 0 and %+v", burst.Instructions, burst.Ending, want)
	}
}
