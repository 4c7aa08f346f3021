package callsite_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/callsite"
)

// Each name is that of an instruction, with its destination first.
const (
	movX0X21    = 0xaa1503e0
	movX0X1     = 0xaa0103e0
	movX0X0     = 0xaa0003e0
	movX0XZR    = 0xaa1f03e0
	movW0W21    = 0x2a1503e0
	movX1X2     = 0xaa0203e1
	movW21W4    = 0x2a0403f5
	movX8Const  = 0xd28002c8
	sxtwX0W0    = 0x93407c00
	sxtwX3W3    = 0x93407c63
	ldrX0SP16   = 0xf9400be0
	ldrX1SP24   = 0xf9400fe1
	ldrX0SP4096 = 0xf94803e0
	ldrX0X1     = 0xf9400020
	strX1SP16   = 0xf9000be1
	addX21X21   = 0x910006b5
	cbzW3       = 0x34000043
	svc         = 0xd4000001
)

// after returns a thread that has run code and then a system call. Each register
// xn holds 100+n, and each slot n of the stack 200+n.
func after(code ...uint32) (*callsite.Registers, *bytes.Reader) {
	var memory []byte
	for _, word := range append(code, svc) {
		memory = binary.LittleEndian.AppendUint32(memory, word)
	}
	regs := &callsite.Registers{PC: uint64(len(memory)), SP: uint64(len(memory))}
	for n := range uint64(len(regs.X)) {
		regs.X[n] = 100 + n
		memory = binary.LittleEndian.AppendUint64(memory, 200+n)
	}
	return regs, bytes.NewReader(memory)
}

func TestFirstArgument(t *testing.T) {
	const unknown = 0
	for _, tt := range []struct {
		name string
		code []uint32
		want uint64
	}{
		{"from a register", []uint32{cbzW3, movX0X21, movX1X2, sxtwX3W3, movX8Const}, 121},
		{"from the stack", []uint32{ldrX0SP16, ldrX1SP24}, 202},
		{"set twice", []uint32{movX0X1, movX0X21}, 121},
		{"source overwritten", []uint32{movX0X1, movX1X2}, unknown},
		{"source half overwritten", []uint32{movX0X21, movW21W4}, unknown},
		{"source changed by arithmetic", []uint32{movX0X21, addX21X21}, unknown},
		{"slot overwritten", []uint32{ldrX0SP16, strX1SP16}, unknown},
		{"slot unreadable", []uint32{ldrX0SP4096}, unknown},
		{"from elsewhere in memory", []uint32{ldrX0X1}, unknown},
		{"from itself", []uint32{movX0X21, movX0X0}, unknown},
		{"extended in place", []uint32{movX0X21, sxtwX0W0}, unknown},
		{"from half a register", []uint32{movW0W21}, unknown},
		{"from the zero register", []uint32{movX0XZR}, unknown},
		{"before a branch", []uint32{movX0X21, cbzW3, movX8Const}, unknown},
		{"too far back", append([]uint32{movX0X21}, slices.Repeat([]uint32{movX8Const}, 12)...), unknown},
		{"at the start of memory", []uint32{movX8Const}, unknown},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, ok := callsite.FirstArgument(after(tt.code...))
			if ok != (tt.want != unknown) || got != tt.want {
				t.Errorf("FirstArgument after %x = %d, %t, want %d", tt.code, got, ok, tt.want)
			}
		})
	}
}

func ExampleFirstArgument() {
	code := []byte{
		0xe0, 0x03, 0x15, 0xaa, // mov x0, x21
		0xc8, 0x02, 0x80, 0xd2, // mov x8, #22
		0x01, 0x00, 0x00, 0xd4, // svc #0
	}
	regs := callsite.Registers{PC: uint64(len(code))}
	regs.X[21] = 7
	fmt.Println(callsite.FirstArgument(&regs, bytes.NewReader(code)))
	// Output: 7 true
}
