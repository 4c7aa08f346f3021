package native

import (
	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86"
)

// A CPU looks ahead in stopped threads, one after another. It keeps what it has decoded.
type CPU struct {
	machine *x86.Machine
	thread  stoppedThread
}

// NewCPU returns a CPU that works on memory.
func NewCPU(memory *interp.Memory) *CPU {
	processor := hostProcessor()
	thread := stoppedThread{hasXSAVE: len(processor.Components) > 0, area: make([]byte, processor.StateSize())}
	return &CPU{machine: x86.New(memory, processor), thread: thread}
}

// Run interprets the next instructions of the stopped thread tid, whose general
// registers are regs, until the burst is over. It asks ptrace for other registers
// if it needs them, so it must be called by the tracer. The memory must have been
// reset for this thread and burst.
func (c *CPU) Run(tid int, regs *unix.PtraceRegs, burst *interp.Burst) {
	// Linux runs 64-bit code in this segment. In any other, the same bytes mean something else.
	const codeSegment64 = 0x33
	if regs.Cs != codeSegment64 {
		burst.End(interp.UnknownInstruction, "32-bit code")
	}
	c.thread.tid = tid
	registers := registersOf(regs)
	c.machine.Run(&registers, &c.thread, burst)
}

func registersOf(regs *unix.PtraceRegs) x86.Registers {
	return x86.Registers{
		General: [...]uint64{
			regs.Rax, regs.Rcx, regs.Rdx, regs.Rbx, regs.Rsp, regs.Rbp, regs.Rsi, regs.Rdi,
			regs.R8, regs.R9, regs.R10, regs.R11, regs.R12, regs.R13, regs.R14, regs.R15,
		},
		PC:     regs.Rip,
		Flags:  regs.Eflags,
		FSBase: regs.Fs_base,
		GSBase: regs.Gs_base,
	}
}

// SystemCall returns the number of the system call before which the last burst
// ended, if that is known.
func (c *CPU) SystemCall() (number uint64, known bool) { return c.machine.SystemCall() }
