// Package arch describes the machines whose binaries and recordings are read.
// What differs between two machines is in their rows of one table.
//
// To add a machine, write its decoders, add its row here, and give it a row of
// disassembly text in elfload/internal/inst. The tests then say which of the
// machine-independent bounds below no longer hold.
package arch

import (
	"debug/elf"
	"iter"
	"slices"
)

// A Spec describes a little-endian machine. It is shared, and must not be changed.
type Spec struct {
	// Name is what "uname -m" prints, and Title what people call the machine.
	Name, Title string
	// Machine is its number in an ELF header.
	Machine elf.Machine

	// PointerSize is the number of bytes in an address.
	PointerSize int
	// KernelStart is the lowest address that is not a process's own.
	KernelStart uint64

	// Align is what the address of every instruction is a multiple of.
	Align int
	// MaxInstSize is the number of bytes in the longest instruction.
	MaxInstSize int
	// Decode decodes the instruction that code starts with. It is fastest if
	// code has at least [Window] bytes.
	Decode func(code []byte) Inst
	// Effect returns the effect of the one instruction that code holds, if it is at vaddr.
	Effect func(code []byte, vaddr uint64) Effect
	// StackPointer is the register of that name.
	StackPointer Reg
	// CallerSaved has the registers that the ABI lets a callee change.
	CallerSaved RegSet

	// Frame is the record to which the frame pointer points.
	Frame FrameRecord
	// SetsFramePointer reports whether the one instruction that code holds
	// points the frame pointer into the stack.
	SetsFramePointer func(code []byte) bool
	// RestoresFramePointer reports whether it loads the frame pointer from the stack.
	RestoresFramePointer func(code []byte) bool
	// CallPushes is whether a call puts its return address on the stack, rather
	// than in a register.
	CallPushes bool

	// RelativeReloc is the type of the relocation that adds the load bias to a pointer.
	RelativeReloc uint32
	// SlotRelocs are the types of the relocations that put a symbol's address in
	// a slot of the global offset table.
	SlotRelocs []uint32
	// HasMappingSymbols is whether symbols such as "$x" and "$d" say where code
	// and data begin.
	HasMappingSymbols bool
}

// A FrameRecord is the layout of one link in the chain of frame pointers. Its
// sizes and offsets are in bytes, from where the frame pointer points.
type FrameRecord struct {
	Size, Align int
	// CallerOffset is where the caller's frame pointer is saved, and
	// ReturnOffset where the return address is.
	CallerOffset, ReturnOffset int
	// ReturnMask has the bits of a saved return address that are the address.
	// The others may hold a signature of pointer authentication.
	ReturnMask uint64
}

var specs = []*Spec{
	{
		Name:                 "x86_64",
		Title:                "x86-64",
		Machine:              elf.EM_X86_64,
		PointerSize:          8,
		KernelStart:          1 << 63,
		Align:                1,
		MaxInstSize:          x86MaxSize,
		Decode:               decodeX86,
		Effect:               effectX86,
		StackPointer:         rsp,
		CallerSaved:          x86CallerSaved,
		Frame:                CommonFrame(),
		SetsFramePointer:     setsFramePointerX86,
		RestoresFramePointer: restoresFramePointerX86,
		CallPushes:           true,
		RelativeReloc:        uint32(elf.R_X86_64_RELATIVE),
		SlotRelocs:           []uint32{uint32(elf.R_X86_64_GLOB_DAT), uint32(elf.R_X86_64_JMP_SLOT)},
	},
	{
		Name:                 "aarch64",
		Title:                "AArch64",
		Machine:              elf.EM_AARCH64,
		PointerSize:          8,
		KernelStart:          1 << 63,
		Align:                arm64Size,
		MaxInstSize:          arm64Size,
		Decode:               decodeARM64,
		Effect:               effectARM64,
		StackPointer:         arm64SP,
		CallerSaved:          arm64CallerSaved,
		Frame:                CommonFrame(),
		SetsFramePointer:     setsFramePointerARM64,
		RestoresFramePointer: restoresFramePointerARM64,
		RelativeReloc:        uint32(elf.R_AARCH64_RELATIVE),
		SlotRelocs:           []uint32{uint32(elf.R_AARCH64_GLOB_DAT), uint32(elf.R_AARCH64_JUMP_SLOT)},
		HasMappingSymbols:    true,
	},
}

// For returns the row of a machine, if it has one.
func For(machine elf.Machine) (*Spec, bool) {
	i := slices.IndexFunc(specs, func(s *Spec) bool { return s.Machine == machine })
	if i < 0 {
		return nil, false
	}
	return specs[i], true
}

// All returns every row, in the order of the table.
func All() iter.Seq[*Spec] { return slices.Values(specs) }

// The bounds below are for code that has no binary at hand, and so no machine.
// They are constants because they are used for every sample. A test holds them
// to the table.

// MaxInstSize is the number of bytes in the longest instruction of any machine.
const MaxInstSize = x86MaxSize

// kernelStart is the highest KernelStart.
const kernelStart = 1 << 63

// KernelAlign is what KASLR moves the kernel by a multiple of. Only AArch64 kernels
// that were started through EFI may have moved in smaller steps.
const KernelAlign = 2 << 20

// IsKernel reports whether addr is the kernel's on every machine.
func IsKernel(addr uint64) bool { return addr >= kernelStart }

// CommonFrame returns the frame record that all machines share.
func CommonFrame() FrameRecord {
	return FrameRecord{Size: 16, Align: 8, CallerOffset: 0, ReturnOffset: 8, ReturnMask: 1<<48 - 1}
}
