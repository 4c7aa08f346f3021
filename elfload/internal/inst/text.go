package inst

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"github.com/pgokit/pgokit/internal/arch"
)

// disassemblers has a row for each row of package arch. They are apart so that
// only importers of elfload pull in golang.org/x/arch.
var disassemblers = map[elf.Machine]func(spec *arch.Spec, code []byte, vaddr uint64) string{
	elf.EM_X86_64:  textX86,
	elf.EM_AARCH64: textARM64,
}

// Text returns the assembly text of the one instruction that code holds.
func Text(spec *arch.Spec, code []byte, vaddr uint64) string {
	return disassemblers[spec.Machine](spec, code, vaddr)
}

func textX86(_ *arch.Spec, code []byte, vaddr uint64) (text string) {
	switch string(code) {
	case "\xf3\x0f\x1e\xfa":
		return "endbr64"
	case "\xf3\x0f\x1e\xfb":
		return "endbr32"
	case "\xf0":
		return "lock"
	case "\xf2":
		return "xacquire"
	case "\xf3":
		return "xrelease"
	}
	raw := ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", code), " ", ",")
	// x86asm indexes past the end of some encodings that it does not know.
	defer func() {
		if recover() != nil {
			text = raw
		}
	}()
	// It also answers with no error, and a wrong length or no Op, for others.
	i, err := x86asm.Decode(code, 64)
	if err != nil || i.Op == 0 || i.Len != len(code) {
		return raw
	}
	return x86asm.GNUSyntax(i, vaddr, nil)
}

// arm64Mutex guards arm64asm.Decode, which writes to a variable of its package.
var arm64Mutex sync.Mutex

func textARM64(spec *arch.Spec, code []byte, vaddr uint64) string {
	w := binary.LittleEndian.Uint32(code)
	if text := authenticationText(w); text != "" {
		return text
	}
	arm64Mutex.Lock()
	defer arm64Mutex.Unlock()
	i, err := arm64asm.Decode(code)
	if err != nil {
		return fmt.Sprintf(".inst %#08x", w)
	}
	text := strings.TrimSpace(arm64asm.GNUSyntax(i))
	if branch := spec.Decode(code); branch.Kind.IsDirect() {
		operands, _, _ := strings.Cut(text, ".+")
		return fmt.Sprintf("%s%#x", operands, branch.Target(vaddr))
	}
	return text
}

// authenticationText spells the instructions that protect branches, which
// arm64asm lacks. It returns "" for any other.
func authenticationText(w uint32) string {
	key := 'a' + w>>10&1
	link := [2]string{"br", "blr"}[w>>21&1]
	switch {
	case w&0xffffff3f == 0xd503241f:
		return [4]string{"bti", "bti c", "bti j", "bti jc"}[w>>6&3]
	case w&0xffffff3f == 0xd503233f:
		return [4]string{"paciasp", "pacibsp", "autiasp", "autibsp"}[w>>6&3]
	case w&0xfffffbff == 0xd65f0bff:
		return fmt.Sprintf("reta%c", key)
	case w&0xffdff81f == 0xd61f081f:
		return fmt.Sprintf("%sa%cz x%d", link, key, w>>5&31)
	case w&0xffdff800 == 0xd71f0800:
		return strings.Replace(fmt.Sprintf("%sa%c x%d, x%d", link, key, w>>5&31, w&31), "x31", "sp", 1)
	}
	return ""
}
