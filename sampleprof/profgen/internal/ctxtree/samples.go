package ctxtree

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof"
)

// A Node is a context of a profile. Its value is nil if the context is only passed through.
type Node = Tree[*Samples]

// Samples are the counts of one context. They mean what those of a [sampleprof.Function]
// do, and take half the memory. That matters because a tree has many times as many
// contexts as the pre-inliner leaves of it.
type Samples struct {
	Total, Head, Checksum uint64
	Attributes            sampleprof.Attributes

	// Inlined says that the pre-inliner has chosen the context.
	Inlined bool
	// Node follows the samples as they move in the tree. It is nil once they have been
	// added to others.
	Node *Node

	Lines []Line // by location
	calls []call // by location and callee

	// rest has the inlinees and vtables, which only a profile from a file has in a context.
	rest *sampleprof.Function
}

// A Line is a place in a function, and how often it ran.
type Line struct {
	Location sampleprof.Location
	Count    uint64
}

type call struct {
	site   sampleprof.Location
	callee *Name
	count  uint64
}

// SamplesOf returns a context's samples, which it creates if need be.
func SamplesOf(node *Node) *Samples {
	if node.Value == nil {
		node.Value = &Samples{Node: node}
	}
	return node.Value
}

// Line returns the line at loc, which it creates if need be. The pointer is good until
// another line is created.
func (s *Samples) Line(loc sampleprof.Location) *Line {
	// Lines mostly arrive in order, so the last is tried first.
	low, high := 0, len(s.Lines)
	for mid := high - 1; low < high; mid = (low + high) / 2 {
		switch order := s.Lines[mid].Location.Compare(loc); {
		case order == 0:
			return &s.Lines[mid]
		case order < 0:
			low = mid + 1
		default:
			high = mid
		}
	}
	s.Lines = slices.Insert(s.Lines, low, Line{Location: loc})
	return &s.Lines[low]
}

// Add adds n to a line and to the total.
func (s *Samples) Add(loc sampleprof.Location, n uint64) {
	line := s.Line(loc)
	line.Count = sat.Add(line.Count, n)
	s.Total = sat.Add(s.Total, n)
}

// AddLines adds to the counts of lines that are sorted by location, but not to the total.
func (s *Samples) AddLines(lines []Line) {
	if len(s.Lines) == 0 {
		s.Lines = slices.Clone(lines)
		return
	}
	for i, more := range lines {
		// Two contexts of a function mostly have the same lines.
		var line *Line
		if i < len(s.Lines) && s.Lines[i].Location == more.Location {
			line = &s.Lines[i]
		} else {
			line = s.Line(more.Location)
		}
		line.Count = sat.Add(line.Count, more.Count)
	}
}

func (s *Samples) searchCalls(site sampleprof.Location, callee *Name) (int, bool) {
	return slices.BinarySearchFunc(s.calls, callee, func(c call, callee *Name) int {
		switch {
		case c.site != site:
			return c.site.Compare(site)
		case c.callee == callee:
			return 0
		case c.callee.GUID != callee.GUID:
			return cmp.Compare(c.callee.GUID, callee.GUID)
		}
		return cmp.Compare(c.callee.Text, callee.Text)
	})
}

// AddCall adds n to the calls of callee from a line. It creates the line, but adds
// nothing to its count.
func (s *Samples) AddCall(site sampleprof.Location, callee *Name, n uint64) {
	i, ok := s.searchCalls(site, callee)
	if !ok {
		s.Line(site)
		s.calls = slices.Insert(s.calls, i, call{site: site, callee: callee})
	}
	s.calls[i].count = sat.Add(s.calls[i].count, n)
}

// CallCount returns the number of calls of callee from a line.
func (s *Samples) CallCount(site sampleprof.Location, callee *Name) uint64 {
	if i, ok := s.searchCalls(site, callee); ok {
		return s.calls[i].count
	}
	return 0
}

// RaiseToCalls makes each line at least as hot as its calls.
func (s *Samples) RaiseToCalls() {
	var sum uint64 // of the calls from one line
	for i, c := range s.calls {
		if i > 0 && c.site != s.calls[i-1].site {
			sum = 0
		}
		sum = sat.Add(sum, c.count)
		line := s.Line(c.site)
		line.Count = max(line.Count, sum)
	}
}

// EntryEstimate is [sampleprof.Function.EntryEstimate].
func (s *Samples) EntryEstimate() uint64 {
	if s.rest != nil {
		whole := sampleprof.NewFunction(s.rest.Name())
		_ = s.CopyTo(whole) // An empty function has no checksum to disagree with.
		return whole.EntryEstimate()
	}
	if len(s.Lines) > 0 && s.Lines[0].Count > 0 {
		return s.Lines[0].Count
	}
	return min(s.Total, 1)
}

// Merge adds other's counts, as [sampleprof.Function.Merge] does. name is that of their function.
func (s *Samples) Merge(other *Samples, name *Name) error {
	if s.Checksum != 0 && s.Checksum != other.Checksum {
		return &sampleprof.ChecksumError{Function: name.Text, Kept: s.Checksum, LeftOut: other.Checksum}
	}
	s.Checksum = other.Checksum
	s.Total = sat.Add(s.Total, other.Total)
	s.Head = sat.Add(s.Head, other.Head)
	s.AddLines(other.Lines)
	for _, c := range other.calls {
		s.AddCall(c.site, c.callee, c.count)
	}
	if other.rest == nil {
		return nil
	}
	s.rest = cmp.Or(s.rest, sampleprof.NewFunction(name.Text))
	return s.rest.Merge(other.rest, 1)
}
