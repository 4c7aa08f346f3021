package sampleprof

import (
	"cmp"
	"strconv"
)

// A Location is a place in a function. It is comparable, and the zero value is
// the function's first line.
type Location struct {
	// Line is the offset from the function's first line, or in a [ProbeBased]
	// profile the index of a probe. Files hold values up to 65535.
	Line uint32
	// Discriminator tells apart the basic blocks of one line.
	Discriminator uint32
}

// maxLine is the largest Location.Line that LLVM reads.
const maxLine = 0xffff

// Compare orders locations by line and then by discriminator, as [cmp.Compare]
// orders numbers.
func (l Location) Compare(other Location) int {
	// One comparison of two packed words is small enough to be inlined into searches.
	return cmp.Compare(
		uint64(l.Line)<<32|uint64(l.Discriminator),
		uint64(other.Line)<<32|uint64(other.Discriminator),
	)
}

// String returns the location as the text format has it: "3", or "3.1" with a
// discriminator.
func (l Location) String() string { return string(l.appendTo(nil)) }

func (l Location) appendTo(b []byte) []byte {
	b = strconv.AppendUint(b, uint64(l.Line), 10)
	if l.Discriminator != 0 {
		b = strconv.AppendUint(append(b, '.'), uint64(l.Discriminator), 10)
	}
	return b
}

// A Frame is one step of a calling context, which lists its frames from the
// outermost caller to the function that ran. It is comparable.
type Frame struct {
	// Func is the function's name.
	Func string
	// Location is where Func calls the next frame. It is zero in the last one.
	Location Location
}

// A site is a name that is used at a location: a callee or a vtable.
type site struct {
	loc  Location
	name string
}

func (s site) Compare(other site) int {
	if s.loc != other.loc {
		return s.loc.Compare(other.loc)
	}
	return compareNames(s.name, other.name)
}
