package bolt

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"

	"github.com/pgokit/pgokit/elfload"
)

// ErrUnfit reports a binary that BOLT cannot optimize as it was built.
var ErrUnfit = errors.New("BOLT cannot use the binary")

// The sections by which BOLT tells what it has been given.
const (
	symbolsSection     = ".symtab"
	relocationsSection = ".rela.text"
	rewrittenSection   = ".note.bolt_info"
	translationSection = ".note.bolt_bat"
)

// Check tells whether BOLT could use a profile of the binary. If not, it returns an
// [ErrUnfit] whose message names the remedy. Bad options give another error. [Write] makes
// the same check, but with Check a profiler can fail before it records.
//
// A binary that BOLT has already rewritten passes if it was rewritten with -enable-bat.
// That flag adds a table, with which perf2bolt turns its profile into one of the original.
func Check(bin *elfload.File, opts *Options) error {
	opts = cmp.Or(opts, new(Options))
	if opts.ForLLVM != 0 && opts.ForLLVM < firstWithBOLT {
		return fmt.Errorf("Options.ForLLVM is %d, but LLVM has had BOLT only since %d", opts.ForLLVM, firstWithBOLT)
	}
	unfit := func(why string) error { return fmt.Errorf("%w: %s %s", ErrUnfit, bin.Name(), why) }
	switch {
	case bin.Type() == elf.ET_REL:
		return unfit("is a kernel module, and BOLT optimizes only linked binaries")
	case hasGoCode(bin):
		return unfit("has Go code, whose runtime crashes once that is moved; " +
			"give the Go compiler a pprof profile instead")
	case !bin.HasSection(symbolsSection):
		return unfit("has no symbols; give it as it was before it was stripped, and do not link it with -s")
	case bin.HasSection(translationSection):
		return nil
	case bin.HasSection(rewrittenSection):
		return unfit("was rewritten by BOLT; record the original, or run llvm-bolt with -enable-bat")
	case !bin.HasSection(relocationsSection) && !opts.WithoutRelocations:
		return unfit("has no relocations; link it with -Wl,--emit-relocs, " +
			"or do without moving its functions (Options.WithoutRelocations)")
	}
	return nil
}

// hasGoCode reports whether a binary has the table of addresses by which Go walks its stacks.
// An external linker may have put that in another section, but keeps its symbol.
func hasGoCode(bin *elfload.File) bool {
	_, hasSymbol := bin.Symbol("runtime.pclntab")
	return hasSymbol || bin.HasSection(".gopclntab")
}
