package lbr

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// A Context is the counts under one chain of callers. It belongs to its
// [Counts], and changes with them. The zero value is empty.
type Context struct {
	// callers are big-endian words, so that the string is a key and sorts. The
	// string of a context is often the beginning of a deeper one's, and shares its memory.
	callers string
	items   itemCounts
}

// callerSize is the number of bytes that one caller takes in a Context.
const callerSize = 8

func appendKey(key []byte, callers []uint64) []byte {
	start := len(key)
	size := callerSize * len(callers)
	key = slices.Grow(key, size)[:start+size]
	for i, call := range callers {
		binary.BigEndian.PutUint64(key[start+callerSize*i:], call)
	}
	return key
}

// depth returns the number of callers.
func (x *Context) depth() int { return len(x.callers) / callerSize }

// Callers returns the addresses of the calls that led here, outermost first,
// in a new slice. Inlined calls have no address, and are not among them.
// [External] stands for the calls that [Counts.FoldStacks] took out.
func (x *Context) Callers() []uint64 { return appendCallers(make([]uint64, 0, x.depth()), x.callers) }

// appendCallers is the inverse of appendKey.
func appendCallers(callers []uint64, key string) []uint64 {
	for ; len(key) >= callerSize; key = key[callerSize:] {
		callers = append(callers, binary.BigEndian.Uint64([]byte(key[:callerSize])))
	}
	return callers
}

// withCallers yields contexts with their callers, in one slice that the loop must not change.
func withCallers(contexts []*Context) iter.Seq2[*Context, []uint64] {
	return func(yield func(*Context, []uint64) bool) {
		var callers []uint64
		var key string // of those callers
		for _, x := range contexts {
			if !strings.HasPrefix(x.callers, key) {
				key = ""
			}
			callers = appendCallers(callers[:len(key)/callerSize], x.callers[len(key):])
			key = x.callers
			if !yield(x, slices.Clip(callers)) {
				return
			}
		}
	}
}

// Ranges yields each range and its count, by address. Ranges may overlap; see
// [Disjoint].
func (x *Context) Ranges() iter.Seq2[Range, uint64] {
	return func(yield func(Range, uint64) bool) {
		for _, e := range x.items.ofKind(rangeKind) {
			if !yield(Range{e.a, e.b}, e.count) {
				return
			}
		}
	}
}

// Branches yields each branch and its count, by address. A branch is in the
// context of its source, and one from [External] in that with no callers.
func (x *Context) Branches() iter.Seq2[Branch, uint64] { return x.branches(branchKind) }

// Bridges yields the artificial branches of [Options.Bridges] and their counts,
// by address. They are not among [Context.Branches], which they leave as they
// are, and LLVM's text has no place for them.
func (x *Context) Bridges() iter.Seq2[Branch, uint64] { return x.branches(bridgeKind) }

func (x *Context) branches(k kind) iter.Seq2[Branch, uint64] {
	return func(yield func(Branch, uint64) bool) {
		for _, e := range x.items.ofKind(k) {
			if !yield(Branch{e.a, e.b}, e.count) {
				return
			}
		}
	}
}
