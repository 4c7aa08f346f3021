package fit

import (
	"math"
	"slices"
)

// This file finds out which lines of a function have moved.
//
// That a profile's line has code in the binary proves little: after an edit, the next
// line has taken its offset, and gets its count. Nor does it prove much that a line has
// none, since another build optimizes other lines away. So the two outlines are aligned,
// as diff aligns two files. Lines are paired in order, each pair scores for what its lines
// have in common, and each change of the distance between paired lines costs. The
// distance starts at 0, and so the lines stay in place unless an edit explains more.

// The scores of an alignment.
const (
	lineScore   = 2 // both have code
	blockScore  = 1 // for each discriminator in common, or an indirect call that may be the profile's
	calleeScore = 3 // for each callee in common
	loopScore   = 2 // both start a loop, or both end one
	headerScore = 2 // both start a loop, with a discriminator in common

	// A shift must win two lines, or a call. One line is enough only if the shift then
	// explains everything, as in a short function whose lines all look alike.
	usualShiftCost = 3
	leastShiftCost = 1

	// maxShared bounds the discriminators, and the callees, that count in one pair.
	maxShared = 2
)

// maxPairs bounds the work for one function. In a function of thousands of lines, a
// line is only held against those near it.
const maxPairs = 4 << 20

// A move says that a profile's line is now shift lines further down. The shift is 0 if the
// line is not found again.
type move struct{ line, shift int32 }

// A pair is the end of a chain of paired lines. The zero value is the empty chain.
type pair struct {
	move
	score  int32
	before int32 // the index of the pair before it
}

func pairScore(old, now *place) int32 {
	blocks := min(old.blocks.common(now.blocks), maxShared)
	callees := min(old.callees.common(now.callees), maxShared)
	score := lineScore + calleeScore*callees
	if old.startsLoop && now.startsLoop {
		score += loopScore + headerScore*min(blocks, 1)
	}
	if old.endsLoop && now.endsLoop {
		score += loopScore
	}
	if callees == 0 && len(old.callees) > 0 && now.indirect {
		blocks++
	}
	return int32(score + blockScore*blocks)
}

// align returns the best pairing of a profile's lines with a program's, in order.
func align(old, now outline, shiftCost int32) []move {
	oldLines := old.lines()
	newLines := now.lines()
	if len(oldLines) == 0 || len(newLines) == 0 {
		return nil
	}
	reach := max(maxPairs/len(oldLines)/2, 1)

	pairs := []pair{{}}
	// These hold indices of pairs: the best chain that ends with each shift, and the
	// best that ends before each of the new lines.
	byShift := map[int32]int32{0: 0}
	endingBefore := make([]int32, len(newLines)+1)
	for _, line := range oldLines {
		middle, _ := slices.BinarySearch(newLines, line)
		from := max(middle-reach, 0)
		to := min(middle+reach, len(newLines))
		first := int32(len(pairs))
		for j := from; j < to; j++ {
			shift := newLines[j] - line
			p := pair{move: move{line, shift}, before: endingBefore[j]}
			p.score = pairs[p.before].score - shiftCost
			if same, ok := byShift[shift]; ok && pairs[same].score > p.score {
				p.before = same
				p.score = pairs[same].score
			}
			p.score += pairScore(old[line], now[newLines[j]])
			byShift[shift] = int32(len(pairs))
			pairs = append(pairs, p)
		}
		best := int32(0)
		for j := from; j < len(newLines); j++ {
			if j < to {
				best = better(pairs, best, first+int32(j-from))
			}
			endingBefore[j+1] = better(pairs, endingBefore[j+1], best)
		}
	}

	last := better(pairs, byShift[0], endingBefore[len(newLines)])
	var moves []move
	for ; last != 0; last = pairs[last].before {
		moves = append(moves, pairs[last].move)
	}
	slices.Reverse(moves)
	return moves
}

// better returns the pair with the higher score, or else the one that has moved less, or else a.
func better(pairs []pair, a, b int32) int32 {
	p, q := &pairs[a], &pairs[b]
	if q.score > p.score || q.score == p.score && distance(q.shift) < distance(p.shift) {
		return b
	}
	return a
}

func distance(shift int32) int32 { return max(shift, -shift) }

// hasLine reports whether a profile's offset is that of a line, in a function that now ends
// at another. Code without a line is at line 0, whose offset wraps around in 16 bits: it lies
// before the function, or in a very long file far behind it.
func hasLine(offset, end int32) bool {
	const maxDeleted = 1000
	return offset >= 0 && offset <= end+maxDeleted
}

