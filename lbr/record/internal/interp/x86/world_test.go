package x86

import (
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/host"
)

// The memory of a world is a page of code and two of data.
const (
	codeAddress = 0x1000_0000
	dataAddress = codeAddress + interp.PageSize
	dataSize    = 2 * interp.PageSize
)

// A world is all that one instruction can see.
type world struct {
	Registers
	vectors [decode.Registers][maxWidth]byte
	masks   [maskRegisters]uint64
	mxcsr   uint32
	x87     [xmmOffset]byte // as fxsave stores it
	memory  [interp.PageSize + dataSize]byte
}

func (w *world) data() []byte { return w.memory[interp.PageSize:] }

func (w *world) x87State() x87State {
	return x87FromArea(func(offset uint64, size uint8) *vector {
		var v vector
		copy(v.bytes[:size], w.x87[offset:])
		return &v
	})
}

func (w *world) ReadPage(addr uint64, page *interp.Page) bool {
	if addr-codeAddress >= uint64(len(w.memory)) {
		return false
	}
	copy(page[:], w.memory[addr-codeAddress:])
	return true
}

// someWord returns 8 bytes, in which the edges of integers and floats are common.
func someWord(random *rand.Rand) uint64 {
	edges := [...]float64{0, 1, 0.5, 1.5, 2.5, 1 << 31, 1 << 32, 1 << 63, 1 << 64, 65504, 1e-7, 1e-40, 1e-310, 3e38, 1e308, math.Inf(1), math.NaN()}
	float := func() float64 {
		x := random.NormFloat64() * 100
		if random.IntN(3) == 0 {
			x = math.Copysign(edges[random.IntN(len(edges))], x)
		}
		return x
	}
	switch random.IntN(8) {
	case 0, 1:
		return math.Float64bits(float())
	case 2, 3:
		return uint64(math.Float32bits(float32(float())))<<32 | uint64(math.Float32bits(float32(float())))
	case 4:
		return uint64(random.Int64N(80) - 10)
	case 5:
		return 1<<(8<<random.IntN(4)-1)<<random.IntN(2) - random.Uint64N(2)
	case 6:
		var word uint64
		for range 8 {
			word = word<<8 | uint64("\x00\x01\x02\x7f\x80\xffab"[random.IntN(8)])
		}
		return word
	}
	return random.Uint64()
}

// A worldMaker makes random worlds.
type worldMaker struct {
	random *rand.Rand
	pool   []byte // to cut vectors and memory from
}

var pool = sync.OnceValue(func() (bytes []byte) {
	random := rand.New(rand.NewPCG(*seed, 0))
	for range 1 << 15 {
		bytes = binary.LittleEndian.AppendUint64(bytes, someWord(random))
	}
	return bytes
})

func newWorldMaker(stream int) *worldMaker {
	return &worldMaker{random: rand.New(rand.NewPCG(*seed, uint64(stream))), pool: pool()}
}

func (maker *worldMaker) fill(bytes []byte) {
	copy(bytes, maker.pool[maker.random.IntN(len(maker.pool)-len(bytes))&^7:])
}

// randomize makes w a random world in which the instruction is next, and mostly has its operands in memory that exists.
func (maker *worldMaker) randomize(w *world, code []byte, in *decode.Inst) {
	random := maker.random
	for i := range w.General {
		w.General[i] = someWord(random)
	}
	for i := range w.vectors {
		maker.fill(w.vectors[i][:])
		if i > 0 && random.IntN(3) == 0 {
			// Comparisons need lanes that are equal.
			copy(w.vectors[i][:], w.vectors[0][:random.IntN(maxWidth)])
		}
	}
	for i := range w.masks {
		w.masks[i] = someWord(random)
	}
	maker.fill(w.data())
	const alwaysSet = 0x202
	w.Flags = alwaysSet | flagSet(random.Uint32()).inRFLAGS() | directionFlag&allOnesIf(random.IntN(4) == 0)
	w.mxcsr = initialMXCSR | random.Uint32()&allExceptions&random.Uint32()
	if random.IntN(8) == 0 {
		w.mxcsr |= random.Uint32() & (flushingModes | roundingMode)
	}
	maker.randomizeX87(w)
	w.FSBase = 64 * random.Uint64N(8)
	w.GSBase = 64 * random.Uint64N(8)
	w.PC = codeAddress + random.Uint64N(interp.PageSize-uint64(len(code)))
	maker.aim(w, code, in)
	copy(w.memory[w.PC-codeAddress:], code)
}

