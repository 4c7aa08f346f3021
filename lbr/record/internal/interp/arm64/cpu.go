package arm64

import "github.com/pgokit/pgokit/lbr/record/internal/interp"

// Registers are the general registers of a stopped thread.
type Registers struct {
	X      [31]uint64
	SP, PC uint64
	// PState has the flags N, Z, C and V from bit 31 down.
	PState uint64
}

// Vectors are the floating-point and NEON registers of a stopped thread.
type Vectors struct {
	// V has each register's least significant byte first.
	V    [32][16]byte
	FPCR uint32
}

// A Thread gives the state that only some bursts need. Each method is called at
// most once in a burst. What it cannot give is unknown.
type Thread interface {
	// ReadVectors reports whether it could fill in vectors.
	ReadVectors(vectors *Vectors) bool
	// ThreadPointer returns TPIDR_EL0.
	ThreadPointer() (value uint64, ok bool)
	// SignatureMask returns the bits of a pointer that hold its signature. It
	// is 0 on a machine without pointer authentication.
	SignatureMask() (mask uint64, ok bool)
	// VectorLength returns how many bytes SVE's vectors have. It reports false on a
	// machine without SVE.
	VectorLength() (size uint64, ok bool)
}

// A CPU runs bursts, one after another, and keeps what it has decoded. It is not
// safe for concurrent use.
type CPU struct {
	memory  *interp.Memory
	code    *interp.Code[block]
	dczid   uint64
	decoded [maxBlockSize]inst // a block, until its size is known

	// What follows holds for one burst.
	thread Thread
	burst  *interp.Burst
	state
	recent          [recentBlocks]recentBlock // by the low bits of the address
	slots           signedSlots
	fetched         Vectors
	scalableVectors [32]scalableVector
}

// NewCPU returns a CPU that works on memory. dczid is the machine's DCZID_EL0,
// which says how much "dc zva" clears.
func NewCPU(memory *interp.Memory, dczid uint64) *CPU {
	c := &CPU{memory: memory, dczid: dczid}
	c.code = interp.NewCode(memory, c.decodeBlock)
	return c
}

// Run interprets a thread's next instructions until the burst is over. The memory
// must have been reset for this thread and burst.
func (c *CPU) Run(registers *Registers, thread Thread, burst *interp.Burst) {
	c.start(registers, thread, burst)
	c.loop()
}

// SystemCall returns the number of the system call before which the last burst
// ended, if that is known.
func (c *CPU) SystemCall() (number uint64, isKnown bool) {
	const numberRegister = 8
	if !c.atSystemCall || c.regs[numberRegister].state != known {
		return 0, false
	}
	// The kernel looks only at the lower half.
	return uint64(uint32(c.regs[numberRegister].value)), true
}

func (c *CPU) start(registers *Registers, thread Thread, burst *interp.Burst) {
	c.thread = thread
	c.burst = burst
	c.code.Reset()
	clear(c.recent[:])
	c.slots.reset()
	c.state = state{pc: registers.PC, nzcv: uint8(registers.PState >> flagsShift & 0xf)}
	for i, value := range registers.X {
		c.regs[i].value = value
	}
	c.regs[sp].value = registers.SP
	if c.pc%instSize != 0 {
		burst.End(interp.Fault, "")
	}
}

func (c *CPU) loop() {
	for c.burst.Continues() {
		b := c.nextBlock()
		if b == nil {
			c.burst.End(c.memory.Failure(), "")
			return
		}
		insts := b.within(c.burst.Left())
		for i := range insts {
			in := &insts[i]
			c.taint = known
			in.run(c, in)
			c.regs[zr] = register{}
			if c.hasEnded {
				return
			}
			c.burst.Retire(int(in.cost))
			c.pc += instSize
		}
	}
}

// needsPreparation are the traits for which an instruction runs by way of prepareAndRun.
const needsPreparation = usesVectors | scalable | opaque

// prepareAndRun does what the traits of an instruction ask for, and runs it.
func prepareAndRun(c *CPU, in *inst) {
	if in.has(scalable) && !c.fetchVectorLength() {
		c.end(interp.UnknownInstruction, in)
		return
	}
	if in.has(usesVectors) && !c.hasVectors {
		c.fetchVectors()
	}
	if in.has(opaque) || in.has(floating) && !c.isDefaultMode() {
		c.makeUnknown(in)
	}
	in.row.run(c, in)
}

func (c *CPU) fetchVectors() {
	c.hasVectors = true
	if !c.thread.ReadVectors(&c.fetched) {
		for i := range c.fetched.V {
			c.vectors[i].unknown = allBytes
		}
		c.fpcr.state = unknown
		return
	}
	for i := range c.fetched.V {
		c.vectors[i].halves = halvesOf(&c.fetched.V[i])
	}
	c.fpcr.value = uint64(c.fetched.FPCR)
}

func (c *CPU) isDefaultMode() bool { return c.fpcr == register{} }

// makeUnknown makes unknown whatever the running instruction writes from now on.
func (c *CPU) makeUnknown(in *inst) {
	c.taint = unknown
	c.hasSource = true
	c.burst.MadeUnknown(in.row.name)
}

// end ends the burst before the running instruction.
func (c *CPU) end(reason interp.Reason, in *inst) {
	c.hasEnded = true
	c.burst.End(reason, in.row.name)
}