// movedLines returns those of a profile's lines that are no longer at their offsets.
func movedLines(all outline, code *code) map[int32]move {
	now := code.places
	old := make(outline)
	end := now.end()
	for line, p := range all {
		if hasLine(line, end) {
			old[line] = anchored(p, now[line])
		}
	}
	moved := make(map[int32]move)
	if !code.isPartial {
		markBeyondEnd(moved, all, now)
	}
	if isInPlace(old, now) {
		return moved
	}
	paired := align(old, now, leastShiftCost)
	if !explainsAll(paired, old, now) {
		paired = align(old, now, usualShiftCost)
	}
	markDeleted(moved, old, now)
	if !code.isPartial {
		markVanishedLoops(moved, old, now)
	}
	var before move
	for _, line := range old.lines() {
		switch {
		case len(paired) > 0 && paired[0].line == line:
			before = paired[0]
			paired = paired[1:]
			if before.shift != 0 {
				moved[line] = before
			}
		// A line without a partner goes with the lines around it.
		case len(paired) > 0 && paired[0].shift != before.shift:
			moved[line] = move{line: line}
		case before.shift != 0:
			moved[line] = move{line, before.shift}
		}
	}
	// Code without a line goes with the hottest line.
	if m, ok := moved[hottestLine(old)]; ok {
		for line := range all {
			if old[line] == nil {
				moved[line] = m
			}
		}
	}
	return moved
}

// minDeleted is how many lines in a row, which all ran, an optimizer does not leave without code.
const minDeleted = 4

// markDeleted marks the long runs of lines that have no code any more, as when the end of a
// function has become a function of its own.
func markDeleted(moved map[int32]move, old, now outline) {
	var run []int32
	for _, line := range old.lines() {
		switch {
		case now[line] != nil:
			run = run[:0]
		case old[line].ran:
			run = append(run, line)
		}
		if len(run) >= minDeleted {
			for _, deleted := range run[len(run)-minDeleted:] {
				moved[deleted] = move{line: deleted}
			}
		}
	}
}

// markBeyondEnd marks the lines behind a function's end, if no line at all is in place.
func markBeyondEnd(moved map[int32]move, old, now outline) {
	end := now.end()
	var beyond []int32
	for _, line := range old.lines() {
		if now[line] != nil {
			return
		}
		if line > end {
			beyond = append(beyond, line)
		}
	}
	// All code without a line has one offset.
	if len(beyond) > 1 || len(beyond) == 1 && hasLine(beyond[0], end) {
		markLost(moved, beyond)
	}
}

func markLost(moved map[int32]move, lines []int32) {
	for _, line := range lines {
		moved[line] = move{line: line}
	}
}

// explainsAll reports whether at most one shift pairs all of a profile's lines but those that it
// deletes, and nearly all of the program's. That may have gained a prologue and an epilogue, or new code.
func explainsAll(paired []move, old, now outline) bool {
	shifts, deleted := 0, 0
	oldLines := old.lines()
	var before move
	for i, m := range paired {
		if m.shift != before.shift {
			shifts++
			at, _ := slices.BinarySearch(oldLines, m.line)
			if i > 0 && m.shift < 0 && oldLines[i-1] == before.line {
				deleted = min(at-i, int(-m.shift))
			}
		}
		before = m
	}
	// The first line is a prologue, which is missed whenever a function is only inlined.
	if len(paired) > 1 && paired[0].line == 0 && paired[0].shift != 0 {
		return false
	}
	if len(paired) > 0 && paired[0].line != 0 && paired[0].line+paired[0].shift == 0 {
		return false
	}
	const maxUnpaired = 2
	unpaired := len(now.lines()) - len(paired)
	return shifts <= 1 && len(paired)+deleted == len(oldLines) && unpaired <= maxUnpaired
}

// isInPlace reports whether the program has all that the profile has, at the same offsets.
func isInPlace(old, now outline) bool {
	for line, p := range old {
		if now[line] == nil || pairScore(p, now[line]) < pairScore(p, p) {
			return false
		}
	}
	return true
}

func hottestLine(o outline) int32 {
	hottest := int32(math.MaxInt32)
	for _, line := range o.lines() {
		if o[hottest] == nil || o[line].count > o[hottest].count {
			hottest = line
		}
	}
	return hottest
}