func (maker *worldMaker) randomizeX87(w *world) {
	const rounding, doublePrecision, pendingException = 10, 1 << 8, 0x8080
	random := maker.random
	control := initialX87Control ^ random.IntN(4)<<rounding ^ doublePrecision*random.IntN(2)
	binary.LittleEndian.PutUint16(w.x87[:], uint16(control))
	status := uint16(random.Uint32()) &^ pendingException
	binary.LittleEndian.PutUint16(w.x87[x87StatusOffset:], status)
	// Mostly there is room to push one number.
	top := int(status >> 11 & 7)
	w.x87[x87TagsOffset] = bits.RotateLeft8(0xff>>random.IntN(4), top)
	for i := range 8 {
		const integerBit, one, sign = 1 << 63, 0x3fff, 1 << 15
		register := w.x87[x87StackOffset+blockSize*i:]
		binary.LittleEndian.PutUint64(register, someWord(random)|integerBit)
		binary.LittleEndian.PutUint16(register[8:], uint16(one-4+random.IntN(20)+sign*random.IntN(2)))
		if random.IntN(8) == 0 {
			maker.fill(register[:host.LongDoubleSize])
		}
	}
}

// somePointer returns an address in the data, which is mostly aligned, and at times near the end of a page.
func (maker *worldMaker) somePointer() uint64 {
	offset := maker.random.Uint64N(dataSize - interp.PageSize/2)
	switch maker.random.IntN(8) {
	case 0:
		return dataAddress + interp.PageSize<<maker.random.IntN(2) - offset%maxWidth
	case 1:
		return dataAddress + offset
	}
	return dataAddress + offset&^(maxWidth-1)
}

// aim changes the registers that make addresses, and the inputs that few random values suit.
func (maker *worldMaker) aim(w *world, code []byte, in *decode.Inst) {
	random := maker.random
	isOneOf := func(names string) bool { return strings.Contains(" "+names+" ", " "+in.Name+" ") }
	w.General[decode.RSP] = maker.somePointer()
	switch {
	case isOneOf("leave"):
		w.General[decode.RBP] = maker.somePointer()
	case isString(in.Name):
		w.General[decode.RCX] = random.Uint64N(4 << (5 * random.IntN(2)))
		w.General[decode.RSI] = maker.somePointer()
		w.General[decode.RDI] = []uint64{maker.somePointer(), w.General[decode.RSI] + random.Uint64N(9)}[random.IntN(2)]
		return
	case isOneOf("div idiv"):
		w.General[decode.RDX] = -random.Uint64N(2)
	case isOneOf("call jmp ret"):
		for i := range w.General {
			w.General[i] = maker.somePointer()
		}
		fillWith(w.data(), maker.somePointer())
	case isOneOf("popfq"):
		fillWith(w.data(), w.Flags^flagSet(random.Uint32()).inRFLAGS())
	case isOneOf("ldmxcsr vldmxcsr fxrstor fxrstor64"):
		fillWith(w.data(), random.Uint64()&0xffff0000ffff)
	case isOneOf("xrstor xrstor64"):
		// This is a valid header of the standard form, at every aligned address.
		for i := 0; i < dataSize; i += maxWidth {
			clear(w.data()[i+1:][:maxWidth-1])
			w.data()[i] &= 7
		}
		w.General[decode.RAX] &= uint64(usedComponents)
		w.General[decode.RDX] = 0
	case strings.HasPrefix(in.Name, "cmpxchg") && random.IntN(2) == 0:
		fillWith(w.data(), w.General[decode.RAX])
		w.General[decode.RDX] = w.General[decode.RAX] >> (32 * random.IntN(2))
	case strings.Contains(in.Name, "gather"), strings.Contains(in.Name, "scatter"):
		for i := range maxWidth / 8 {
			indexes := uint64(random.Int64N(40) - 8)
			if name := strings.TrimPrefix(in.Name, "vp"); strings.Contains(name, "erd") {
				indexes = indexes<<32 | random.Uint64N(40)
			}
			binary.LittleEndian.PutUint64(w.vectors[in.Address.VectorIndex][8*i:], indexes)
		}
	}
	if hasKind(in.Operands[:], decode.Memory) {
		maker.aimAddress(w, code, in)
	}
}

func isString(name string) bool {
	return slices.Contains([]string{"movs", "stos", "lods", "cmps", "scas"}, name)
}

func fillWith(bytes []byte, word uint64) {
	for i := 0; i < len(bytes); i += 8 {
		binary.LittleEndian.PutUint64(bytes[i:], word)
	}
}

func (maker *worldMaker) aimAddress(w *world, code []byte, in *decode.Inst) {
	address := in.Address
	rest := maker.somePointer() - address.Displacement
	if address.Index != decode.Zero {
		w.General[address.Index] = uint64(maker.random.Int64N(64) - 16)
		rest -= w.General[address.Index] << address.Scale
	}
	if address.Base < decode.Zero {
		w.General[address.Base] = rest
		if address.Is32Bit {
			w.General[address.Base] += maker.random.Uint64() << 32
		}
		return
	}
	if address.Base == decode.NextPC {
		rest -= w.PC + uint64(len(code))
	}
	// There is no register to change, so the displacement is changed in the code.
	old := binary.LittleEndian.AppendUint32(nil, uint32(address.Displacement))
	if at := strings.LastIndex(string(code), string(old)); at > 0 {
		binary.LittleEndian.PutUint32(code[at:], uint32(address.Displacement+rest))
		*in, _ = decode.Decode(code)
	}
}
