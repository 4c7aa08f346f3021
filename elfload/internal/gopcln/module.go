package gopcln

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/pgokit/pgokit/elfload/internal/object"
)

// wordSize is that of the 64-bit binaries that package object reads.
const wordSize = 8

// The header of the table.
const (
	magic      = 0xfffffff1 // since Go 1.20
	headerSize = 72
	namesField = 32 // where the header has the offset of the names
)

// A module is the first words of the runtime's moduledata, which alone says
// where the tables are in a binary without symbols.
type module [moduleFuncData127 + 1]uint64

// The words of a module that matter.
const (
	moduleHeader = 0
	moduleNames  = 1
	moduleMaxPC  = 21
	moduleText   = 22
	// Where the data of the functions begins, which has their inlined calls.
	moduleFuncData120 = 40
	moduleFuncData127 = 43
)

// funcDataWords returns the words that may have the address of the functions' data.
// Go 1.27 moved it, and kept the magic number.
func funcDataWords(r release) []int {
	const movedIn = 27
	switch {
	case r.devel || r.minor == 0:
		return []int{moduleFuncData120, moduleFuncData127}
	case r.minor < movedIn:
		return []int{moduleFuncData120}
	}
	return []int{moduleFuncData127}
}

// findModule returns nil if f is not from Go.
func findModule(f *object.File) (*module, error) {
	s := f.Section(".go.module")
	if s == nil {
		s = f.Section(".noptrdata") // before Go 1.26
	}
	if s == nil || s.Flags&elf.SHF_COMPRESSED != 0 {
		return nil, noModule(f)
	}
	data, err := relocated(f, s)
	if err != nil {
		return nil, err
	}
	m := new(module)
	// A module of the shorter layout may end the section.
	data = append(data, make([]byte, wordSize*(moduleFuncData127-moduleFuncData120))...)
	for ; len(data) >= wordSize*len(m); data = data[wordSize:] {
		header := binary.LittleEndian.Uint64(data[wordSize*moduleHeader:])
		names := binary.LittleEndian.Uint64(data[wordSize*moduleNames:])
		found, err := isHeader(f, header, names-header)
		if err != nil {
			return nil, err
		}
		if found {
			_, err := binary.Decode(data, binary.LittleEndian, m)
			return m, err
		}
	}
	return nil, noModule(f)
}

// noModule returns the error for a binary in which no module was found, if it should have one.
func noModule(f *object.File) error {
	if !IsGo(f) {
		return nil
	}
	data, err := f.Section(".gopclntab").Data()
	if err != nil {
		return err
	}
	c := data.At(0)
	if c.Left() >= headerSize {
		if found := c.U32(); found != magic && c.Err() == nil {
			return fmt.Errorf("it has the magic number %#x, not %#x", found, uint32(magic))
		}
	}
	return cmp.Or(c.Err(), errors.New("the runtime's module data was not found"))
}

// relocated returns the content of s as it is once loaded at its link address.
func relocated(f *object.File, s *object.Section) ([]byte, error) {
	content, err := s.Data()
	if err != nil {
		return nil, err
	}
	c := content.Scan().At(0)
	data := c.AppendBytes(nil, c.Left())
	c.Fail(f.Relocate(func(vaddr, value uint64) {
		if offset := vaddr - s.Addr; offset < uint64(len(data)) && uint64(len(data))-offset >= wordSize {
			binary.LittleEndian.PutUint64(data[offset:], value)
		}
	}))
	return data, c.Err()
}

// isHeader reports whether the table's header is at vaddr, with the names of
// the functions at that offset from it.
func isHeader(f *object.File, vaddr, namesOffset uint64) (bool, error) {
	if namesOffset < headerSize || namesOffset > 2*headerSize {
		return false, nil
	}
	c := f.Memory(vaddr).At(0)
	if c.Left() < headerSize || c.U32() != magic {
		return false, c.Err()
	}
	c.Seek(namesField)
	return c.U64() == namesOffset, c.Err()
}
