package x86

import (
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/host"
)

// Registers are the state that every burst needs.
type Registers struct {
	// General is in the processor's order: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8 to r15.
	General        [16]uint64
	PC, Flags      uint64
	FSBase, GSBase uint64
}

// A Thread has the state that costs time to get. A burst asks for each part
// at most once, and only when an instruction needs it.
type Thread interface {
	// ExtendedState returns the vector registers and their controls, as xsave stores
	// them in its standard form, or as fxsave does if the [Processor] has no components.
	// They are unknown if it returns fewer than [Processor.StateSize] bytes.
	ExtendedState() []byte
	// MayHaveShadowStack returns false if the thread surely runs without one.
	MayHaveShadowStack() bool
}

// A Processor says what differs between processors for the same bytes of code.
// The zero Processor is right for any, at the price of more unknown values.
type Processor struct {
	// IsHost says that it is the processor on which this program runs. Only then are
	// the results of the x87 unit and the estimates of reciprocals known.
	IsHost bool
	// IsHybrid says that it has cores of several kinds, whose approximations may differ.
	IsHybrid bool
	// HasTZCNT and HasLZCNT say that these do not run as bsf and bsr.
	HasTZCNT, HasLZCNT bool
	// Components has, by their numbers, the parts of the state that xsave can store
	// after its header.
	Components []Component
}

// A Component is a place in the standard form of xsave's area. Its Size is 0 if it is not enabled.
type Component struct {
	Offset, Size int
	// IsAligned says that it begins at a multiple of 64 bytes in the compact form too.
	IsAligned bool
}

// A Machine runs bursts, one after another, and keeps what it has decoded.
// It is not safe for concurrent use.
type Machine struct {
	// registers has the general and mask registers, and the other parts of addresses.
	registers    [decode.Registers]value
	pc           uint64 // of the instruction that runs
	flags        flagSet
	unknownFlags flagSet
	systemFlags  uint64 // the other bits of rflags
	stopped      bool   // the instruction did not run to its end

	memory    *interp.Memory
	code      *interp.Code[step]
	burst     *interp.Burst
	thread    Thread
	processor Processor
	enabled   componentSet // by the processor
	stateSize int

	visits [keptVisits]visit

	askedForShadowStack bool // in this burst
	mayHaveShadowStack  bool // the thread's answer

	hasVectors bool // whether what follows, and the mask registers, were fetched
	vectors    [decode.Registers + 1]vector
	mxcsr      value
	x87        x87State
	saved      savedState

	// These are working space, kept here so that no instruction allocates.
	loaded, result vector
	evens, odds    vector
	float          floatLane
	x87Operands    host.Operands
}

// zeroVector is the number of a vector register that is always zero.
const zeroVector = decode.Registers

// New returns a Machine that works on memory.
func New(memory *interp.Memory, processor Processor) *Machine {
	// The table is built now, so that no thread waits for it.
	table()
	return &Machine{
		memory:    memory,
		code:      interp.NewCode(memory, compileStep),
		processor: processor,
		enabled:   processor.enabledComponents(),
		stateSize: processor.StateSize(),
	}
}

// Run interprets a thread from the given registers on, until the burst is over.
// The memory must have been reset for this thread and burst.
func (m *Machine) Run(registers *Registers, thread Thread, burst *interp.Burst) {
	m.start(registers, thread, burst)
	m.run()
}

func (m *Machine) start(registers *Registers, thread Thread, burst *interp.Burst) {
	m.code.Reset()
	m.thread = thread
	m.burst = burst
	m.stopped = false
	m.hasVectors = false
	m.askedForShadowStack = false
	m.saved.size = 0
	clear(m.visits[:])
	m.registers[decode.NextPC] = known(registers.PC)
	for i, bits := range registers.General {
		m.registers[i] = known(bits)
	}
	m.registers[decode.FSBase] = known(registers.FSBase)
	m.registers[decode.GSBase] = known(registers.GSBase)
	m.systemFlags = registers.Flags &^ (allFlags.inRFLAGS() | resumeFlag)
	m.setFlagsFrom(known(registers.Flags), allFlags)
}

// SystemCall returns the number of the system call before which the last burst
// ended, if that is known.
func (m *Machine) SystemCall() (number uint64, isKnown bool) {
	if m.burst == nil || m.burst.Ending != (interp.Ending{Reason: interp.SystemCall, Instruction: "syscall"}) {
		return 0, false
	}
	// Linux looks only at eax.
	eax := m.registers[decode.RAX].low(4)
	return eax.bits, eax.isKnown()
}

// end ends the burst before the instruction, which may have done part of its work.
func (m *Machine) end(in *inst, reason interp.Reason) {
	if m.memory.Failure() != interp.Complete {
		// A failed load gives an unknown value, which is not the cause.
		reason = m.memory.Failure()
	}
	m.burst.End(reason, in.row.name)
	m.stopped = true
}

// cannotCompute returns an unknown value, of which the instruction is the source.
func (m *Machine) cannotCompute(in *inst) value {
	m.burst.MadeUnknown(in.row.name)
	return unknown
}

// forgetVectors makes all of the extended state unknown.
func (m *Machine) forgetVectors() {
	for i := range zeroVector {
		m.vectors[i].unknown = interp.AllBytes(maxWidth)
	}
	for i := decode.K0; i < decode.Registers; i++ {
		m.registers[i] = unknown
	}
	m.mxcsr = unknown
	m.x87 = x87State{control: unknown}
}
