package objfile

import (
	"debug/macho"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/pgokit/pgokit/internal/filetype"
)

// The load commands that package macho lacks, and their sizes.
const (
	loadUUID     = 0x1b // LC_UUID
	loadUUIDSize = 24

	loadFixups     = 0x80000034 // LC_DYLD_CHAINED_FIXUPS
	loadFixupsSize = 16
)

func parseMachO(r io.ReaderAt) ([]*File, error) {
	universal, err := macho.NewFatFile(r)
	if errors.Is(err, macho.ErrNotFat) {
		universal = &macho.FatFile{Arches: make([]macho.FatArch, 1)}
		universal.Arches[0].File, err = macho.NewFile(r)
	}
	if err != nil {
		return nil, Malformed("Mach-O headers", err)
	}
	var files []*File
	for _, arch := range universal.Arches {
		if arch.Type == macho.TypeObj {
			return nil, errNotLinked
		}
		files = append(files, newMachO(arch.File))
	}
	return files, nil
}

func newMachO(parsed *macho.File) *File {
	f := &File{sections: make(map[string]section)}
	f.Format = filetype.MachO
	f.Order = parsed.ByteOrder == binary.BigEndian
	f.PointerSize = 4
	if parsed.Magic == macho.Magic64 {
		f.PointerSize = 8
	}
	for _, load := range parsed.Loads {
		raw := load.Raw() // a command, a size and then its fields
		switch {
		case len(raw) == loadUUIDSize && f.Order.Uint32(raw) == loadUUID:
			f.BuildID = string(raw[8:])
		case len(raw) == loadFixupsSize && f.Order.Uint32(raw) == loadFixups:
			f.fixups = &fixups{file: parsed, offset: f.Order.Uint32(raw[8:]), size: f.Order.Uint32(raw[12:])}
		}
	}
	for _, s := range parsed.Sections {
		added := section{Range: Range{s.Addr, s.Size}}
		if s.Offset != 0 { // a dSYM file has only the headers of the program's sections
			added.content = s.Open()
		}
		f.sections[elfNameOfMachO(s.Name)] = added
	}
	f.Counters = f.Range(counters)
	f.Bitmap = f.Range(bitmap)
	return f
}

func elfNameOfMachO(name string) string {
	if name == "__debug_str_offs" { // names are cut to 16 bytes
		return ".debug_str_offsets"
	}
	if rest, ok := strings.CutPrefix(name, "__debug_"); ok {
		return ".debug_" + rest
	}
	return name
}
