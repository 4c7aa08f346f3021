package fit

import (
	"maps"
	"slices"
)

// An outline is what a profile or a program has of one function, in all of its copies:
// its places, by line offset or by the index of a probe.
type outline map[int32]*place

// A place is a line or a probe.
type place struct {
	blocks  set[uint32] // the discriminators other than 0
	callees set[guid]   // called or inlined

	loops, startsLoop, endsLoop bool // it is in a loop, the first line of one, the last

	// These are for a profile.
	count uint64
	runs  uint64 // how often its hottest block ran, or its inlinee was entered
	ran   bool   // it has a count, or an inlinee that has one

	// These are for a program.
	indirect bool   // it has a call whose target the code does not tell
	insts    uint64 // its instructions, without those of inlinees
	depth    int32  // in the function that is being read: 1 more than the loops around it, or 0
}

// at returns a place, which it creates if need be.
func (o outline) at(line int32) *place {
	p := o[line]
	if p == nil {
		p = new(place)
		o[line] = p
	}
	return p
}

// lines returns the places from the function's start on, in order.
func (o outline) lines() []int32 {
	lines := slices.Sorted(maps.Keys(o))
	first, _ := slices.BinarySearch(lines, 0)
	return lines[first:]
}

// end returns the last place, or 0.
func (o outline) end() (last int32) {
	for line := range o {
		last = max(last, line)
	}
	return last
}

// runsOf returns the runs of lines that meet a condition. Lines that never ran are left out.
func (o outline) runsOf(meets func(line int32) bool) [][]int32 {
	var runs [][]int32
	isOpen := false
	for _, line := range o.lines() {
		switch {
		case !o[line].ran:
		case !meets(line):
			isOpen = false
		case isOpen:
			runs[len(runs)-1] = append(runs[len(runs)-1], line)
		default:
			runs = append(runs, []int32{line})
			isOpen = true
		}
	}
	return runs
}

// callees returns all functions that are called or inlined.
func (o outline) callees() (all set[guid]) {
	for _, p := range o {
		all.add(p.callees...)
	}
	return all
}

func (o outline) calls(line int32, callee guid) bool {
	return o[line] != nil && o[line].callees.has(callee)
}

func (p *place) ranAtLeast(n uint64) { p.runs = max(p.runs, n) }

func (p *place) addBlock(discriminator uint32) {
	if discriminator != 0 {
		p.blocks.add(discriminator)
	}
}

// signedOffset undoes the 16 bits in which LLVM keeps a line offset.
func signedOffset(offset uint32) int32 { return int32(int16(offset)) }

// A set is a sorted slice, since most have one element or none.
type set[T ~uint32 | ~uint64] []T

func (s *set[T]) add(elements ...T) {
	for _, e := range elements {
		if i, found := slices.BinarySearch(*s, e); !found {
			*s = slices.Insert(*s, i, e)
		}
	}
}

func (s set[T]) has(e T) bool {
	_, found := slices.BinarySearch(s, e)
	return found
}

// common returns the number of elements that both sets have.
func (s set[T]) common(other set[T]) int {
	if len(other) < len(s) {
		return other.common(s)
	}
	n := 0
	for _, e := range s {
		if other.has(e) {
			n++
		}
	}
	return n
}
