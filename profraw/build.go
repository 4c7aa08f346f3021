package profraw

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/profraw/internal/evidence"
)

// versionSymbol names the variable that holds a program's version and flags.
const versionSymbol = "__llvm_profile_raw_version"

// keepVersionSymbol is the remedy for an image that has lost it.
const keepVersionSymbol = "link with -Wl,--undefined=" + versionSymbol + " and do not strip the image"

// A Build says how a linked program was instrumented, as far as its file shows. It is plain
// data, and comparable.
type Build struct {
	_ struct{}

	Version int // the raw version, or 0 if the program does not tell

	// Flags are the flags that the program is known to have, and Unknown those that it may
	// or may not have. It has no others.
	Flags   Flags
	Unknown Flags
}

// Allows reports whether the program can have exactly these flags: all of b.Flags, any of
// b.Unknown, and no others.
func (b Build) Allows(flags Flags) bool { return flags&^b.Unknown == b.Flags }

// ELFBuild returns what a linked program shows of its raw version and flags, even where
// that is too little for [ELFSections] to set them.
//
// The symbol __llvm_profile_raw_version holds both. But front-end instrumentation mostly
// does not define it, and --gc-sections and link-time optimization drop it where no runtime
// refers to it. Without the symbol, the version is that of the clang which the section
// .comment names. If it names several, it is that of the only one which fits the data
// records.
//
// Front-end instrumentation is then recognized by its coverage mapping or by its functions'
// hashes, and single-byte counters by their initial content or their spacing. IR
// instrumentation is recognized by its hashes too, but flags such as [EntryFirst] leave no
// trace, and are returned in [Build.Unknown].
func ELFBuild(f *elf.File) (Build, error) {
	_, build, err := readELF(f)
	return build, err
}

// build returns how the program with the sections s was instrumented.
func (e *elfReader) build(s *Sections) Build {
	if word := e.versionWord(); word != 0 {
		version, flags := splitVersionWord(word)
		return Build{Version: int(int32(version)), Flags: flags}
	}

	data := recordSection{Dump: s.Data}
	if len(s.Data.Bytes) == 0 {
		data = recordSection{Dump: Dump{Bytes: e.content(e.file.Section("__llvm_covdata"))}, absolute: true}
	}
	version, records := data.choose(s, e.clangVersions())
	if len(data.Bytes) == 0 {
		records = e.annotatedRecords()
	}
	counterSize := e.counterSize(s, records)
	hasCoverage := e.file.Section("__llvm_covmap") != nil || e.file.Section("__llvm_covfun") != nil

	b := Build{Version: version}
	switch {
	case evidence.AreIR(records):
		b.Flags = IR
		b.Unknown = LoopEntries | EntryFirst | EntryOnly | Temporal
		if evidence.AreContextSensitive(records) {
			b.Flags |= ContextSensitive
		}
		if len(data.Bytes) == 0 {
			b.Flags |= DebugCorrelate
		}
	case hasCoverage, evidence.AreFrontEnd(records, counterSize):
	default:
		b.Unknown = LoopEntries | IR | ContextSensitive | EntryFirst | DebugCorrelate | EntryOnly | Temporal
	}
	switch counterSize {
	case 0:
		b.Unknown |= ByteCoverage
	case 1:
		b.Flags |= ByteCoverage
	default:
		b.Unknown &^= EntryOnly // it comes with single bytes
	}
	return b
}

// counterSize returns the size of the program's counters, or 0 if it does not tell.
func (e *elfReader) counterSize(s *Sections, records []evidence.Record) int {
	// Single bytes begin as 0xff, and other counters as 0. So may a linker's padding.
	section := e.section("cnts")
	if section.Type != elf.SHT_NOBITS {
		initial := e.content(section)
		var first int64
		if len(records) > 0 {
			first = records[0].Offset
		}
		switch {
		case !slices.Contains(initial, 0xff):
			return evidence.WideCounter
		case first >= 0 && first < int64(len(initial)) && initial[first] == 0xff:
			return 1
		}
	}
	if len(records) == 1 && s.Counters.Size == evidence.WideCounter*int64(records[0].NumCounters) {
		return evidence.WideCounter
	}
	return evidence.CounterSize(records, s.Counters.Size)
}

// annotatedRecords returns the records that -profile-correlate=debug-info leaves in
// the debug information, without their offsets. What package dwarf cannot decode is no
// evidence.
func (e *elfReader) annotatedRecords() (records []evidence.Record) {
	const tagAnnotation dwarf.Tag = 0x6000 // DW_TAG_LLVM_annotation
	if e.file.Section(".debug_info") == nil {
		return nil
	}
	data, err := e.file.DWARF()
	if err != nil {
		if _, isDamaged := errors.AsType[dwarf.DecodeError](err); !isDamaged {
			e.err = cmp.Or(e.err, fmt.Errorf("reading debug information: %w", err))
		}
		return nil
	}
	var hash uint64
	for r := data.Reader(); ; {
		entry, err := r.Next()
		if err != nil || entry == nil {
			return records
		}
		if entry.Tag != tagAnnotation {
			continue
		}
		name, _ := entry.Val(dwarf.AttrName).(string)
		value, _ := entry.Val(dwarf.AttrConstValue).(int64)
		switch name {
		case "CFG Hash":
			hash = uint64(value)
		case "Num Counters": // it comes last
			records = append(records, evidence.Record{Hash: hash, NumCounters: uint32(value)})
		}
	}
}

