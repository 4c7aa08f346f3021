package arch

import "encoding/binary"

// The opcode maps say with one letter what follows each opcode:
//
//	.  nothing                     m  a ModRM operand
//	b  an 8-bit immediate          B  ModRM, and an 8-bit immediate
//	w  a 16-bit immediate          W  ModRM, and two 8-bit immediates after a 66 or F2 prefix
//	z  a 16- or 32-bit immediate   Z  ModRM, and such an immediate
//	v  an immediate of any size    t  ModRM, and an immediate if it selects TEST
//	a  an address                  r  a ModRM byte that always names registers
//	e  ENTER's three bytes         D  ModRM, and a 32-bit immediate
//	j  an 8-bit displacement       J  a 16- or 32-bit displacement
//	p  it is a prefix              x  it leads to another map
//	-  it is invalid in 64-bit mode
const (
	//           0123456789abcdef
	oneByte = "" +
		"mmmmbz--mmmmbz-x" + // 0
		"mmmmbz--mmmmbz--" + // 1
		"mmmmbzp-mmmmbzp-" + // 2
		"mmmmbzp-mmmmbzp-" + // 3
		"pppppppppppppppp" + // 4
		"................" + // 5
		"--xmppppzZbB...." + // 6
		"jjjjjjjjjjjjjjjj" + // 7
		"BZ-Bmmmmmmmmmmmx" + // 8
		"..........-....." + // 9
		"aaaa....bz......" + // a
		"bbbbbbbbvvvvvvvv" + // b
		"BBw.xxBZe.w..b-." + // c
		"mmmm-x-.mmmmmmmm" + // d
		"jjjjbbbbJJ-j...." + // e
		"p.pp..tt......mm" //   f

	// After 0F.
	twoByte = "" +
		"mmmm-.....-.-m.B" + // 0
		"mmmmmmmmmmmmmmmm" + // 1
		"rrrr----mmmmmmmm" + // 2
		"......-.x-x-----" + // 3
		"mmmmmmmmmmmmmmmm" + // 4
		"mmmmmmmmmmmmmmmm" + // 5
		"mmmmmmmmmmmmmmmm" + // 6
		"BBBBmmm.Wm--mmmm" + // 7
		"JJJJJJJJJJJJJJJJ" + // 8
		"mmmmmmmmmmmmmmmm" + // 9
		"...mBmmm...mBmmm" + // a
		"mmmmmmmmmmBmmmmm" + // b
		"mmBmBBBm........" + // c
		"mmmmmmmmmmmmmmmm" + // d
		"mmmmmmmmmmmmmmmm" + // e
		"mmmmmmmmmmmmmmmm" //   f
)

// An x86 is the state of decoding one instruction.
type x86 struct {
	code   *[Window]byte
	n      uint8 // bytes read
	opcode byte
	legacy bool // the opcode is of the one-byte map
	wide   bool // REX.W
	size16 bool // a 66 prefix
	addr32 bool // a 67 prefix
	repne  bool // an F2 prefix
}

// x86MaxSize is the length at which a processor gives up on an instruction.
const x86MaxSize = 15

func (d *x86) peek() byte { return d.code[d.n%Window] }

func (d *x86) next() byte {
	d.n++
	return d.code[(d.n-1)%Window]
}

// decodeX86 knows the shape of each opcode rather than each instruction, so
// that it is right for instructions that are newer than it is.
func decodeX86(code []byte) Inst {
	var d x86
	if len(code) >= Window {
		d.code = (*[Window]byte)(code)
	} else {
		d.code = new([Window]byte)
		copy(d.code[:], code)
	}
	var i Inst
	hasOpcode := d.readPrefixes()
	if hasOpcode {
		i = d.readOperands(d.readOpcode())
	} else {
		i.Size = d.n
	}
	if int(i.Size) > min(len(code), x86MaxSize) {
		return Inst{}
	}
	return i
}

// readPrefixes reports whether an opcode follows. LLVM, whose counts per
// instruction a profile has to match, takes a leading LOCK and the lock
// elision hints as instructions of their own.
func (d *x86) readPrefixes() bool {
	for oneByte[d.peek()] == 'p' && d.n < x86MaxSize {
		prefix := d.next()
		d.wide = prefix&0xf8 == 0x48
		switch prefix {
		case 0x66:
			d.size16 = true
		case 0x67:
			d.addr32 = true
		case 0xf0:
			if d.n == 1 {
				return false
			}
		case 0xf2, 0xf3:
			if isElisionHint(prefix, d.peek()) {
				return false
			}
			d.repne = prefix == 0xf2
		}
	}
	return true
}

// isElisionHint reports whether an F2 or F3 prefix is XACQUIRE or XRELEASE.
func isElisionHint(prefix, next byte) bool {
	switch {
	case prefix == 0xf3 && next == 0x90: // PAUSE
		return false
	case next == 0xf0, next&0xfe == 0x86, next&0xf8 == 0x90: // LOCK, XCHG
		return true
	}
	return prefix == 0xf3 && (next&0xfe == 0x88 || next&0xfe == 0xc6) // MOV
}

