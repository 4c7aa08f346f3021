package arm64

import "github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"

// A state is a thread's registers, and what is known of them.
//
// The functions that run instructions need not think of unknown values. Reading
// one through a method of state sets taint, and what is written through a method
// while taint is set is unknown. Each instruction starts without taint.
type state struct {
	pc       uint64
	taint    certainty
	hasEnded bool

	regs       [zr + 1]register
	nzcv       uint8
	flagsState certainty

	hasVectors bool
	vectors    [zr + 1]vector
	fpcr       register

	predicates [16]predicate

	vectorLength  lazyRegister
	threadPointer lazyRegister
	signatureMask lazyRegister
	monitor       monitor
	hasSource     bool // whether makeUnknown was called
	atSystemCall  bool
}

// The numbers of registers with a role.
const (
	lr = 30
	sp = 31
	// zr reads as zero, as a general and as a vector register. It stands for
	// each operand that an instruction lacks.
	zr = 32
)

// A certainty says how much is known of a value.
type certainty uint8

const (
	known   certainty = 0
	unknown certainty = 1
	// A signedPointer is unknown, but is the register's value with a signature.
	signedPointer certainty = 2 | unknown
)

type register struct {
	value uint64
	state certainty
}

// A lazyRegister is asked of the Thread when it is first needed.
type lazyRegister struct {
	register
	isFetched bool
}

func (r *lazyRegister) get(fetch func() (uint64, bool)) register {
	if !r.isFetched {
		value, ok := fetch()
		*r = lazyRegister{register: register{value: value}, isFetched: true}
		if !ok {
			r.state = unknown
		}
	}
	return r.register
}

// use returns the value of r, which the running instruction depends on.
func (s *state) use(r register) uint64 {
	s.taint |= r.state
	return r.value
}

// result returns a value that the running instruction has computed.
func (s *state) result(value uint64) register { return register{value, s.taint & unknown} }

func (s *state) x(number uint8) uint64 { return s.use(s.regs[number]) }

func (s *state) setX(number uint8, value uint64) { s.regs[number] = s.result(value) }

// The flags, as nzcv holds them.
const (
	flagV = 1 << iota
	flagC
	flagZ
	flagN
)

// flagsShift is where the flags are in PSTATE and in the register NZCV.
const flagsShift = 28

func (s *state) flags() uint8 {
	s.taint |= s.flagsState
	return s.nzcv
}

func (s *state) setFlags(nzcv uint8) {
	s.nzcv = nzcv
	s.flagsState = s.taint & unknown
}

func (s *state) holds(cond condition) bool { return cond>>(s.flags()%16)&1 != 0 }

// halves are the 128 bits of a vector, the lower 64 first.
type halves [2]uint64

// get returns the unsigned lane of the given width that starts at a bit.
func (h *halves) get(at, width uint8) uint64 { return h[at/64%2] >> (at % 64) & lane.Ones(width) }

// put sets a lane that was zero.
func (h *halves) put(at, width uint8, value uint64) {
	h[at/64%2] |= value & lane.Ones(width) << (at % 64)
}

type vector struct {
	halves
	unknown uint16 // bit i is set if byte i is unknown
	// isScalable says that SVE wrote it last, so that the CPU has the rest of it.
	isScalable bool
}

const (
	vectorSize = 16
	allBytes   = 1<<vectorSize - 1
)

// bytesOf returns the mask of the bytes of a lane.
func bytesOf(at, width uint8) uint16 { return (1<<(width/8) - 1) << (at / 8) }

// v returns a whole vector register.
func (s *state) v(number uint8) *halves {
	v := &s.vectors[number]
	if v.unknown != 0 {
		s.taint = unknown
	}
	return &v.halves
}

func (s *state) setV(number uint8, low, high uint64) {
	v := &s.vectors[number]
	v.halves = halves{low, high}
	v.unknown = 0
	v.isScalable = false
	if s.taint != known {
		v.unknown = allBytes
	}
}

// lane returns one lane of a vector register, whatever is known of the others.
func (s *state) lane(number, at, width uint8) uint64 {
	v := &s.vectors[number]
	if v.unknown&bytesOf(at, width) != 0 {
		s.taint = unknown
	}
	return v.get(at, width)
}

// setLane writes one lane of a vector register, and leaves the others.
func (s *state) setLane(number, at, width uint8, value uint64) {
	v := &s.vectors[number]
	v.halves[at/64%2] &^= lane.Ones(width) << (at % 64)
	v.put(at, width, value)
	v.isScalable = false
	v.unknown &^= bytesOf(at, width)
	if s.taint != known {
		v.unknown |= bytesOf(at, width)
	}
}
