package elfload

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/symname"
)

// MayInterrupt reports whether something other than a branch can take control from the
// instruction at from to the address to. At any instruction, an interrupt, an exception or
// a signal can lead outside the binary or to a kernel's entry code. Likewise an abort can
// lead to the handler of a transaction or of a restartable sequence. A system call or a
// trap can lead anywhere.
func (f *File) MayInterrupt(from, to uint64) bool {
	switch {
	case !f.IsInstruction(from) && len(f.sitesAt(from)) == 0:
		return false
	case f.codeAt(to) == nil && !f.IsStub(to), f.entersKernel(from):
		return true
	}
	return f.IsInstruction(to) && (f.handlesInterrupts(to) || f.handlesRestart(to) || f.handlesAbort(to))
}

// entersKernel reports whether the instruction at vaddr is a system call or a trap.
func (f *File) entersKernel(vaddr uint64) bool {
	const (
		x86Syscall, x86Int = "\x0f\x05", "\xcd"
		// SVC, HVC, SMC, BRK and their like.
		arm64ExceptionMask, arm64Exception = 0xff00_0000, 0xd400_0000
	)
	code := f.instBytes(vaddr)
	switch {
	case len(code) == 0:
		return false
	case f.effectAt(vaddr).Op == arch.Trap:
		return true
	case f.Machine() == elf.EM_AARCH64:
		return binary.LittleEndian.Uint32(code)&arm64ExceptionMask == arm64Exception
	}
	return string(code) == x86Syscall || bytes.HasPrefix(code, []byte(x86Int))
}

// endsInterrupt reports whether the instruction at vaddr is "iretq" or "eret".
func (f *File) endsInterrupt(vaddr uint64) bool {
	if !f.patchTables().isKernel {
		return false
	}
	code := string(f.instBytes(vaddr))
	return code == "\x48\xcf" || code == "\xe0\x03\x9f\xd6"
}

// handlesInterrupts reports whether an interrupt or an exception may enter a kernel at vaddr.
func (f *File) handlesInterrupts(vaddr uint64) bool {
	p := f.patchTables()
	if !p.isKernel || f.isModule() {
		return false
	}
	if slices.ContainsFunc(p.entryCode, func(s Span) bool { return s.Start <= vaddr && vaddr < s.End }) {
		return true
	}
	// The entries for FRED and for Xen lie elsewhere. Each table of vectors is one symbol.
	sym, hasSymbol := f.SymbolAt(vaddr)
	isNamed := strings.HasPrefix(sym.Name, "asm_") || strings.HasPrefix(sym.Name, "xen_asm_") ||
		strings.HasSuffix(sym.Name, "_entries_start") || strings.HasSuffix(sym.Name, "vectors")
	return isNamed || len(p.entryCode) == 0 && (!hasSymbol || f.IsEntry(vaddr))
}

// handlesRestart reports whether the kernel may abort a restartable sequence to vaddr.
// It demands a signature before such code; these are the C libraries'.
func (f *File) handlesRestart(vaddr uint64) bool {
	signature := "\x53\x30\x05\x53"
	if f.Machine() == elf.EM_AARCH64 {
		signature = "\x00\xbc\x28\xd4"
	}
	return string(f.codeBytes(vaddr-uint64(len(signature)), vaddr)) == signature
}

// handlesAbort reports whether an "xbegin" names vaddr as where its transaction aborts to.
// It looks for one nearby, and in the function of which vaddr is in a cold part.
func (f *File) handlesAbort(vaddr uint64) bool {
	const nearby = 4096
	if f.Machine() != elf.EM_X86_64 {
		return false
	}
	start := vaddr - min(nearby, vaddr-f.codeAt(vaddr).Start)
	if f.abortsTo(start, vaddr+nearby, vaddr) {
		return true
	}
	part, _ := f.SymbolAt(vaddr)
	if symname.Whole(part.Name) == part.Name {
		return false
	}
	for sym := range f.Variants(symname.Whole(part.Name)) {
		if f.abortsTo(sym.Addr, sym.Addr+sym.Size, vaddr) {
			return true
		}
	}
	return false
}

// abortsTo reports whether an "xbegin" between start and end names handler.
func (f *File) abortsTo(start, end, handler uint64) bool {
	xbegin := []byte{0xc7, 0xf8}
	code := f.codeBytes(start, end)
	for offset := 0; ; offset++ {
		skipped := bytes.Index(code[offset:], xbegin)
		if skipped < 0 {
			return false
		}
		offset += skipped
		if i, _ := f.InstAt(start + uint64(offset)); i.Kind == CondJump && i.Target == handler {
			return true
		}
	}
}

// mayHandleSignals reports whether the binary has or imports a function that installs
// a signal handler.
func (f *File) mayHandleSignals() bool {
	return remember(f, &f.branches.handlesSignals, struct{}{}, func() bool {
		data, err := f.binary.Section(".dynstr").Data()
		c := data.Scan().At(0)
		names := c.AppendBytes(nil, c.Left())
		if !f.ok(err) || !f.ok(c.Err()) {
			return false
		}
		return slices.ContainsFunc([]string{"sigaction", "signal", "__sysv_signal", "runtime.sigtramp"},
			func(name string) bool {
				_, isDefined := f.Symbol(name)
				return isDefined || bytes.Contains(names, []byte("\x00"+name+"\x00"))
			})
	})
}
