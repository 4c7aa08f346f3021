package evidence

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// IR instrumentation hashes a function as
//
//	(upper<<28 + lower) mod 2^60
//
// where lower is a CRC of its control flow, and upper is a CRC of four numbers:
// how many selects, indirect calls, copies of memory and edges it has. Those are
// small, and the edges go with the number of counters. So few values of the top 28
// bits are possible, and a search finds out whether a hash has one of them.
//
// A narrow search misses large functions, but a digest of another kind passes it
// only about once in ten thousand times: it shows that records are IR's. A wide one
// misses only a function that is extreme in two of the numbers or has hundreds of
// calls or copies, and still rejects most digests: it shows that they are not. Block
// coverage hashes its blocks in place of the edges, and passes neither.
const (
	// Selects, calls and copies.
	fewSites  = 8
	manySites = 40
	mostSites = 256

	// Edges. Without optimization, a few counters can have a long chain of blocks.
	edgesPerCounter = 6
	spareEdges      = 16
	longChain       = 1000

	maxCounters = 256 // a larger function is no evidence
	maxSample   = 32  // records that are searched

	contextBit = 1 << 60 // marks the hash of context-sensitive counts
	topShift   = 32      // leaves the bits that lower changes only by a carry
	topMask    = 1<<28 - 1

	// A packed hash below this has at most six codes. No CRC is so by chance.
	shortHashLimit = 1 << 36
)

// A shape is the most that a function has of each number in its hash.
type shape struct {
	selects, calls, copies int
	sites                  int // those three together
	spareEdges             int // over what its counters account for
}

// The shapes that the two searches try.
var (
	narrow = []shape{{fewSites, fewSites, fewSites, fewSites, spareEdges}}
	wide   = []shape{
		{fewSites, fewSites, fewSites, fewSites, longChain},
		{manySites, manySites, manySites, manySites, spareEdges},
		{mostSites, fewSites, fewSites, mostSites, spareEdges},
		{fewSites, mostSites, fewSites, mostSites, spareEdges},
		{fewSites, fewSites, mostSites, mostSites, spareEdges},
	}
)

// AreIR reports whether most records have the hashes of IR instrumentation.
func AreIR(records []Record) bool {
	found, searched := countIR(records, narrow)
	return isMost(found, searched)
}

// AreFrontEnd reports whether the records, for which [AreIR] is false, have hashes
// that IR instrumentation does not give.
func AreFrontEnd(records []Record, counterSize int) bool {
	if slices.ContainsFunc(records, hasFrontEndHash) {
		return true
	}
	if counterSize != WideCounter {
		return false
	}
	if found, _ := countIR(records, narrow); found > 0 {
		return false // the others may be functions that even the wide search misses
	}
	found, searched := countIR(records, wide)
	return isMost(searched-found, searched)
}

// AreContextSensitive reports whether any of IR's records has context-sensitive counts.
func AreContextSensitive(records []Record) bool {
	return slices.ContainsFunc(records, func(r Record) bool { return r.Hash&contextBit != 0 })
}

func hasFrontEndHash(r Record) bool {
	isShort := r.Hash < shortHashLimit && wire.IsPackedHash(r.Hash)
	return isShort || wire.IsWideHash(r.Hash&^contextBit)
}

// countIR searches an even sample of the records for hashes of IR instrumentation.
func countIR(records []Record, shapes []shape) (found, searched int) {
	edges := newEdgeTable()
	step := len(records)/maxSample + 1
	for i := 0; i < len(records); i += step {
		r := records[i]
		if r.NumCounters > maxCounters {
			continue
		}
		searched++
		fits := func(s shape) bool { return edges.search(r, s) }
		if !hasFrontEndHash(r) && slices.ContainsFunc(shapes, fits) {
			found++
		}
	}
	return found, searched
}

// An edgeTable finds a number of edges by the top bits that it flips in a hash. A
// CRC is linear, so they are the same whatever the other three numbers are.
type edgeTable map[uint32]int

func newEdgeTable() edgeTable {
	table := make(edgeTable)
	none := topBits(0, 0, 0, 0)
	for edges := 1; edges <= edgesPerCounter*maxCounters+longChain; edges++ {
		table[topBits(0, 0, 0, edges)^none] = edges
	}
	return table
}

// search reports whether a function of the shape s could have r's hash.
func (t edgeTable) search(r Record, s shape) bool {
	counters := int(r.NumCounters)
	top := uint32(r.Hash>>topShift) & topMask
	beforeCarry := (top - 1) & topMask
	for selects := 0; selects < counters && selects <= s.selects; selects++ { // each has a counter
		for calls := 0; calls <= s.calls; calls++ {
			for copies := 0; copies <= s.copies && selects+calls+copies <= s.sites; copies++ {
				withoutEdges := topBits(selects, calls, copies, 0)
				edges := max(t[top^withoutEdges], t[beforeCarry^withoutEdges])
				if edges > 0 && edges <= edgesPerCounter*(counters-selects)+s.spareEdges {
					return true
				}
			}
		}
	}
	return false
}

// topBits returns the top 28 bits of the upper CRC, which LLVM leaves uninverted.
func topBits(selects, calls, copies, edges int) uint32 {
	b := make([]byte, 0, 32)
	for _, n := range []int{selects, calls, copies, edges} {
		b = binary.LittleEndian.AppendUint64(b, uint64(n))
	}
	return ^crc32.ChecksumIEEE(b) >> 4
}
