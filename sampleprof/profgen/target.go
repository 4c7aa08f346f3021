package profgen

import (
	"debug/elf"
	"fmt"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
)

// A target is a binary whose samples a run counts.
type target struct {
	bin      *elfload.File
	image    *mmap.Image
	identity []mmap.File // under its name, and under that of the link's target
	kernel   bool

	// needsLines says that a sample is of use only with debug information.
	needsLines bool

	ledger
}

func newTarget(bin *elfload.File, opts *CountOptions) (*target, error) {
	image, err := mmap.NewImage(bin.Progs())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", bin.Name(), err)
	}
	t := &target{bin: bin, image: image, kernel: opts.Kernel || isKernel(bin)}
	id := mmap.BuildID(bin.BuildID())
	t.identity = []mmap.File{{Path: bin.Name(), BuildID: id}, {Path: bin.RealName(), BuildID: id}}
	if t.kernel {
		t.identity = []mmap.File{{Path: "vmlinux", BuildID: id}}
	}
	return t, nil
}

// isKernel reports whether the binary's code is linked in the kernel's half of
// the address space.
func isKernel(bin *elfload.File) bool { return firstCode(bin).Vaddr >= 1<<63 }

// firstCode returns the binary's first executable segment.
func firstCode(bin *elfload.File) elf.ProgHeader {
	for _, prog := range bin.Progs() {
		if isCode(prog) {
			return prog
		}
	}
	return elf.ProgHeader{}
}

func isCode(prog elf.ProgHeader) bool { return prog.Type == elf.PT_LOAD && prog.Flags&elf.PF_X != 0 }

func (t *target) id() mmap.BuildID { return t.identity[0].BuildID }

func (t *target) match(f mmap.File) mmap.Match {
	m := mmap.Mapping{Path: f.Path, BuildID: f.BuildID}
	if t.kernel && !m.IsKernel() {
		return mmap.NoMatch
	}
	for _, identity := range t.identity {
		if match := identity.Match(m); match != mmap.NoMatch {
			return match
		}
	}
	return mmap.NoMatch
}

// atLinkAddress reports whether m puts a fixed-address executable's code
// exactly where it was linked.
func (t *target) atLinkAddress(m mmap.Mapping) bool {
	if t.bin.Type() != elf.ET_EXEC || m.Perm&mmap.Exec == 0 {
		return false
	}
	for _, prog := range t.bin.Progs() {
		if vaddr, ok := t.image.Translate(m, mmap.Addr(prog.Vaddr)); ok && uint64(vaddr) == prog.Vaddr {
			return true
		}
	}
	return false
}

// linkPath names the mappings of [target.linkSpace].
const linkPath = "[link addresses]"

// linkSpace returns a space that has the binary's code where it was linked.
func (t *target) linkSpace() mmap.Space {
	var space mmap.Space
	for _, prog := range t.bin.Progs() {
		if isCode(prog) {
			space.Map(mmap.Mapping{
				Start: mmap.Addr(prog.Vaddr), Size: prog.Filesz, Offset: mmap.Offset(prog.Off),
				Perm: mmap.Read | mmap.Exec, Path: linkPath,
			})
		}
	}
	return space
}

// withStubs is a binary's code as its samples are judged by it. A jump in the
// PLT is external code, but no sign of another build.
type withStubs struct{ *elfload.File }

var _ lbr.Outline = withStubs{}

func (c withStubs) IsBranch(vaddr uint64) bool { return c.File.IsBranch(vaddr) || c.IsStub(vaddr) }
