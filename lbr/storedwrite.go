package lbr

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/prefix"
)

// An encoder writes the body of stored counts.
type encoder struct {
	data []byte
	step uint64 // which divides every count

	itemNumbers map[item]uint64
	callNumbers map[uint64]uint64
}

func encodeBody(c *Counts) []byte {
	contexts := c.contextsAndDetails()
	e := encoder{
		step:        commonDivisor(contexts),
		itemNumbers: make(map[item]uint64),
		callNumbers: make(map[uint64]uint64),
	}
	var previous prefix.Memory[uint64]
	for x, callers := range withCallers(contexts) {
		for _, counted := range x.items.all() {
			e.itemNumbers[counted.item] = 0
		}
		for _, call := range callers[previous.Replace(callers):] {
			e.callNumbers[call] = 0
		}
	}
	e.description(c)
	e.itemTable()
	e.callTable()
	e.contexts(contexts)
	if c.folding != nil {
		e.folding(c.folding)
	}
	return e.data
}

// commonDivisor returns the greatest number that divides all counts. Those of a clock
// are multiples of its period.
func commonDivisor(contexts []*Context) uint64 {
	var divisor uint64
	for _, x := range contexts {
		for _, counted := range x.items.all() {
			for n := counted.count; n > 0; {
				divisor, n = n, divisor%n
			}
		}
	}
	return max(divisor, 1)
}

func (e *encoder) number(n uint64) { e.data = binary.AppendUvarint(e.data, n) }

func (e *encoder) length(n int) { e.number(uint64(n)) }

func (e *encoder) text(s string) {
	e.length(len(s))
	e.data = append(e.data, s...)
}

// pair writes two addresses, given the first address of the pair before.
func (e *encoder) pair(a, b, previous uint64) {
	e.number(a - previous)
	e.data = binary.AppendVarint(e.data, int64(b-a))
}

func (e *encoder) description(c *Counts) {
	var flags uint64
	if c.contextual {
		flags |= flagContexts
	}
	if c.addressesOnly {
		flags |= flagAddressesOnly
	}
	if c.folding != nil {
		flags |= flagFolded
	}
	e.number(flags)
	e.text(string(c.origin.Build))
	e.text(c.origin.Binary)
	e.text(string(c.origin.Unit))
	e.length(len(c.origin.Events))
	for _, event := range c.origin.Events {
		e.text(event)
	}
	e.number(c.sampling.Samples)
	e.number(uint64(max(c.sampling.CPUTime, 0)))
	e.length(0) // remarks
	e.number(e.step)
}

// itemTable writes each item once, and numbers them.
func (e *encoder) itemTable() {
	var byKind [][]item
	for i, it := range slices.SortedFunc(maps.Keys(e.itemNumbers), compareItems) {
		e.itemNumbers[it] = uint64(i)
		if len(byKind) == 0 || byKind[len(byKind)-1][0].kind != it.kind {
			byKind = append(byKind, nil)
		}
		byKind[len(byKind)-1] = append(byKind[len(byKind)-1], it)
	}
	e.length(len(byKind))
	for _, items := range byKind {
		e.number(uint64(items[0].kind))
		e.length(len(items))
		var previous uint64
		for _, it := range items {
			e.pair(it.a, it.b, previous)
			previous = it.a
		}
	}
}

// callTable writes the address of each caller once, and numbers them.
func (e *encoder) callTable() {
	e.length(len(e.callNumbers))
	var previous uint64
	for i, call := range slices.Sorted(maps.Keys(e.callNumbers)) {
		e.callNumbers[call] = uint64(i)
		e.number(call - previous)
		previous = call
	}
}

func (e *encoder) contexts(contexts []*Context) {
	e.length(len(contexts))
	start := len(e.data)
	var previous prefix.Memory[uint64]
	var sharedSoFar uint64
	for x, callers := range withCallers(contexts) {
		allowed := sharedPerByte*uint64(len(e.data)-start) - sharedSoFar
		shared := int(min(uint64(previous.Replace(callers)), allowed))
		e.length(shared)
		e.length(len(callers) - shared)
		for _, call := range callers[shared:] {
			e.number(e.callNumbers[call])
		}
		e.counts(x)
		sharedSoFar += uint64(shared)
	}
}

func (e *encoder) counts(x *Context) {
	entries := x.items.all()
	e.length(len(entries))
	var previous uint64
	for _, counted := range entries {
		number := e.itemNumbers[counted.item]
		e.number(number - previous)
		e.number(counted.count / e.step)
		previous = number
	}
}

func (e *encoder) folding(f *folding) {
	e.length(f.depth)
	e.length(len(f.pairs))
	var previous uint64
	for _, pair := range slices.SortedFunc(maps.Keys(f.pairs), compareBranches) {
		e.pair(pair.From, pair.To, previous)
		e.number(f.pairs[pair])
		previous = pair.From
	}
}