// A recordSection holds data records of a version that is not yet known.
type recordSection struct {
	Dump
	absolute bool // its pointers are addresses in every version, as for -profile-correlate=binary
}

// choose returns the one of the named versions that the records have, or 0. It also
// returns the records, if they can be read in any version.
func (d recordSection) choose(s *Sections, named []int) (version int, records []evidence.Record) {
	var fitting, namedFitting []format
	for v := MinVersion; v <= MaxVersion; v++ {
		f := s.formatOf(v)
		if !d.fits(f, s.Counters) {
			continue
		}
		fitting = append(fitting, f)
		if slices.Contains(named, v) {
			namedFitting = append(namedFitting, f)
		}
	}
	if len(namedFitting) > 1 && s.Bitmap.Size > 0 {
		// Versions 9 and 10 differ only in where a record has the size of its bitmap.
		namedFitting = slices.DeleteFunc(namedFitting, func(f format) bool { return !f.usesBitmap(d.Bytes) })
	}
	switch {
	case len(namedFitting) == 1:
		return namedFitting[0].version, d.evidence(namedFitting[0], s.Counters)
	case len(fitting) > 0:
		return 0, d.evidence(fitting[0], s.Counters)
	case len(named) == 1:
		// The records await relocation, or are damaged, and FromSections will say how.
		return named[0], d.evidence(s.formatOf(named[0]), s.Counters)
	}
	return 0, nil
}

// formatOf returns the format of s's target in a version.
func (s *Sections) formatOf(version int) format {
	return format{version: version, pointerSize: s.PointerSize, order: byteorder.Order(s.BigEndian)}
}

// fits reports whether, in a format, every record has at least a byte of the section
// for each of its counters.
func (d recordSection) fits(f format, counters Dump) bool {
	outside := func(r evidence.Record) bool {
		return r.NumCounters == 0 || r.Offset < 0 || int64(r.NumCounters) > counters.Size-r.Offset
	}
	return len(d.Bytes)%f.recordSize() == 0 && !slices.ContainsFunc(d.evidence(f, counters), outside)
}

// evidence decodes the records in a format, with offsets from the start of counters.
func (d recordSection) evidence(f format, counters Dump) []evidence.Record {
	var records []evidence.Record
	for i, r := range f.recordsOf(d.Bytes) {
		address := r.counters.offset // as if the data section began at 0
		switch {
		case f.version < relativeVersion:
		case d.absolute:
			address -= uint64(i * f.recordSize())
		default:
			address += d.Address
		}
		offset := int64(f.wrap(address - counters.Address))
		records = append(records, evidence.Record{Hash: r.hash, NumCounters: r.numCounters, Offset: offset})
	}
	return records
}

// recordsOf decodes the content of a data section.
func (f format) recordsOf(data []byte) []record {
	img := &image{format: f}
	img.parts[DataSection].data = data
	return img.records()
}

// usesBitmap reports whether any record of a data section has a bitmap.
func (f format) usesBitmap(data []byte) bool {
	return slices.ContainsFunc(f.recordsOf(data), func(r record) bool { return r.bitmapSize > 0 })
}

// versionWord returns the value of the version symbol, or 0 if the file has none.
func (e *elfReader) versionWord() uint64 {
	symbols, err := e.file.Symbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		e.err = cmp.Or(e.err, fmt.Errorf("reading symbols: %w", err))
	}
	for _, symbol := range symbols {
		defined := symbol.Section != elf.SHN_UNDEF && int(symbol.Section) < len(e.file.Sections)
		if defined && symbol.Name == versionSymbol {
			return e.wordAt(symbol)
		}
	}
	return 0
}

// wordAt returns the 8 bytes at a symbol, or 0 if its section does not hold them.
func (e *elfReader) wordAt(symbol elf.Symbol) uint64 {
	section := e.file.Sections[symbol.Section]
	if section.ReaderAt == nil || section.Type == elf.SHT_NOBITS { // it is compressed, or has no content
		return 0
	}
	var word [8]byte
	n, err := section.ReadAt(word[:], int64(symbol.Value-section.Addr))
	if n == len(word) {
		return e.order.Uint64(word[:])
	}
	if err != io.EOF { //nolint:errorlint // A wrapped EOF is a failed read.
		e.err = cmp.Or(e.err, fmt.Errorf("reading %s: %w", symbol.Name, err))
	}
	return 0
}

var clangRelease = regexp.MustCompile(`^(?:\S+ )?clang version (\d+)\.`)

// clangVersions returns the raw versions of the clangs that the file names. Any of
// them may have built only code with no counters, such as a C library.
func (e *elfReader) clangVersions() (versions []int) {
	for line := range bytes.SplitSeq(e.content(e.file.Section(".comment")), []byte{0}) {
		m := clangRelease.FindSubmatch(line)
		if m == nil || bytes.HasPrefix(line, []byte("Apple")) { // it numbers its releases its own way
			continue
		}
		major, _ := strconv.Atoi(string(m[1])) // an overflow is no known release
		version := VersionOfLLVM(major)
		if version != 0 && !slices.Contains(versions, version) {
			versions = append(versions, version)
		}
	}
	return versions
}
