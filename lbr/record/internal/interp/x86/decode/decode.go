package decode

import (
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/pgokit/pgokit/internal/arch"
)

// Decode returns the instruction with which code begins, and whether there is one.
// It may accept an encoding that a processor refuses for a reserved bit.
func Decode(code []byte) (Inst, bool) {
	code = code[:min(len(code), arch.MaxInstSize)]
	var in Inst
	if in.decodeCommon(code) {
		return in, true
	}
	return decodeAny(code)
}

// decodeAny takes any instruction. x86asm accepts some that are cut short, so it gets
// zeros after the code, and the size tells whether it has used them.
func decodeAny(code []byte) (Inst, bool) {
	var padded [2 * arch.MaxInstSize]byte
	copy(padded[:], code)
	in, ok := decodePadded(padded[:])
	if !ok || int(in.Size) > len(code) {
		return Inst{}, false
	}
	return in, true
}

func decodePadded(code []byte) (Inst, bool) {
	p := readPrefixes(code)
	rest := code[p.size:]
	if p.ambiguous {
		return Inst{}, false
	}
	var in Inst
	in.Width = 16
	in.Lock = p.lock
	in.Repeat = p.repeat
	in.IsWide = p.rex&rexW != 0
	in.Is16Bit = p.operandSize && !in.IsWide
	in.Address = Address{Segment: p.segment, Base: Zero, Index: Zero, Is32Bit: p.addressSize}

	var parsed x86asm.Inst
	var ok bool
	newer := findNewer(p, rest)
	switch {
	case newer != nil:
		parsed, ok = newer.decode(p, rest)
		in.Name = newer.name
	case rest[0] == twoByteVEX, rest[0] == threeByteVEX, rest[0] == fourByteEVEX:
		parsed, ok = in.decodeVector(p, rest)
		in.Name = mnemonic(parsed.Op)
	default:
		parsed, ok = decodeLegacy(code)
		ok = ok && !mayBeAnother(p, rest, parsed.Op) && !differsByMaker(p, parsed.Op)
		parsed.Len -= p.size
		in.Name = mnemonic(parsed.Op)
	}
	if !ok || !in.setOperands(&parsed, rest) {
		return Inst{}, false
	}
	in.Size = uint8(p.size + parsed.Len)
	if isX87 := rest[0]&0xf8 == 0xd8; isX87 {
		in.X87Opcode = [2]byte(rest)
	}
	return in, true
}

func decodeLegacy(code []byte) (parsed x86asm.Inst, ok bool) {
	parsed, err := x86asm.Decode(code, 64)
	for _, prefix := range parsed.Prefix {
		if prefix&x86asm.PrefixInvalid != 0 {
			return parsed, false
		}
	}
	return parsed, err == nil && parsed.Op != 0
}

// mayBeAnother reports whether a prefix that x86asm ignores may make a newer instruction
// of the opcode, as 66 makes clwb of xsaveopt.
func mayBeAnother(p prefixes, code []byte, op x86asm.Op) bool {
	const crowdedOpcodes = "\x01\xae\xc7"
	if code[0] != escape || op == x86asm.RDFSBASE || op == x86asm.RDGSBASE {
		return false
	}
	return (p.operandSize || p.repeat != Once) && strings.IndexByte(crowdedOpcodes, code[1]) >= 0
}

// differsByMaker reports whether processors disagree on what a needless prefix does.
func differsByMaker(p prefixes, op x86asm.Op) bool {
	switch op {
	case x86asm.LOOPE, x86asm.LOOPNE:
		// AMD's take the condition from the prefix.
		return p.repeat != Once
	case x86asm.PAUSE:
		// AMD's exchange rax and r8.
		return p.rex&rexB != 0
	}
	return false
}

func mnemonic(op x86asm.Op) string {
	name := strings.ToLower(op.String())
	if stringSizes[op] != 0 {
		return name[:len("movs")]
	}
	// x86asm has suffixes for some encodings of one mnemonic.
	name, _, _ = strings.Cut(name, "_")
	if strings.HasPrefix(name, "vpcmp") {
		return strings.TrimSuffix(name, "64")
	}
	return name
}

