package fit

import (
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// This file finds the loops in outlines. They tell apart lines that have no calls and would
// all look alike, and they are where the weight is. A program's loops are in its code, and
// a profile's in its counts: a line that runs more often than its function is in a loop.

// minTrips is by how much a count must exceed another to show a loop.
const minTrips = 3

func exceeds(a, b uint64) bool { return a > sat.Mul(b, minTrips) }

// entries returns how often the function of a profile was entered, or more.
func (o outline) entries() uint64 {
	for _, line := range o.lines() {
		if o[line].runs > 0 {
			return o[line].runs
		}
	}
	return 0
}

// markProfiledLoops marks the lines on which a profile's loops start and end.
func (o outline) markProfiledLoops() {
	entries := o.entries()
	var before *place
	for _, line := range o.lines() {
		p := o[line]
		if p.runs == 0 {
			continue
		}
		p.loops = exceeds(p.runs, entries)
		if before != nil {
			p.startsLoop = p.loops && exceeds(p.runs, before.runs)
			before.endsLoop = before.loops && exceeds(before.runs, p.runs)
		}
		before = p
	}
}

// markCompiledLoops marks the lines on which loops start and end in the code that was
// last read, and clears their depths for the next.
func (o outline) markCompiledLoops() {
	var before *place
	for _, line := range o.lines() {
		p := o[line]
		if p.depth == 0 {
			continue
		}
		if before != nil {
			p.startsLoop = p.startsLoop || p.depth > before.depth
			before.endsLoop = before.endsLoop || before.depth > p.depth
		}
		before = p
	}
	for _, p := range o {
		p.depth = 0
	}
}

// anchored returns a profile's line without the bounds of loops that the program lacks there, if
// the program has the line's discriminators in a loop. Counts show bounds only roughly, and
// must not draw such a line to another one. The program's line may be nil.
func anchored(old, now *place) *place {
	if now == nil || !now.loops || len(old.blocks) == 0 || old.blocks.common(now.blocks) < len(old.blocks) {
		return old
	}
	plain := *old
	plain.startsLoop = old.startsLoop && now.startsLoop
	plain.endsLoop = old.endsLoop && now.endsLoop
	return &plain
}

// maxTripsPerInst is how many rounds of a loop one instruction may do, once the loop is
// vectorized and unrolled completely.
const maxTripsPerInst = 8

// loopIdioms are the functions that a compiler calls in place of a loop.
var loopIdioms = []guid{guidOf("memset"), guidOf("memcpy"), guidOf("memmove"), guidOf("strlen")}

// markVanishedLoops marks the loops of a profile on whose lines the program has neither a
// loop, nor enough code for an unrolled one, nor a call that may do its work.
func markVanishedLoops(moved map[int32]move, old, now outline) {
	entries := old.entries()
	for _, loop := range old.runsOf(func(line int32) bool { return old[line].loops }) {
		var trips, insts uint64
		isThere := false
		for _, line := range loop {
			trips = max(trips, old[line].runs/entries)
			if p := now[line]; p != nil {
				isThere = isThere || p.loops || p.indirect ||
					p.callees.common(old[line].callees) > 0 || slices.ContainsFunc(loopIdioms, p.callees.has)
				insts += p.insts
			}
		}
		if !isThere && insts*maxTripsPerInst < trips {
			markLost(moved, loop)
		}
	}
}
