package arm64

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unsafe"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// The memory in which the tests run instructions, as testdata/reference.c maps it.
const (
	codeAddr = 0x3_0000_0000
	// Each word around the page of code is its address times literalFactor.
	literalReach  = 0x101000
	literalFactor = 0x9e3779b97f4a7c15
	// The window is the middle of two pages of data.
	dataAddr   = 0x3_4000_0000
	windowSize = 1024
	windowAddr = dataAddr + interp.PageSize - windowSize/2
)

// A machine is what instructions can learn about the processor and the thread.
type machine struct{ dczid, threadPointer, signatureMask, vectorLength uint64 }

func (m machine) ThreadPointer() (uint64, bool) { return m.threadPointer, true }

func (m machine) SignatureMask() (uint64, bool) { return m.signatureMask, true }

func (m machine) VectorLength() (uint64, bool) { return m.vectorLength, m.vectorLength != 0 }

// typicalMachine is for the tests that need no reference.
var typicalMachine = machine{dczid: 4, threadPointer: 0x7f12_3456_7000, signatureMask: 0x7f << 48, vectorLength: 32}

// A snapshot is a few instructions, and all that they can change. As a mask, it
// has ones in what is unknown.
type snapshot struct {
	x              [32]uint64 // the last is sp
	pc, nzcv, fpcr uint64
	signal         uint64 // that stopped the reference
	v              [32][vectorSize]byte
	window         [windowSize]byte
	code           [8]word
}

