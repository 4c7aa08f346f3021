package sampleprof

import (
	"fmt"
	"strings"
)

// Flags is a set of bits that says what kind of profile a [Profile] is. The
// zero value is a profile by source lines, without calling contexts. Bits may
// be added.
type Flags uint32

const (
	// ContextSensitive says that each function holds the samples of one
	// calling context.
	ContextSensitive Flags = 1 << iota
	// ProbeBased says that locations are pseudo probes, and that functions
	// have checksums.
	ProbeBased
	// PreInlined says that a pre-inliner has marked the functions that
	// [ShouldBeInlined].
	PreInlined
	// FlowSensitive says that discriminators are flow-sensitive ones.
	FlowSensitive
	// MD5Names says that each name is the [GUID] of the real one, in decimal.
	MD5Names
	// Partial says that the profile covers only part of the program, so that
	// the compiler must not take a function without samples to be cold.
	Partial
)

// String returns the names of the bits, joined by "|", or "0".
func (f Flags) String() string {
	return formatBits(uint32(f),
		"ContextSensitive", "ProbeBased", "PreInlined", "FlowSensitive", "MD5Names", "Partial")
}

// Attributes is a set of bits that says how a [Function] relates to its caller.
// The values are LLVM's. Bits may be added, and unknown ones are kept.
type Attributes uint32

const (
	// WasInlined says that the profiled binary had the function inlined here.
	WasInlined Attributes = 1 << iota
	// ShouldBeInlined asks the compiler to inline the function here.
	ShouldBeInlined
	// DuplicatedIntoBase says that an inlinee's samples are also counted in
	// the top-level function of its name.
	DuplicatedIntoBase
)

// String returns the names of the bits, joined by "|", or "0".
func (a Attributes) String() string {
	return formatBits(uint32(a), "WasInlined", "ShouldBeInlined", "DuplicatedIntoBase")
}

func formatBits(bits uint32, names ...string) string {
	if bits == 0 {
		return "0"
	}
	var set []string
	for i, name := range names {
		if bits&(1<<i) != 0 {
			set = append(set, name)
		}
	}
	if unknown := bits >> len(names) << len(names); unknown != 0 {
		set = append(set, fmt.Sprintf("%#x", unknown))
	}
	return strings.Join(set, "|")
}
