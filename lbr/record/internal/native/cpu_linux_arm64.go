package native

import (
	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64"
)

// A CPU looks ahead in stopped threads, one after another. It keeps what it has decoded.
type CPU struct {
	machine *arm64.CPU
	thread  stoppedThread
}

// NewCPU returns a CPU that works on memory.
func NewCPU(memory *interp.Memory) *CPU { return &CPU{machine: arm64.NewCPU(memory, dczid())} }

// dczid returns DCZID_EL0, which Linux requires to be the same on all processors.
func dczid() uint64

// Run interprets the next instructions of the stopped thread tid, whose general
// registers are regs, until the burst is over. It asks ptrace for other registers
// if it needs them, so it must be called by the tracer. The memory must have been
// reset for this thread and burst.
func (c *CPU) Run(tid int, regs *unix.PtraceRegs, burst *interp.Burst) {
	// With this bit of PSTATE set, the same bytes mean something else.
	const aarch32 = 1 << 4
	if regs.Pstate&aarch32 != 0 {
		burst.End(interp.UnknownInstruction, "32-bit code")
	}
	c.thread.tid = tid
	registers := arm64.Registers{X: regs.Regs, SP: regs.Sp, PC: regs.Pc, PState: regs.Pstate}
	c.machine.Run(&registers, &c.thread, burst)
}

// SystemCall returns the number of the system call before which the last burst
// ended, if that is known.
func (c *CPU) SystemCall() (number uint64, known bool) { return c.machine.SystemCall() }