// rawBytes returns the memory of a value.
func rawBytes[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// A part is one register of a snapshot, or one line of its window.
type part struct {
	name  string
	bytes []byte
}

func (s *snapshot) parts() []part {
	parts := []part{{"pc", rawBytes(&s.pc)}, {"nzcv", rawBytes(&s.nzcv)}, {"fpcr", rawBytes(&s.fpcr)}}
	for i := range s.x {
		parts = append(parts, part{fmt.Sprint("x", i), rawBytes(&s.x[i])}, part{fmt.Sprint("v", i), s.v[i][:]})
	}
	for at := 0; at < windowSize; at += vectorSize {
		parts = append(parts, part{fmt.Sprintf("%#x", windowAddr+uint64(at)), s.window[at:][:vectorSize]})
	}
	return parts
}

// operands describes the registers that the usual fields of the first instruction name.
func (s *snapshot) operands() string {
	text := fmt.Sprintf("nzcv %x, fpcr %x", s.nzcv>>flagsShift, s.fpcr)
	for _, field := range []uint8{rd, rn, rm, ra} {
		i := s.code[0].reg(field)
		text += fmt.Sprintf("\nx%-2d %016x  v%-2d %016x", i, s.x[i], i, halvesOf(&s.v[i]))
	}
	return text
}

// An outcome is what the interpreter has made of a snapshot.
type outcome struct {
	snapshot
	unknown snapshot
	burst   interp.Burst
}

func agreeWhereKnown(got, want, unknown []byte) bool {
	for i := range got {
		if (got[i]^want[i])&^unknown[i] != 0 {
			return false
		}
	}
	return true
}

// mistakes describes what is known, but is not as in want. It is "" if nothing is.
func (o *outcome) mistakes(want snapshot) string {
	want.signal = o.signal
	if o.snapshot == want || agreeWhereKnown(rawBytes(&o.snapshot), rawBytes(&want), rawBytes(&o.unknown)) {
		return ""
	}
	var text strings.Builder
	wanted, unknowns := want.parts(), o.unknown.parts()
	for i, got := range o.parts() {
		if !agreeWhereKnown(got.bytes, wanted[i].bytes, unknowns[i].bytes) {
			fmt.Fprintf(&text, "%s has the bytes %x, want %x\n", got.name, got.bytes, wanted[i].bytes)
		}
	}
	return text.String()
}

func (o *outcome) isAllKnown() bool { return o.unknown == snapshot{} }

// A sandbox interprets snapshots. It is their process and their thread.
type sandbox struct {
	machine
	memory *interp.Memory
	cpu    *CPU
	before *snapshot
}

func newSandbox(m machine) *sandbox {
	memory := interp.NewMemory()
	return &sandbox{machine: m, memory: memory, cpu: NewCPU(memory, m.dczid)}
}

func (s *sandbox) ReadPage(addr uint64, page *interp.Page) bool {
	const half = windowSize / 2
	clear(page[:])
	switch {
	case addr == codeAddr:
		copy(page[:], rawBytes(&s.before.code))
	case addr == dataAddr:
		copy(page[interp.PageSize-half:], s.before.window[:half])
	case addr == dataAddr+interp.PageSize:
		copy(page[:], s.before.window[half:])
	case codeAddr-literalReach <= addr && addr < codeAddr+literalReach:
		for at := uint64(0); at < interp.PageSize; at += 8 {
			binary.LittleEndian.PutUint64(page[at:], (addr+at)*literalFactor)
		}
	default:
		return false
	}
	return true
}

func (s *sandbox) ReadVectors(vectors *Vectors) bool {
	*vectors = Vectors{V: s.before.v, FPCR: uint32(s.before.fpcr)}
	return true
}

// run interprets a snapshot for a burst of some length. What the mask hidden has
// is unknown from the start; it may be nil.
func (s *sandbox) run(before, hidden *snapshot, length int) *outcome {
	o := new(outcome)
	s.before = before
	o.burst.Reset(interp.Limits{Length: length, Effort: 1 << 30})
	s.memory.Reset(s, &o.burst)
	registers := Registers{X: [31]uint64(before.x[:]), SP: before.x[sp], PC: before.pc, PState: before.nzcv}
	s.cpu.start(&registers, s, &o.burst)
	if hidden != nil {
		s.hide(hidden)
	}
	s.cpu.loop()
	s.collect(o)
	return o
}

func byteMaskOf(mask []byte) (unknownBytes interp.ByteMask) {
	for i, b := range mask {
		unknownBytes |= interp.ByteMask(b&1) << i
	}
	return unknownBytes
}

func fillMask(mask []byte, unknownBytes interp.ByteMask) {
	for i := 0; unknownBytes>>i != 0; i++ {
		mask[i] = -byte(unknownBytes >> i & 1)
	}
}

func (s *sandbox) hide(hidden *snapshot) {
	c := s.cpu
	c.fetchVectors()
	for i := range hidden.x {
		c.regs[i].state = certainty(hidden.x[i]) & unknown
		c.vectors[i].unknown = uint16(byteMaskOf(hidden.v[i][:]))
	}
	c.flagsState = certainty(hidden.nzcv) & unknown
	c.fpcr.state = certainty(hidden.fpcr) & unknown
	for at := 0; at < windowSize; at += interp.MaxAccess {
		unknownBytes := byteMaskOf(hidden.window[at:][:interp.MaxAccess])
		s.memory.StoreBytes(windowAddr+uint64(at), s.before.window[at:][:interp.MaxAccess], unknownBytes)
	}
}

func (s *sandbox) collect(o *outcome) {
	c := s.cpu
	if !c.hasVectors {
		c.fetchVectors()
	}
	maskOf := func(state certainty) uint64 { return -uint64(state & unknown) }
	for i := range o.x {
		o.x[i] = c.regs[i].value
		o.unknown.x[i] = maskOf(c.regs[i].state)
		c.vectors[i].putBytes(&o.v[i])
		fillMask(o.unknown.v[i][:], interp.ByteMask(c.vectors[i].unknown))
	}
	o.pc = c.pc
	o.code = s.before.code
	o.nzcv = uint64(c.nzcv) << flagsShift
	o.unknown.nzcv = maskOf(c.flagsState)
	o.fpcr = c.fpcr.value
	o.unknown.fpcr = maskOf(c.fpcr.state)
	for at := 0; at < windowSize; at += interp.MaxAccess {
		unknownBytes := s.memory.LoadBytes(windowAddr+uint64(at), o.window[at:][:interp.MaxAccess])
		fillMask(o.unknown.window[at:], unknownBytes)
	}
}
