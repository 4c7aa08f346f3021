package host

import "golang.org/x/sys/cpu"

// hasX87 is false only for the first processors of 64 bits, which lack fisttp.
var hasX87 = cpu.X86.HasSSE3

// estimates is how many of them the processor has.
var estimates = func() Estimate {
	if cpu.X86.HasAVX512F {
		return VRSQRT14SD + 1
	}
	return RSQRTSS + 1
}()

// runX87 runs the instruction whose opcode is d800 plus index.
//
//go:noescape
func runX87(x *X87, index uint64, operands *Operands)

func estimate(e Estimate, bits uint64) uint64
