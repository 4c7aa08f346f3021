package elfload

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/arch"
)

// A Module describes a loadable module of Linux, a .ko file. It is a plain value, and the
// zero value stands for no module.
//
// Nothing in such a file has an address, so a [File] assigns addresses. The first section
// of code, which is usually .text, gets 0xffffffffa0000000. The others follow it as
// x86-64's loader would place them. The code that is freed once the module has started,
// such as .init.text, comes last. Symbols, branches, tables and debug information are all
// relocated to those addresses.
type Module struct {
	_ [0]func()

	// Name is what the kernel calls the module, and Release is what uname -r prints
	// for the kernel that it was built for. Each is "" if the file does not say.
	Name, Release string

	// Layouts are the ways in which the kernel may have placed the code that stays
	// loaded. Each is a list of executable segments, whose offsets count from the
	// address that /proc/modules has for the module. So they translate the module's
	// mapping in a recording, as program headers do that of a shared object.
	//
	// On x86-64 there is one. On AArch64 the loader adds stubs and padding, by the
	// kernel's version, its configuration and the processor; the likeliest is first.
	Layouts [][]elf.ProgHeader
}

// Module returns what is known of a kernel module, and false for any other binary.
func (f *File) Module() (Module, bool) {
	if !f.isModule() {
		return Module{}, false
	}
	own := f.binary.Module
	m := Module{Name: own.Name, Release: own.Release}
	for _, layout := range own.Layouts {
		m.Layouts = append(m.Layouts, slices.Clone(layout))
	}
	return m, true
}

func (f *File) isModule() bool { return f.binary.Module != nil }

// ImportedCallee returns the name of the function that a kernel module's direct call or
// jump at vaddr leads to, if that function is in the kernel or in another module. For any
// other instruction ok is false. It is also false for a placeholder that the kernel
// patches, such as a call of __fentry__, a static call, or a jump to a thunk that returns.
func (f *File) ImportedCallee(vaddr uint64) (name string, ok bool) {
	if !f.isModule() {
		return "", false
	}
	i, _ := f.InstAt(vaddr)
	if !arch.Kind(i.Kind).IsDirect() {
		return "", false
	}
	name = f.importAt(i.Target)
	isThunk := strings.HasPrefix(name, "__x86_") && strings.Contains(name, "_thunk")
	if name == "" || isThunk || isPlaceholderName(name) || len(f.sitesAt(vaddr)) > 0 {
		return "", false
	}
	return name, true
}

// importAt returns the name of the symbol that a module lacks, if vaddr stands for one.
func (f *File) importAt(vaddr uint64) string {
	name, err := f.binary.ImportAt(vaddr)
	f.ok(err)
	return name
}
