package objfile

import (
	"debug/elf"
	"fmt"
	"io"
	"strings"

	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// maxNotesSize is how much of a section of notes is searched for the build id.
const maxNotesSize = 64 << 10

func parseELF(r io.ReaderAt) ([]*File, error) {
	parsed, err := elf.NewFile(r)
	if err != nil {
		return nil, Malformed("ELF headers", err)
	}
	f := &File{sections: make(map[string]section)}
	f.Format = filetype.ELF
	f.Order = parsed.Data == elf.ELFDATA2MSB
	f.PointerSize = 8
	if parsed.Class == elf.ELFCLASS32 {
		f.PointerSize = 4
	}
	for _, s := range parsed.Sections {
		f.addELFSection(s)
	}
	if f.Has(".debug_info.dwo") && !f.Has(".debug_info") {
		return nil, fmt.Errorf("%w: this is split debug information, which does not say where the counters lie; "+
			"build without -gsplit-dwarf, and %s", ErrUnsupported, giveProgram)
	}
	if parsed.Type == elf.ET_REL {
		return nil, errNotLinked
	}
	f.Counters = f.Range(counters)
	f.Bitmap = f.Range(bitmap)
	return []*File{f}, nil
}

func (f *File) addELFSection(s *elf.Section) {
	added := section{isCompressed: s.Flags&elf.SHF_COMPRESSED != 0}
	if s.Type != elf.SHT_NOBITS {
		added.content = s.Open() // which also learns the size of a .zdebug section
	}
	added.Range = Range{s.Addr, s.Size}
	name := s.Name
	if rest, ok := strings.CutPrefix(name, ".zdebug_"); ok {
		name = ".debug_" + rest
		added.isCompressed = true
	}
	if s.Type == elf.SHT_NOTE && f.BuildID == "" {
		notes, _ := io.ReadAll(io.LimitReader(added.content, maxNotesSize)) // Use sees a failed read
		if ids := wire.BuildIDs[string](notes, f.Order); len(ids) > 0 {
			f.BuildID = ids[0]
		}
	}
	f.sections[name] = added
}