// stringSizes has the size of an element of each string instruction.
var stringSizes = map[x86asm.Op]int{
	x86asm.MOVSB: 1, x86asm.MOVSW: 2, x86asm.MOVSD: 4, x86asm.MOVSQ: 8,
	x86asm.CMPSB: 1, x86asm.CMPSW: 2, x86asm.CMPSD: 4, x86asm.CMPSQ: 8,
	x86asm.STOSB: 1, x86asm.STOSW: 2, x86asm.STOSD: 4, x86asm.STOSQ: 8,
	x86asm.LODSB: 1, x86asm.LODSW: 2, x86asm.LODSD: 4, x86asm.LODSQ: 8,
	x86asm.SCASB: 1, x86asm.SCASW: 2, x86asm.SCASD: 4, x86asm.SCASQ: 8,
}

// setOperands reports whether it could. The code is what follows the legacy prefixes.
func (in *Inst) setOperands(parsed *x86asm.Inst, code []byte) bool {
	if size := stringSizes[parsed.Op]; size != 0 {
		parsed.MemBytes = size
	}
	hasVector := false
	for i, arg := range parsed.Args {
		isWriteMask := i == 1 && in.WriteMask != 0
		if arg == nil || isWriteMask {
			continue
		}
		if in.Count == len(in.Operands) {
			return false
		}
		operand := in.operand(parsed, arg, code)
		hasVector = hasVector || operand.Kind == Vector || operand.Kind == Mask
		in.Operands[in.Count] = operand
		in.Count++
	}
	if in.WriteMask != 0 && parsed.Args[1] != x86asm.K0+x86asm.Reg(in.WriteMask-K0) {
		return false
	}
	// APX has EVEX forms of integer instructions, which may leave the flags alone.
	return hasVector || in.Encoding != EVEX || strings.HasPrefix(in.Name, "vcvt")
}

func (in *Inst) operand(parsed *x86asm.Inst, arg x86asm.Arg, code []byte) Operand {
	switch arg := arg.(type) {
	case x86asm.Reg:
		return register(arg)
	case x86asm.Mem:
		in.setAddress(arg, code)
		return Operand{Kind: Memory, Size: uint8(parsed.MemBytes)}
	case x86asm.Imm:
		in.Immediate = uint64(arg)
	case x86asm.Rel:
		in.Immediate = uint64(arg)
	}
	return Operand{Kind: Immediate, Size: 8}
}

func (in *Inst) setAddress(mem x86asm.Mem, code []byte) {
	address := &in.Address
	// x86asm does not extend the sign of 32 bits. Only some moves have 64.
	address.Displacement = uint64(int32(mem.Disp))
	if hasWholeAddress := code[0]&0xfc == 0xa0; hasWholeAddress {
		address.Displacement = uint64(mem.Disp)
	}
	switch {
	case mem.Base == x86asm.RIP, mem.Base == x86asm.EIP, in.Encoding != Legacy && isRelativeToPC(code):
		address.Base = NextPC
	case mem.Base != 0:
		address.Base = register(mem.Base).Register
	}
	index := register(mem.Index)
	switch index.Kind {
	case General:
		address.Index = index.Register
	case Vector:
		address.VectorIndex = index.Register
	default:
		return
	}
	for 2<<address.Scale <= mem.Scale {
		address.Scale++
	}
}

// registerRuns has the runs of x86asm's register numbers.
var registerRuns = []struct {
	first, last x86asm.Reg
	operand     Operand // for the first
}{
	{x86asm.RAX, x86asm.R15, Operand{Kind: General, Size: 8}},
	{x86asm.EAX, x86asm.R15L, Operand{Kind: General, Size: 4}},
	{x86asm.AX, x86asm.R15W, Operand{Kind: General, Size: 2}},
	{x86asm.AL, x86asm.BL, Operand{Kind: General, Size: 1}},
	{x86asm.AH, x86asm.BH, Operand{Kind: General, Size: 1, Shift: 8}},
	{x86asm.SPB, x86asm.R15B, Operand{Kind: General, Register: RSP, Size: 1}},
	{x86asm.X0, x86asm.X31, Operand{Kind: Vector, Size: 16}},
	{x86asm.Y0, x86asm.Y31, Operand{Kind: Vector, Size: 32}},
	{x86asm.Z0, x86asm.Z31, Operand{Kind: Vector, Size: 64}},
	{x86asm.K0, x86asm.K7, Operand{Kind: Mask, Register: K0, Size: 8}},
	{x86asm.F0, x86asm.F7, Operand{Kind: X87, Size: 10}},
}

func register(reg x86asm.Reg) Operand {
	for _, run := range registerRuns {
		if run.first <= reg && reg <= run.last {
			operand := run.operand
			operand.Register += Register(reg - run.first)
			return operand
		}
	}
	return Operand{Kind: Other}
}
