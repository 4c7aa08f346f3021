package x86

import (
	"encoding/binary"
	"fmt"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// A bench runs single instructions in worlds.
type bench struct {
	*Machine
	burst interp.Burst
}

func newBench(processor Processor) *bench { return &bench{Machine: New(interp.NewMemory(), processor)} }

// noState is a thread whose extended state cannot be read.
type noState struct{}

func (noState) ExtendedState() []byte { return nil }

func (noState) MayHaveShadowStack() bool { return false }

// enter puts the machine into a world.
func (b *bench) enter(w *world) {
	b.burst.Reset(interp.Limits{Length: 1 << 20, Effort: 1 << 30})
	b.memory.Reset(w, &b.burst)
	b.start(&w.Registers, noState{}, &b.burst)
	b.hasVectors = true
	for i, bytes := range w.vectors {
		b.vectors[i] = vector{bytes: bytes}
	}
	for i, mask := range w.masks {
		b.registers[int(decode.K0)+i] = known(mask)
	}
	b.mxcsr = known(uint64(w.mxcsr))
	b.x87 = w.x87State()
}

// execute runs one instruction, and reports whether it ran to its end.
func (b *bench) execute(code []byte, useShortcut bool) bool {
	var s step
	compileStep(code, &s)
	if !useShortcut {
		s.run = runInFull
	}
	b.runStep(&s)
	return !b.stopped
}

// difference describes the first thing that the machine knows, and that is otherwise in w.
func (b *bench) difference(w *world) string {
	var first string
	check := func(name string, i int, got value, want uint64) {
		if (got.bits^want)&^got.unknown != 0 && first == "" {
			first = fmt.Sprintf("%s %d is %#x (unknown bits %#x), want %#x", name, i, got.bits, got.unknown, want)
		}
	}
	check("rip", 0, b.registers[decode.NextPC], w.PC)
	for i, want := range w.General {
		check("general register", i, b.registers[i], want)
	}
	for i, want := range w.masks {
		check("mask register", i, b.registers[int(decode.K0)+i], want)
	}
	for i, bytes := range w.vectors {
		if bytes == b.vectors[i].bytes {
			continue
		}
		for j := range maxWidth / 8 {
			check(fmt.Sprintf("word %d of vector register", j), i, b.vectors[i].get(j, 8), binary.LittleEndian.Uint64(bytes[8*j:]))
		}
	}
	check("rflags", 0, b.rflags(), w.Flags)
	check("mxcsr", 0, b.mxcsr, uint64(w.mxcsr))
	wantX87 := w.x87State()
	check("x87 control word", 0, b.x87.control, wantX87.control.bits)
	if got, want := &b.x87.unit, &wantX87.unit; b.x87.isKnown {
		const lowBitOfEachTag = 0x5555
		check("x87 status word", 0, known(uint64(got.Status)), uint64(want.Status))
		check("empty x87 registers", 0, known(uint64(got.Tags&(got.Tags>>1)&lowBitOfEachTag)), uint64(want.Tags&lowBitOfEachTag))
		if got.Stack != want.Stack && first == "" {
			first = fmt.Sprintf("the x87 registers are %x, want %x", got.Stack, want.Stack)
		}
	}
	var got vector
	for offset := 0; offset < dataSize; offset += maxWidth {
		want := w.data()[offset:][:maxWidth]
		b.loadVector(known(dataAddress+uint64(offset)), maxWidth, &got)
		for j := 0; j < maxWidth/8 && got.bytes != [maxWidth]byte(want); j++ {
			check("data at", offset+8*j, got.get(j, 8), binary.LittleEndian.Uint64(want[8*j:]))
		}
	}
	return first
}

// undefinedFlags returns the flags that the manuals leave undefined after an instruction.
// For shifts and rotations they are those of most counts.
func undefinedFlags(name string) flagSet {
	switch name {
	case "and", "or", "xor", "test":
		return adjustFlag
	case "andn", "blsi", "blsmsk", "blsr", "bzhi":
		return adjustFlag | parityFlag
	case "bextr":
		return adjustFlag | parityFlag | signFlag
	case "rol", "ror", "rcl", "rcr":
		return overflowFlag
	case "shl", "shr", "sar", "shld", "shrd":
		return overflowFlag | adjustFlag
	case "mul", "imul":
		return allFlags &^ (carryFlag | overflowFlag)
	case "bt", "btc", "btr", "bts", "lzcnt", "tzcnt":
		return allFlags &^ (carryFlag | zeroFlag)
	case "bsf", "bsr":
		return allFlags &^ zeroFlag
	case "div", "idiv":
		return allFlags
	}
	return 0
}

// knowsAll reports whether the machine knows the registers, the data, and the flags that an instruction defines.
func (b *bench) knowsAll(name string) bool {
	return b.knowsRegisters() && b.knowsData() && b.unknownFlags&^undefinedFlags(name) == 0
}

func (b *bench) knowsData() bool {
	var bytes [interp.MaxAccess]byte
	for offset := uint64(0); offset < dataSize; offset += interp.MaxAccess {
		if b.memory.LoadBytes(dataAddress+offset, bytes[:]) != 0 {
			return false
		}
	}
	return true
}

// knowsRegisters reports whether no register but rflags and MXCSR has an unknown bit.
func (b *bench) knowsRegisters() bool {
	for i := range decode.Registers {
		if !b.registers[i].isKnown() || b.vectors[i].unknown != 0 {
			return false
		}
	}
	return b.x87.isKnown
}
