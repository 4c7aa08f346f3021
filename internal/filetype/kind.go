// Package filetype tells what a file is from its first bytes, so that a reader
// that was given the wrong file can say what it got, and which reader takes it.
package filetype

import (
	"fmt"
	"slices"
)

// A Kind is a kind of file.
type Kind uint8

// The kinds of file. A file that fits several is of the first.
const (
	Unknown Kind = iota

	ELF
	PE // or a COFF object
	PDB
	JavaClass
	MachO
	WebAssembly
	StaticLibrary
	Bitcode

	PerfData
	PerfDataV1
	Jitdump
	SimpleperfReport
	JFR
	GoTrace
	GoCoverageData
	Gmon
	Gperftools

	StoredCounts
	RawProfile
	IndexedProfile
	BinarySampleProfile
	MemProf
	ContextualProfile
	CGData
	SanitizerCoverage
	AutoFDO
	GCDA
	GCNO

	Gzip
	Zstd
	XZ
	Bzip2
	LZ4
	Zip

	MarkedText // text that begins with a byte order mark

	// These have no magic number at their start.
	Perfetto
	Pprof
	Tar
	XRay
	ETL

	// The rest is text, and is known by its first lines.
	Script
	LFSPointer
	TextSampleProfile
	Unsymbolized
	TextCGData
	TextInstrProfile
	BoltProfile
	BoltAggregated
	BoltYAML
	YAML
	Propeller
	Callgrind
	GoCoverageText
	GoPreprofile
	LCOV
	GcovReport
	LLVMAssembly
	JSON
	Markup
	PerfReport
	PerfStat
	PerfScript
	PerfMap
	FoldedStacks

	numKinds
)

// What follows the name of a kind that another package reads. The commands put
// their own flags in place of these words.
const (
	isBinary       = ", which package elfload reads"
	isRecording    = ", which package profgen reads as a recording"
	isUnsymbolized = ", which packages lbr and profgen read"
	isInstr        = ", which package profdata reads"
	isSample       = ", which package sampleprof reads"
)

const unpack = "; unpack it first"

// words has the name of each kind, and what to do with such a file if that is known.
var words = [numKinds]struct{ name, advice string }{
	Unknown: {name: "a file of an unknown kind"},

	ELF:           {"an ELF file", isBinary},
	PE:            {name: "a PE/COFF (Windows) file"},
	PDB:           {name: "a PDB file of Windows debug information"},
	JavaClass:     {name: "a Java class file"},
	MachO:         {name: "a Mach-O (macOS) file"},
	WebAssembly:   {name: "a WebAssembly module"},
	StaticLibrary: {name: "a static library (an ar archive)"},
	Bitcode:       {name: "LLVM bitcode"},

	PerfData:         {"a perf recording", isRecording},
	PerfDataV1:       {name: "a perf recording of the first version"},
	Jitdump:          {name: "a jitdump file of just-in-time code"},
	SimpleperfReport: {"a protobuf report of simpleperf", "; use the perf.data that it was made from"},
	JFR:              {name: "a Java Flight Recorder (JFR) recording"},
	GoTrace:          {name: "a Go execution trace"},
	GoCoverageData:   {name: "Go coverage data"},
	Gmon:             {name: "a gprof profile (gmon.out)"},
	Gperftools:       {name: "a gperftools CPU profile"},

	StoredCounts:        {"a file of stored counts", isUnsymbolized},
	RawProfile:          {"a raw instrumentation profile", isInstr},
	IndexedProfile:      {"an indexed instrumentation profile", isInstr},
	BinarySampleProfile: {"a binary sample profile", isSample},
	MemProf:             {name: "a raw memory profile (MemProf)"},
	ContextualProfile:   {name: "a contextual instrumentation profile (ctx-prof)"},
	CGData:              {name: "LLVM's code generation data (cgdata)"},
	SanitizerCoverage:   {name: "sanitizer coverage data (.sancov)"},
	AutoFDO:             {"an AutoFDO profile in GCC's gcov format", isSample},
	GCDA:                {name: "a profile in GCC's gcov format (.gcda)"},
	GCNO:                {name: "a file of notes in GCC's gcov format (.gcno)"},

	Gzip:  {"gzip data", unpack},
	Zstd:  {"zstd data", unpack},
	XZ:    {"xz data", unpack},
	Bzip2: {"bzip2 data", unpack},
	LZ4:   {"lz4 data", unpack},
	Zip:   {"a zip archive", unpack},

	MarkedText: {name: "text with a byte order mark"},

	Perfetto: {name: "a Perfetto trace"},
	Pprof:    {"a pprof profile", isRecording},
	Tar:      {"a tar archive", unpack},
	XRay:     {name: "an XRay trace"},
	ETL:      {name: "a Windows event trace (ETL)"},

	Script:            {name: "a script"},
	LFSPointer:        {"a Git LFS pointer", "; fetch the file that it stands for"},
	TextSampleProfile: {"a sample profile in text", isSample},
	Unsymbolized:      {"a text of unsymbolized counts", isUnsymbolized},
	TextCGData:        {name: "LLVM's code generation data (cgdata) in text"},
	TextInstrProfile:  {"an instrumentation profile in text", isInstr},
	BoltProfile:       {name: "a BOLT profile (fdata)"},
	BoltAggregated:    {name: "a pre-aggregated profile for BOLT"},
	BoltYAML:          {name: "a BOLT profile in YAML"},
	YAML:              {name: "a YAML document"},
	Propeller:         {name: "a Propeller profile of basic block sections"},
	Callgrind:         {name: "a callgrind or cachegrind profile"},
	GoCoverageText:    {name: "a Go coverage profile"},
	GoPreprofile:      {"a preprocessed profile for Go's compiler", "; use the pprof profile that it was made from"},
	LCOV:              {name: "an lcov coverage report"},
	GcovReport:        {name: "a gcov coverage report"},
	LLVMAssembly:      {name: "LLVM IR in text"},
	JSON:              {name: "a JSON document"},
	Markup:            {name: "an HTML, SVG or XML document"},
	PerfReport:        {"the text of perf report or perf annotate", "; use the perf.data that it was made from"},
	PerfStat:          {"the text of perf stat", ", which has no samples"},
	PerfScript:        {"the text of perf script", isRecording},
	PerfMap:           {name: "a perf map of just-in-time symbols"},
	FoldedStacks:      {"a text of folded stacks", ", which has no addresses; use the recording that it was made from"},
}

// String names the kind in words that can follow "this is", such as "an ELF
// file" or "gzip data".
func (k Kind) String() string {
	if k >= numKinds {
		return fmt.Sprintf("Kind(%d)", k)
	}
	return words[k].name
}

// Describe is [Kind.String], followed by the package that reads such a file or by
// what to do about it.
func (k Kind) Describe() string {
	if k >= numKinds {
		return k.String()
	}
	return words[k].name + words[k].advice
}

// IsText reports whether the kind is text. The beginnings that mark such a kind
// can occur in other text too, so a reader of text should try the file first.
func (k Kind) IsText() bool { return k == MarkedText || Script <= k && k < numKinds }

// IsPacked reports whether the kind is compressed data or an archive, which may
// hold the file that was meant.
func (k Kind) IsPacked() bool {
	return slices.Contains([]Kind{Gzip, Zstd, XZ, Bzip2, LZ4, Zip, Tar}, k)
}
