package x86

import "github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"

// systemRows has the instructions that ask about the processor, the time or chance.
// Most answers are unknown: even those of cpuid differ between the cores.
func systemRows() []row {
	return []row{
		{name: "rdtsc xgetbv rdpkru", run: unknownIn(decode.RAX, decode.RDX), cost: divideCost},
		{name: "rdtscp", run: unknownIn(decode.RAX, decode.RCX, decode.RDX), cost: divideCost},
		{name: "cpuid", run: unknownIn(decode.RAX, decode.RCX, decode.RDX, decode.RBX), cost: systemCost},
		{name: "rdpid", run: readProcessorID},
		{name: "rdrand rdseed", run: readRandom, cost: systemCost},
		{name: "rdssp", run: readShadowStackPointer},
		{name: "xtest", run: testForTransaction},
		{name: "rdfsbase", run: readBase(decode.FSBase)},
		{name: "rdgsbase", run: readBase(decode.GSBase)},
	}
}

// unknownIn writes 32 unknown bits to each register.
func unknownIn(registers ...decode.Register) handler {
	return func(m *Machine, in *inst) {
		for _, register := range registers {
			m.registers[register] = m.cannotCompute(in).low(4)
		}
	}
}

// readProcessorID writes all 64 bits, whatever the size of its operand.
func readProcessorID(m *Machine, in *inst) { m.registers[in.dst.Register] = m.cannotCompute(in) }

func readRandom(m *Machine, in *inst) {
	m.write(in, in.dst, m.cannotCompute(in))
	m.setFlags(0, carryFlag)
}

// readShadowStackPointer does nothing in a thread that has no shadow stack. That is
// how longjmp and the unwinder of C++ find out.
func readShadowStackPointer(m *Machine, in *inst) {
	if !m.askedForShadowStack {
		m.askedForShadowStack = true
		m.mayHaveShadowStack = m.thread.MayHaveShadowStack()
	}
	if m.mayHaveShadowStack {
		m.registers[in.dst.Register] = m.cannotCompute(in)
	}
}

// testForTransaction finds none: a stop aborts a transaction, and xbegin ends the burst.
// glibc's string routines ask this on processors that have transactions.
func testForTransaction(m *Machine, _ *inst) { m.setFlags(zeroFlag, 0) }

func readBase(base decode.Register) handler {
	return func(m *Machine, in *inst) { m.write(in, in.dst, m.registers[base]) }
}
