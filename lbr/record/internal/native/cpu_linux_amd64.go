package native

import (
	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// A CPU looks ahead in stopped threads, one after another. It keeps what it has decoded.
type CPU struct{}

// NewCPU returns a CPU that works on memory.
func NewCPU(*interp.Memory) *CPU { return new(CPU) }

// Run interprets the next instructions of the stopped thread tid, whose general
// registers are regs, until the burst is over. It asks ptrace for other registers
// if it needs them, so it must be called by the tracer. The memory must have been
// reset for this thread and burst.
func (c *CPU) Run(_ int, _ *unix.PtraceRegs, burst *interp.Burst) { burst.End(interp.Unsupported, "") }

// SystemCall returns the number of the system call before which the last burst
// ended, if that is known.
func (c *CPU) SystemCall() (number uint64, known bool) { return 0, false }
