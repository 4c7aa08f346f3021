// Package filetype tells what a file is from its first bytes, so that a reader
// that was given the wrong file can say what it got. What to do about it is for
// each reader to advise.
package filetype

import (
	"bytes"
	"fmt"
	"slices"
)

// HeadSize is how many bytes [Detect] looks at. The first 16 are enough for
// every kind but [Tar].
const HeadSize = 512

// A Kind is a kind of file.
type Kind uint8

// The kinds of file.
const (
	Unknown Kind = iota

	ELF
	PE // or a COFF object
	MachO
	WebAssembly
	StaticLibrary
	Bitcode
	Script

	PerfData
	PerfDataV1

	RawProfile
	IndexedProfile
	TextInstrProfile
	BinarySampleProfile
	GCOV

	Gzip
	Zstd
	XZ
	Bzip2
	LZ4
	Zip
	Tar

	MarkedText // text that begins with a byte order mark
)

// A description names a kind, and says how to know it.
type description struct {
	name   string
	magics []string // the file has one of these at the offset
	offset int
	// confirm, if not nil, is a further test for a magic number that text may hold by chance.
	confirm func(head []byte) bool
}

var kinds = [...]description{
	Unknown: {name: "a file of an unknown kind"},

	ELF: {name: "an ELF file", magics: []string{"\x7fELF"}},
	PE:  {name: "a PE/COFF (Windows) file", magics: []string{"MZ", "\x64\x86", "\x64\xaa"}, confirm: LooksBinary},
	MachO: {
		name:   "a Mach-O (macOS) file",
		magics: []string{"\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xfe\xed\xfa", "\xca\xfe\xba"},
	},
	WebAssembly:   {name: "a WebAssembly module", magics: []string{"\x00asm"}},
	StaticLibrary: {name: "a static library", magics: []string{"!<arch>", "!<thin>"}},
	Bitcode:       {name: "LLVM bitcode", magics: []string{"BC\xc0\xde"}},
	Script:        {name: "a script", magics: []string{"#!"}},

	PerfData:   {name: "a perf recording", magics: []string{"PERFILE2", "2ELIFREP"}},
	PerfDataV1: {name: "a perf recording of the first version", magics: []string{"PERFFILE"}},

	RawProfile: {
		name:   "a raw instrumentation profile",
		magics: []string{"\x81rforpl\xff", "\x81Rforpl\xff", "\xfflprofr", "\xfflprofR"},
	},
	IndexedProfile:   {name: "an indexed instrumentation profile", magics: []string{"\xfflprofi"}},
	TextInstrProfile: {name: "an instrumentation profile in text", magics: []string{":ir", ":fe", "# IR level"}},
	// The magic number is in ULEB128, and its first two bytes depend on the format.
	BinarySampleProfile: {name: "a binary sample profile", magics: []string{"\xd0\xb1\xf4\xc9\x94\xa8\x53"}, offset: 2},

	GCOV: {name: "a profile in GCC's gcov format", magics: []string{"adcg", "gcda"}, confirm: hasGCOVVersion},

	Gzip:  {name: "gzip data", magics: []string{"\x1f\x8b"}},
	Zstd:  {name: "zstd data", magics: zstdMagics()},
	XZ:    {name: "xz data", magics: []string{"\xfd7zXZ"}},
	Bzip2: {name: "bzip2 data", magics: []string{"1AY&SY"}, offset: 4},
	LZ4:   {name: "lz4 data", magics: []string{"\x04\x22\x4d\x18"}},
	Zip:   {name: "a zip archive", magics: []string{"PK\x03\x04"}},
	Tar:   {name: "a tar archive", magics: []string{"ustar"}, offset: 257, confirm: LooksBinary},

	MarkedText: {name: "text with a byte order mark", magics: []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}},
}

// zstdMagics returns the magic numbers of a frame, and of the 16 kinds of
// skippable frame, with one of which pzstd begins a file.
func zstdMagics() []string {
	magics := []string{"\x28\xb5\x2f\xfd"}
	for first := byte(0x50); first <= 0x5f; first++ {
		magics = append(magics, string([]byte{first, 0x2a, 0x4d, 0x18}))
	}
	return magics
}

// hasGCOVVersion tells gcov's magic number from a name that begins with it. A
// version such as "407*" follows, and then a word that is mostly zero.
func hasGCOVVersion(head []byte) bool {
	const headerSize = 16
	return bytes.ContainsAny(head[:min(len(head), headerSize)], "*\x00")
}

// Detect returns the kind of a file that begins with head. Text without a byte
// order mark is mostly [Unknown].
func Detect(head []byte) Kind {
	head = head[:min(len(head), HeadSize)]
	for kind, d := range kinds {
		if d.matches(head) {
			return Kind(kind)
		}
	}
	return Unknown
}

func (d description) matches(head []byte) bool {
	if len(head) < d.offset {
		return false
	}
	hasMagic := slices.ContainsFunc(d.magics, func(magic string) bool {
		return bytes.HasPrefix(head[d.offset:], []byte(magic))
	})
	return hasMagic && (d.confirm == nil || d.confirm(head))
}

// LooksBinary reports whether the first [HeadSize] bytes hold a control
// character that text in UTF-8 never has.
func LooksBinary(head []byte) bool {
	return slices.ContainsFunc(head[:min(len(head), HeadSize)], func(c byte) bool { return c < '\a' })
}

// String names the kind in words that can follow "this is", such as "an ELF
// file" or "gzip data".
func (k Kind) String() string {
	if int(k) >= len(kinds) {
		return fmt.Sprintf("Kind(%d)", k)
	}
	return kinds[k].name
}

// IsText reports whether the kind is text. The beginnings that mark such a kind
// can occur in other text too, so a reader of text should try the file first.
func (k Kind) IsText() bool { return k == Script || k == TextInstrProfile || k == MarkedText }

// IsPacked reports whether the kind is compressed data or an archive, which may
// hold the file that was meant.
func (k Kind) IsPacked() bool {
	return slices.Contains([]Kind{Gzip, Zstd, XZ, Bzip2, LZ4, Zip, Tar}, k)
}

// IsInstrProfile reports whether the kind is an instrumentation profile of LLVM.
func (k Kind) IsInstrProfile() bool {
	return k == RawProfile || k == IndexedProfile || k == TextInstrProfile
}
