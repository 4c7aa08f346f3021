package arm64

import (
	"encoding/binary"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

var (
	seed   = flag.Uint64("seed", 1, "of the random instructions and operands")
	trials = flag.Int("trials", 60, "try each form of each row this many times")
)

// allEntries returns each row in each of its forms.
func allEntries() []*entry {
	var entries []*entry
	seen := make(map[*entry]bool)
	for _, list := range sharedIndex() {
		for _, e := range list {
			if !seen[e] {
				seen[e] = true
				entries = append(entries, e)
			}
		}
	}
	return entries
}

func (e *entry) String() string {
	return fmt.Sprintf("%s (%08x under %08x)", e.row.name, e.bits, e.mask)
}

// A generator makes instructions, and operands that are often at the edge of something.
type generator struct {
	*rand.Rand
	width  uint8     // of most lanes in this snapshot
	recent [4]uint64 // values of lanes, which are used again so that some are equal
}

func newGenerator() *generator { return &generator{Rand: rand.New(rand.NewPCG(*seed, 0))} }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// instruction returns a word that the decoder takes for an entry.
func (g *generator) instruction(t *testing.T, e *entry) (word, *inst) {
	t.Helper()
	const attempts = 10_000
	in := new(inst)
	for range attempts {
		w := word(g.Uint32())
		shared := word(g.Uint32N(32))
		for _, field := range []uint8{rd, rn, rm, ra} {
			switch g.IntN(12) {
			case 0:
				w |= 31 << field
			case 1:
				w &^= 31 << field
			case 2, 3:
				w = w&^(31<<field) | shared<<field
			}
		}
		w = w&^e.mask | e.bits
		if sharedIndex().find(w, in) == e {
			return w, in
		}
	}
	t.Fatalf("no word is decoded as %v", e)
	return 0, nil
}

func (g *generator) float() float64 {
	edges := [...]float64{
		0, 0.5, 1, 1.5, 2.5, 1 << 23, 1 << 31, 1 << 32, 1 << 52, 1 << 63, 1 << 64, math.Inf(1),
		math.MaxFloat32, math.MaxFloat64, 0x1p-126, 0x1p-149, 0x1p-1022, 0x1p-1074,
	}
	switch g.IntN(3) {
	case 0:
		return edges[g.IntN(len(edges))]
	case 1:
		return float64(g.IntN(40)) / 4
	}
	return math.Ldexp(g.Float64(), g.IntN(80)-10)
}

func (g *generator) floatBits(width uint8) uint64 {
	value := g.float()
	bits := math.Float64bits(value)
	if width < 64 {
		bits = uint64(math.Float32bits(float32(value)))
	}
	if g.oneIn(4) {
		bits += g.Uint64N(3) - 1
	}
	if g.oneIn(8) {
		// This is nearly always a NaN, quiet or signalling.
		bits = lane.Ones(width) ^ g.Uint64N(lane.Ones(width)>>(7+width/16))
	}
	return bits ^ g.Uint64N(2)<<(width-1)
}

func (g *generator) laneValue(width uint8, isFloat bool) uint64 {
	slot := &g.recent[g.IntN(len(g.recent))]
	kind := g.IntN(8)
	switch {
	case kind == 0:
		// The value is used again.
	case kind == 1:
		*slot = g.Uint64()
	case isFloat && width >= 32:
		*slot = g.floatBits(width)
	case kind == 2:
		*slot = 1<<(width-1) + g.Uint64N(3) - 1
	case kind == 3:
		*slot = g.Uint64N(5) - 2
	case kind == 4:
		*slot = g.Uint64N(140) - 70
	case kind == 5:
		*slot = 1<<g.UintN(uint(width)) + g.Uint64N(3) - 1
	default:
		*slot = uint64(int64(g.Uint64()) >> g.IntN(64))
	}
	return *slot & lane.Ones(width)
}

// lanes returns 64 bits of lanes.
func (g *generator) lanes(isFloat bool) (value uint64) {
	width := g.width
	if g.oneIn(4) {
		width = 8 << g.IntN(4)
	}
	for at := uint8(0); at < 64; at += width {
		value |= g.laneValue(width, isFloat) << at
	}
	return value
}

func (g *generator) fill(bytes []byte, next func() uint64) {
	for at := 0; at < len(bytes); at += 8 {
		binary.LittleEndian.PutUint64(bytes[at:], next())
	}
}

// snapshot returns an instruction with random operands.
func (g *generator) snapshot(w word, in *inst) *snapshot {
	s := &snapshot{pc: codeAddr, nzcv: g.Uint64N(16) << flagsShift}
	s.code[0] = w
	g.width = 64
	if in.SourceBits != 0 {
		g.width = in.SourceBits
	}
	g.fill(rawBytes(&s.x), func() uint64 { return g.lanes(false) })
	g.fill(s.window[:], g.Uint64)
	g.fill(rawBytes(&s.v), g.Uint64)
	if in.has(usesVectors) {
		g.fill(rawBytes(&s.v), func() uint64 { return g.lanes(in.has(floating)) })
	}
	if g.oneIn(20) {
		s.fpcr = 1 << (22 + g.IntN(4))
	}
	g.suit(s, in)
	return s
}

// suit changes the operands of the instructions that random ones would seldom get far with.
func (g *generator) suit(s *snapshot, in *inst) {
	w := s.code[0]
	isLoadOrStore := w.bit(27) && !w.bit(25)
	isBranchToRegister := w.field(31, 25) == 0b1101011
	switch {
	case isLoadOrStore && in.n != zr:
		g.aimAtWindow(s, in)
	case isBranchToRegister && in.n != zr:
		s.x[in.n] = g.tagged(codeAddr + 64 + g.Uint64N(1<<26)*instSize)
	case in.row.name == "dc zva" && in.d != zr:
		s.x[in.d] = g.tagged(windowAddr + g.Uint64N(windowSize))
	case in.row.name == "msr fpcr" && in.d != zr && g.oneIn(2):
		s.x[in.d] = g.Uint64N(32) << 22
	}
}

// tagged sometimes fills the top byte of an address.
func (g *generator) tagged(addr uint64) uint64 {
	if g.oneIn(4) {
		return addr | g.Uint64()<<56
	}
	return addr
}

// aimAtWindow gives the base register the value with which the interpreter reaches
// the middle of the window. If it is wrong about that, the reference goes elsewhere.
func (g *generator) aimAtWindow(s *snapshot, in *inst) {
	offset := windowSize/2 - 64 + g.Uint64N(80)
	if !g.oneIn(3) {
		offset &^= vectorSize - 1
	}
	var probe state
	if in.m != zr && in.m != in.n {
		probe.regs[in.m].value = s.x[in.m]
	}
	isAtomic := in.cost >= atomicCost/2
	s.x[in.n] = g.tagged(windowAddr + offset)
	if !isAtomic {
		s.x[in.n] -= probe.address(in)
		return
	}
	// A comparison with random memory would never find it equal.
	for i := range in.row.count {
		expected := pairedWith(in.m, i)
		if expected < sp && !g.oneIn(4) {
			copy(s.window[offset+uint64(i*in.size):], rawBytes(&s.x[expected]))
		}
	}
}
