package filetype

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// A signature says how to know a kind that is not text. Readers refuse such a kind
// without trying it, so no text may have its signature.
type signature struct {
	magics []string // the file has one of these at the offset
	offset int
	// confirm, if not nil, is a further test, or the only one if there are no magics.
	confirm func(head []byte) bool
}

// StoredCountsMagic begins the binary form of package lbr's counts.
const StoredCountsMagic = "\x89PGOCNT\n"

var signatures = [...]signature{
	ELF:       {magics: []string{"\x7fELF"}},
	PE:        {magics: []string{"MZ", "\x64\x86", "\x64\xaa"}, confirm: LooksBinary},
	PDB:       {magics: []string{"Microsoft C/C++ MSF 7.00\r\n\x1a"}},
	JavaClass: {magics: []string{"\xca\xfe\xba\xbe"}, confirm: hasJavaVersion},
	MachO:     {magics: []string{"\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xfe\xed\xfa", "\xca\xfe\xba"}},

	WebAssembly:   {magics: []string{"\x00asm"}},
	StaticLibrary: {magics: []string{"!<arch>", "!<thin>"}},
	Bitcode:       {magics: []string{"BC\xc0\xde", "\xde\xc0\x17\x0b"}}, // bare, and in Apple's wrapper

	PerfData:         {magics: []string{"PERFILE2", "2ELIFREP"}},
	PerfDataV1:       {magics: []string{"PERFFILE"}},
	Jitdump:          {magics: []string{"DTiJ", "JiTD"}, confirm: LooksBinary},
	SimpleperfReport: {magics: []string{"SIMPLEPERF"}, confirm: LooksBinary},
	JFR:              {magics: []string{"FLR\x00"}},
	GoTrace:          {magics: []string{"go 1."}, confirm: hasGoTraceHeader},
	GoCoverageData:   {magics: []string{"\x00cvm", "\x00cwm"}}, // metadata, and counters
	Gmon:             {magics: []string{"gmon"}, confirm: LooksBinary},
	// The first 64-bit words are 0, 3 and 0.
	Gperftools: {magics: []string{zeroWord + "\x03" + zeroWord[1:] + zeroWord}},

	StoredCounts:   {magics: []string{StoredCountsMagic}},
	RawProfile:     {magics: []string{"\x81rforpl\xff", "\x81Rforpl\xff", "\xfflprofr", "\xfflprofR"}},
	IndexedProfile: {magics: []string{"\xfflprofi"}},
	// The magic number is in ULEB128, and its first two bytes depend on the format.
	BinarySampleProfile: {magics: []string{"\xd0\xb1\xf4\xc9\x94\xa8\x53"}, offset: 2},
	MemProf:             {magics: []string{"\x81rforpm\xff", "\xffmprofr\x81"}},
	ContextualProfile:   {magics: []string{"CTXP"}, confirm: LooksBinary},
	CGData:              {magics: []string{"\xffcgdata\x81"}},
	SanitizerCoverage:   {magics: []string{"\x64\xff\xff\xff\xff\xff\xbf\xc0", "\x32\xff\xff\xff\xff\xff\xbf\xc0"}},
	AutoFDO:             {magics: []string{"adcg"}, confirm: isAutoFDO},
	GCDA:                {magics: []string{"adcg", "gcda"}, confirm: LooksBinary},
	GCNO:                {magics: []string{"oncg", "gcno"}, confirm: LooksBinary},

	Gzip:  {magics: []string{"\x1f\x8b"}},
	Zstd:  {magics: zstdMagics()},
	XZ:    {magics: []string{"\xfd7zXZ"}},
	Bzip2: {magics: []string{"1AY&SY"}, offset: 4},
	LZ4:   {magics: []string{"\x04\x22\x4d\x18", "\x02\x21\x4c\x18"}}, // the second is the legacy frame
	Zip:   {magics: []string{"PK\x03\x04", "PK\x05\x06"}},             // the second is an empty archive

	MarkedText: {magics: []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}},

	Perfetto: {confirm: isPerfetto},
	Pprof:    {confirm: isPprof},
	Tar:      {magics: []string{"ustar"}, offset: 257, confirm: LooksBinary},
	XRay:     {confirm: isXRay},
	// After a buffer's header comes the marker of a system event, of 32 or 64 bits.
	ETL: {magics: []string{"\x02\x00\x01\xc0", "\x02\x00\x02\xc0"}, offset: 72},
}

const zeroWord = "\x00\x00\x00\x00\x00\x00\x00\x00"

func (s signature) matches(head []byte) bool {
	if len(s.magics) == 0 {
		return s.confirm != nil && s.confirm(head)
	}
	if len(head) < s.offset {
		return false
	}
	hasMagic := slices.ContainsFunc(s.magics, func(magic string) bool {
		return bytes.HasPrefix(head[s.offset:], []byte(magic))
	})
	return hasMagic && (s.confirm == nil || s.confirm(head))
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

// hasJavaVersion tells a class file from a universal Mach-O file, which has the
// same magic number and then a small number of architectures.
func hasJavaVersion(head []byte) bool {
	const firstJavaVersion = 45
	return len(head) >= 8 && binary.BigEndian.Uint32(head[4:]) >= firstJavaVersion
}

func hasGoTraceHeader(head []byte) bool {
	const headerSize = 16
	return bytes.Contains(head[:min(len(head), headerSize)], []byte(" trace\x00"))
}

// isAutoFDO tells AutoFDO's use of gcov's format by its version, which is a small number where
// gcov's is text, or else by the tag of the first record. That follows the version and a stamp.
func isAutoFDO(head []byte) bool {
	const versionOffset, tagOffset, namesTag = 4, 12, 0xaa000000
	if len(head) >= versionOffset+4 && binary.LittleEndian.Uint32(head[versionOffset:]) <= 0xff {
		return true
	}
	return len(head) >= tagOffset+4 && binary.LittleEndian.Uint32(head[tagOffset:]) == namesTag
}

// isXRay looks for a known version and mode, and a likely frequency of the clock.
func isXRay(head []byte) bool {
	const (
		headerSize   = 32
		lastVersion  = 5
		lastMode     = 1
		minFrequency = 1e6
		maxFrequency = 1e11
	)
	if len(head) < headerSize {
		return false
	}
	version := binary.LittleEndian.Uint16(head)
	mode := binary.LittleEndian.Uint16(head[2:])
	frequency := binary.LittleEndian.Uint64(head[8:])
	return 1 <= version && version <= lastVersion && mode <= lastMode &&
		minFrequency <= frequency && frequency <= maxFrequency
}
