package x86

import (
	"unsafe"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// A step is what the main loop runs for an instruction.
//
// A burst starts on cold caches, so its time goes with the memory that it touches.
// A step is small, the steps that were decoded together lie together, and each points
// to its successors, so that most are found without a search. The shortcuts, which
// run the commonest forms of instructions, need nothing but the step.
type step struct {
	run stepHandler
	// next is the step that follows in memory, and target the one at the target of a
	// direct branch. Each is nil until it has run, and always if it lies on another
	// page, because other processes may have other code there.
	next, target *step
	in           *inst

	// The other fields but length and cost are for shortcuts. The last operand is the
	// sum of source and immediate, of which at least one is zero.
	immediate, displacement int32
	dst, source             decode.Register
	base, index             decode.Register
	scale                   uint8
	size                    uint8 // of the operation, in bytes
	length                  uint8 // of the instruction, or 0 if it is none
	cost                    uint8
}

// A stepHandler runs an instruction, and returns the step after it, or nil if that must be looked up.
type stepHandler func(*Machine, *step) *step

// compileStep is the [interp.Decoder].
func compileStep(code []byte, s *step) (size, allocated int) {
	in := new(inst)
	size = compile(code, in)
	*s = step{run: runInFull, in: in, length: uint8(size), cost: in.cost}
	s.chooseShortcut()
	return size, int(unsafe.Sizeof(*in))
}

// runInFull runs any instruction by its row. Shortcuts fall back on it, before
// they have changed anything, if a value is unknown or an access may fail.
func runInFull(m *Machine, s *step) *step {
	in := s.in
	if in.usesVectors && !m.hasVectors {
		m.fetchVectors()
	}
	after := m.registers[decode.NextPC].bits
	in.run(m, in)
	if m.registers[decode.NextPC].bits != after {
		return nil
	}
	return m.checkMemory(s)
}

// checkMemory finishes a step whose access to memory may have failed.
func (m *Machine) checkMemory(s *step) *step {
	if m.memory.Failure() != interp.Complete {
		m.end(s.in, m.memory.Failure())
	}
	return s.next
}

func (m *Machine) run() {
	burst := m.burst
	var last, s *step
	for burst.Continues() {
		if s == nil {
			s = m.stepAfter(last)
			if s == nil {
				burst.End(m.memory.Failure(), "")
				return
			}
		}
		last = s
		s = m.runStep(s)
		if m.stopped {
			return
		}
		burst.Retire(int(last.cost))
	}
}

func (m *Machine) runStep(s *step) *step {
	m.pc = m.registers[decode.NextPC].bits
	m.registers[decode.NextPC].bits += uint64(s.length)
	return s.run(m, s)
}

// A visit is a step that was looked up in this burst.
type visit struct {
	pc   uint64
	step *step
}

// keptVisits is the size of the table that spares most returns and far calls a search.
const keptVisits = 128

// stepAfter looks up the step at the next address, and links the last one to it if it may.
func (m *Machine) stepAfter(last *step) *step {
	pc := m.registers[decode.NextPC].bits
	visited := &m.visits[(pc^pc/keptVisits)%keptVisits]
	if visited.pc != pc || visited.step == nil {
		*visited = visit{pc, m.code.At(pc)}
	}
	s := visited.step
	if last == nil || s == nil || m.pc/interp.PageSize != (pc+uint64(s.length)-1)/interp.PageSize {
		return s
	}
	switch {
	case s.length == 0, m.pc/interp.PageSize != pc/interp.PageSize:
	case pc == m.pc+uint64(last.length):
		last.next = s
	case pc == m.pc+uint64(last.length)+uint64(last.immediate):
		last.target = s
	}
	return s
}
