package match

import (
	"debug/elf"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/mmap"
)

// A Binary is one whose samples a run counts. It never changes.
type Binary struct {
	File *elfload.File
	ID   mmap.BuildID
	// Kernel says that it is the recorded kernel's vmlinux, or one of its modules.
	Kernel bool
	// Module is nil unless it is one.
	Module *elfload.Module
	// ByCaller says that the caller's Match decides which mappings are its own, in
	// place of build ids and names.
	ByCaller bool

	code       []elf.ProgHeader // the executable segments
	image      *mmap.Image
	imageErr   error
	identities []mmap.File // under its name, and under that of the link's target
	readError  func() error
}

func newBinary(file *elfload.File, config Config) *Binary {
	b := &Binary{
		File:      file,
		ID:        mmap.BuildID(file.BuildID()),
		Kernel:    config.Kernel || IsKernel(file),
		readError: file.Watch(),
	}
	if config.CodeIDs {
		b.ID, _ = CodeID(file) // Err tells of a failed read.
	}
	holdsNoCode := func(prog elf.ProgHeader) bool { return !isCode(prog) || prog.Filesz == 0 }
	b.code = slices.DeleteFunc(file.Progs(), holdsNoCode)
	if module, ok := file.Module(); ok {
		b.Module = &module
		b.image = new(mmap.Image) // Its layouts translate, and it has no link address.
		b.identities = []mmap.File{{Path: ModulePath(file), BuildID: b.ID}}
		return b
	}
	image, err := mmap.NewImage(file.Progs())
	if err != nil {
		image = new(mmap.Image)
		b.imageErr = fmt.Errorf("%s: %w", file.Name(), err)
	}
	b.image = image
	if b.Kernel {
		b.identities = []mmap.File{{Path: "vmlinux", BuildID: b.ID}}
	} else {
		b.identities = []mmap.File{{Path: file.Name(), BuildID: b.ID}, {Path: file.RealName(), BuildID: b.ID}}
	}
	return b
}

// ModulePath returns a path whose last element tells a module's mappings. They go
// by the name that it gives itself, whatever its file is called.
func ModulePath(file *elfload.File) string {
	if module, _ := file.Module(); module.Name != "" {
		return module.Name + ".ko"
	}
	return file.Name()
}

// CodeID returns a binary's build id, or if it has none the hash of its code.
func CodeID(file *elfload.File) (mmap.BuildID, error) {
	key, err := file.BuildKey()
	if err != nil {
		return "", err
	}
	id, err := hex.DecodeString(strings.TrimPrefix(key, "code-"))
	return mmap.BuildID(id), err
}

// Err returns why the binary cannot be used: it has no code, or a read of it has
// failed during the run.
func (b *Binary) Err() error {
	if b.imageErr != nil {
		return b.imageErr
	}
	return b.readError()
}

// IsKernel reports whether a binary's code is linked in the kernel's part of the
// address space.
func IsKernel(file *elfload.File) bool {
	spec, ok := arch.For(file.Machine())
	return ok && FirstCodeSegment(file).Vaddr >= spec.KernelStart
}

// FirstCodeSegment returns a binary's first executable segment, or a zero one.
func FirstCodeSegment(file *elfload.File) elf.ProgHeader {
	progs := file.Progs()
	if i := slices.IndexFunc(progs, isCode); i >= 0 {
		return progs[i]
	}
	return elf.ProgHeader{}
}

func isCode(prog elf.ProgHeader) bool { return prog.Type == elf.PT_LOAD && prog.Flags&elf.PF_X != 0 }

// Compare says how a recorded file relates to the binary, by its build id and name.
func (b *Binary) Compare(file mmap.File) mmap.Match {
	m := mmap.Mapping{Path: file.Path, BuildID: file.BuildID}
	if b.Kernel && m.IsKernel() == (b.Module != nil) {
		return mmap.NoMatch
	}
	for _, identity := range b.identities {
		match := identity.Match(m)
		if match == mmap.ByName && b.Module != nil && IsOfOtherRelease(file.Path, b.Module.Release) {
			return mmap.OtherBuild
		}
		if match != mmap.NoMatch {
			return match
		}
	}
	return mmap.NoMatch
}

// atLinkAddress reports whether m puts a fixed-address executable's code
// exactly where it was linked.
func (b *Binary) atLinkAddress(m mmap.Mapping) bool {
	if b.File.Type() != elf.ET_EXEC || m.Perm&mmap.Exec == 0 {
		return false
	}
	for _, prog := range b.File.Progs() {
		if vaddr, ok := b.image.Translate(m, mmap.Addr(prog.Vaddr)); ok && uint64(vaddr) == prog.Vaddr {
			return true
		}
	}
	return false
}

// LinkPath names the made-up mappings of a recording that has none of its own.
const LinkPath = "[link addresses]"

// linkSpace returns a space that has the binary's code where it was linked.
func (b *Binary) linkSpace() mmap.Space {
	var space mmap.Space
	if b.Module != nil {
		return space
	}
	for _, prog := range b.code {
		space.Map(mmap.Mapping{
			Start:  mmap.Addr(prog.Vaddr),
			Size:   prog.Filesz,
			Offset: mmap.Offset(prog.Off),
			Perm:   mmap.Read | mmap.Exec,
			Path:   LinkPath,
		})
	}
	return space
}