// readOpcode returns the letter of the opcode.
func (d *x86) readOpcode() byte {
	d.opcode = d.next()
	if shape := oneByte[d.opcode]; shape != 'x' {
		d.legacy = true
		return shape
	}
	switch d.opcode {
	case 0x0f:
		return d.readTwoByte()
	case 0xc5: // two-byte VEX
		d.n++
		return d.readVector(1)
	case 0x8f: // XOP, unless it is POP
		if d.peek()&0x38 == 0 {
			return 'm'
		}
		fallthrough
	case 0xc4: // three-byte VEX
		opcodeMap := d.next() & 0x1f
		d.n++
		return d.readVector(opcodeMap)
	case 0x62: // EVEX
		opcodeMap := d.next() & 7
		payload := d.next()
		d.wide = payload&0x80 != 0
		d.size16 = payload&3 == 1
		d.n++
		return d.readVector(opcodeMap)
	}
	// REX2 selects the map itself.
	payload := d.next()
	d.wide = payload&8 != 0
	if payload&0x80 != 0 {
		return d.readTwoByte()
	}
	d.opcode = d.next()
	d.legacy = true
	if d.opcode == 0xa1 {
		return 'A' // JMPABS
	}
	if d.opcode == 0x8f {
		return 'm' // POP
	}
	return oneByte[d.opcode]
}

func (d *x86) readTwoByte() byte {
	d.opcode = d.next()
	switch d.opcode {
	case 0x38:
		d.n++
		return 'm'
	case 0x3a:
		d.n++
		return 'B'
	}
	return twoByte[d.opcode]
}

// readVector returns the letter of an opcode after a VEX, EVEX or XOP prefix.
func (d *x86) readVector(opcodeMap byte) byte {
	opcode := d.next()
	switch opcodeMap {
	case 1:
		if shape := twoByte[opcode]; shape == 'B' || opcode == 0x77 { // VZEROUPPER has no operand.
			return shape
		}
		return 'm'
	case 2, 5, 6, 9:
		return 'm'
	case 3, 8:
		return 'B'
	case 7, 10:
		return 'D'
	case 4: // APX's forms of the one-byte map
		d.opcode = opcode
		if opcode == 0x24 || opcode == 0x2c { // SHLD, SHRD
			return 'B'
		}
		if shape := oneByte[opcode]; shape == 'B' || shape == 'Z' || shape == 't' {
			return shape
		}
		return 'm'
	}
	return '-'
}

func (d *x86) readOperands(shape byte) Inst {
	modRM := d.peek()
	var immediate uint8
	switch shape {
	case '.':
	case 'b', 'r', 'j':
		immediate = 1
	case 'w':
		immediate = 2
	case 'e':
		immediate = 3
	case 'z', 'J':
		immediate = d.operandSize()
		if d.legacy && d.opcode == 0xe8 {
			immediate = 4 // Linkers pad calls with 66.
		}
	case 'v':
		immediate = d.operandSize()
		if d.wide {
			immediate = 8
		}
	case 'a':
		immediate = 8
		if d.addr32 {
			immediate = 4
		}
	case 'A':
		// Its target is absolute, which an Inst cannot hold.
		return Inst{Size: d.n + 8, Kind: IndirectJump}
	case 'm', 'B', 'W', 'Z', 'D', 't':
		d.skipModRM()
		immediate = d.immediateAfterModRM(shape, modRM)
	default:
		return Inst{}
	}
	kind, ok := d.kind(shape, modRM)
	if !ok {
		return Inst{}
	}
	i := Inst{Size: d.n + immediate, Kind: kind, MayTrap: d.mayTrap()}
	if kind.IsDirect() {
		unused := 32 - 8*immediate
		i.Offset = int32(binary.LittleEndian.Uint32(d.code[d.n:])<<unused) >> unused
	}
	return i
}

func (d *x86) mayTrap() bool {
	if d.legacy {
		return d.opcode == 0xcc || d.opcode == 0xf4 // INT3, HLT
	}
	return d.opcode == 0x0b || d.opcode == 0xb9 || d.opcode == 0xff // UD2, UD1, UD0
}

func (d *x86) operandSize() uint8 {
	if d.size16 && !d.wide {
		return 2
	}
	return 4
}

func (d *x86) skipModRM() {
	modRM := d.next()
	mod, base := modRM>>6, modRM&7
	if mod != 3 && base == 4 {
		base = d.next() & 7 // SIB
	}
	switch {
	case mod == 1:
		d.n++
	case mod == 2, mod == 0 && base == 5:
		d.n += 4
	}
}

func (d *x86) immediateAfterModRM(shape, modRM byte) uint8 {
	isTest := shape == 't' && modRM&0x30 == 0
	switch {
	case shape == 'B', isTest && d.opcode == 0xf6:
		return 1
	case shape == 'Z', isTest:
		return d.operandSize()
	case shape == 'W' && modRM >= 0xc0 && (d.size16 || d.repne): // EXTRQ, INSERTQ
		return 2
	case shape == 'D':
		return 4
	}
	return 0
}

// kindsOfFF has the kind of each operation that opcode FF can select. The last is invalid.
var kindsOfFF = [8]Kind{2: IndirectCall, 3: IndirectCall, 4: IndirectJump, 5: IndirectJump}

// kind returns the instruction's kind, and whether it is one at all.
func (d *x86) kind(shape, modRM byte) (Kind, bool) {
	if d.legacy {
		switch d.opcode {
		case 0xe8:
			return Call, true
		case 0xe9, 0xeb:
			return Jump, true
		case 0xc2, 0xc3, 0xca, 0xcb, 0xcf:
			return Return, true
		case 0xc7:
			if modRM == 0xf8 { // XBEGIN
				return CondJump, true
			}
		case 0xff:
			operation := modRM >> 3 & 7
			return kindsOfFF[operation], operation != 7
		}
	}
	if shape == 'j' || shape == 'J' {
		return CondJump, true
	}
	return Plain, true
}
