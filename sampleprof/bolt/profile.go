package bolt

import (
	"bufio"
	"fmt"
	"math"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
)

// A profile is the lines of the text.
type profile struct {
	traces   []trace
	branches []lbr.TakenBranch // by address
	ranges   []countedRange    // by address
}

type countedRange struct {
	lbr.Range
	count uint64
}

// A trace is a taken branch, with the range that begins at its target.
type trace struct {
	lbr.Branch
	end, count uint64
}

func newProfile(counts *lbr.Counts) *profile {
	p := &profile{branches: slices.Collect(counts.TakenBranches())}
	for r, n := range counts.Total().Ranges() {
		if n > 0 {
			p.ranges = append(p.ranges, countedRange{r, n})
		}
	}
	return p
}

// touches reports whether anything was counted at an instruction of the binary.
func (p *profile) touches(bin *elfload.File) bool {
	return slices.ContainsFunc(p.ranges, func(r countedRange) bool { return bin.IsInstruction(r.Start) }) ||
		slices.ContainsFunc(p.branches, func(b lbr.TakenBranch) bool { return bin.IsInstruction(b.Branch.To) })
}

// joinTraces joins each branch with the ranges that followed it, and leaves the rest of both.
//
// BOLT needs that for one thing. Where a block ends in a call, it counts the way to the
// next block each time that a range follows a return there. So what matters is how many
// ranges followed each branch, which the counts tell. They do not tell which ranges
// those were, and any choice gives BOLT the same profile.
func (p *profile) joinTraces() {
	unjoined := make(map[uint64][]*countedRange) // by start
	for i := range p.ranges {
		r := &p.ranges[i]
		unjoined[r.Start] = append(unjoined[r.Start], r)
	}
	for i := range p.branches {
		b := &p.branches[i]
		ranges := unjoined[b.Branch.To]
		for b.Count > b.Newest && len(ranges) > 0 {
			r := ranges[0]
			n := min(b.Count-b.Newest, r.count)
			p.traces = append(p.traces, trace{b.Branch, r.End, n})
			b.Count -= n
			r.count -= n
			if r.count == 0 {
				ranges = ranges[1:]
			}
		}
		unjoined[b.Branch.To] = ranges
	}
}

// writeTraces, like the other methods that write, leaves any error for the writer's Flush.
func (p *profile) writeTraces(w *bufio.Writer) {
	for _, t := range p.traces {
		fmt.Fprintf(w, "T %v %v %v %v\n", address(t.From), address(t.To), address(t.end), count(t.count))
	}
}

// writeTracesApart writes each trace as a branch and a range, for a BOLT without T lines.
func (p *profile) writeTracesApart(w *bufio.Writer, bin *elfload.File) {
	for _, t := range p.traces {
		source, _ := bin.SymbolAt(t.From)
		target, _ := bin.SymbolAt(t.To)
		kind := 'F'
		if source != target {
			kind = 'f'
		}
		fmt.Fprintf(w, "B %v %v %v 0\n", address(t.From), address(t.To), count(t.count))
		fmt.Fprintf(w, "%c %v %v %v\n", kind, address(t.To), address(t.end), count(t.count))
	}
}

// writeRest writes the branches and ranges that are in no trace.
func (p *profile) writeRest(w *bufio.Writer) {
	for _, b := range p.branches {
		// A T line has no place for mispredictions, so they may have a line to themselves.
		if b.Count > 0 || b.Mispredicted > 0 {
			from, to := address(b.Branch.From), address(b.Branch.To)
			fmt.Fprintf(w, "B %v %v %v %v\n", from, to, count(b.Count), count(b.Mispredicted))
		}
	}
	for _, r := range p.ranges {
		if r.count > 0 {
			fmt.Fprintf(w, "F %v %v %v\n", address(r.Start), address(r.End), count(r.count))
		}
	}
}

// An address prints as BOLT reads it.
type address uint64

func (a address) String() string {
	if uint64(a) == lbr.External {
		return "X:0"
	}
	return fmt.Sprintf("%x", uint64(a))
}

// count returns n as BOLT reads it, which is as a signed number.
func count(n uint64) int64 { return int64(min(n, math.MaxInt64)) }
