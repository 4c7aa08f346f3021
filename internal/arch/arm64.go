package arch

import "encoding/binary"

// arm64Size is the size of every instruction.
const arm64Size = 4

// decodeARM64 tells branches by their bits. Every other word is taken as a
// plain instruction, so that no extension of the architecture makes a gap.
func decodeARM64(code []byte) Inst {
	if len(code) < arm64Size {
		return Inst{}
	}
	w := binary.LittleEndian.Uint32(code)
	// direct is a branch with a signed count of words in the given field.
	direct := func(kind Kind, low, width uint) Inst {
		words := int32(w<<(32-low-width)) >> (32 - width)
		return Inst{Size: arm64Size, Kind: kind, Offset: (words - 1) * arm64Size}
	}
	switch {
	case w&0xffff0000 == 0, w&0xffe0001f == 0xd4200000: // UDF, BRK
		return Inst{Size: arm64Size, MayTrap: true}
	case w&0x1c000000 != 0x14000000: // not in the group of branches and system instructions
	case w&0xfc000000 == 0x14000000: // B
		return direct(Jump, 0, 26)
	case w&0xfc000000 == 0x94000000: // BL
		return direct(Call, 0, 26)
	case w&0xff000000 == 0x54000000, w&0x7e000000 == 0x34000000: // B.cond, BC.cond; CBZ, CBNZ
		return direct(CondJump, 5, 19)
	case w&0x7e000000 == 0x36000000: // TBZ, TBNZ
		return direct(CondJump, 5, 14)
	case w&0x7e000000 == 0x74000000: // CB<cc>, CBB<cc>, CBH<cc>
		return direct(CondJump, 5, 9)
	case w&0xffc0001f == 0x5500001f: // RETAASPPC, RETABSPPC
		return Inst{Size: arm64Size, Kind: Return}
	case w&0xfe1f0000 == 0xd61f0000: // to a register, with or without authentication
		switch w >> 21 & 0xf {
		case 0, 8: // BR, BRAA...
			return Inst{Size: arm64Size, Kind: IndirectJump}
		case 1, 9: // BLR, BLRAA...
			return Inst{Size: arm64Size, Kind: IndirectCall}
		case 2, 4, 5: // RET, ERET, DRPS
			return Inst{Size: arm64Size, Kind: Return}
		}
	}
	return Inst{Size: arm64Size}
}
