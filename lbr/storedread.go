package lbr

import (
	"time"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/sat"
)

// A body has a stated size, so one that ends too soon was not cut.
var bodySentinels = cursor.Sentinels{Malformed: ErrMalformed, Truncated: ErrMalformed}

// A decoder reads the body of stored counts.
type decoder struct {
	cursor.Cursor
	counts *Counts
	step   uint64
	items  []item
	calls  []uint64
}

func decodeBody(body []byte) (*Counts, *cursor.Error) {
	d := decoder{Cursor: cursor.New(body, headerSize, "the body", &bodySentinels), counts: new(Counts)}
	flags := d.flags()
	d.description()
	d.itemTable()
	d.callTable()
	d.contexts()
	if flags&flagFolded != 0 {
		d.folding()
	}
	if d.Len() > 0 {
		d.Failf(ErrMalformed, "%d bytes follow the last field", d.Len())
	}
	return d.counts, d.Err()
}

// length reads how many things follow, each of which takes at least a byte.
func (d *decoder) length(what string) int {
	n := d.Uvarint(what)
	if n > uint64(d.Len()) {
		d.Failf(ErrMalformed, "%d %s cannot fit in the %d bytes that are left", n, what, d.Len())
		return 0
	}
	return int(n)
}

func (d *decoder) text(what string) string { return string(d.Bytes(d.Uvarint(what), what)) }

// pair reads two addresses, given the first address of the pair before.
func (d *decoder) pair(previous uint64) (a, b uint64) {
	a = previous + d.Uvarint("an address")
	zigzag := d.Uvarint("a distance")
	return a, a + (zigzag>>1 ^ -(zigzag & 1))
}

func (d *decoder) flags() uint64 {
	flags := d.Uvarint("the flags")
	d.counts.contextual = flags&flagContexts != 0
	d.counts.addressesOnly = flags&flagAddressesOnly != 0
	if unknown := flags &^ knownFlags; unknown != 0 {
		d.Failf(ErrUnsupported, "the flags %#x are of a later release", unknown)
	}
	return flags
}

func (d *decoder) description() {
	var o Origin
	o.Build = Build(d.text("the build"))
	o.Binary = d.text("the binary's name")
	o.Unit = Unit(d.text("the unit"))
	for range d.length("events") {
		o.Events = append(o.Events, d.text("an event"))
	}
	d.counts.SetOrigin(o)
	d.counts.sampling.Samples = d.Uvarint("the number of samples")
	d.counts.sampling.CPUTime = sat.Duration(d.Uvarint("the CPU time"), time.Nanosecond)
	for range d.length("remarks") {
		d.text("the name of a remark")
		d.text("a remark")
	}
	d.step = d.Uvarint("the step")
	if d.step == 0 {
		d.Failf(ErrMalformed, "the step is 0")
	}
}

func (d *decoder) itemTable() {
	for range d.length("groups of items") {
		k := d.Uvarint("a kind of item")
		if k >= uint64(numKinds) {
			d.Failf(ErrUnsupported, "items of kind %d are of a later release", k)
		}
		it := item{kind: kind(k)}
		for range d.length("items") {
			it.a, it.b = d.pair(it.a)
			d.items = append(d.items, it)
		}
	}
}

func (d *decoder) callTable() {
	var call uint64
	for range d.length("calls") {
		call += d.Uvarint("a call")
		d.calls = append(d.calls, call)
	}
}

func (d *decoder) contexts() {
	n := d.length("contexts")
	start := d.Offset()
	var callers []uint64
	var sharedSoFar uint64
	for i := 0; i < n && d.OK(); i++ {
		allowed := min(sharedPerByte*uint64(d.Offset()-start)-sharedSoFar, uint64(len(callers)))
		shared := d.Uvarint("the shared callers")
		if shared > allowed {
			d.Failf(ErrMalformed, "a context shares %d callers, and may share %d", shared, allowed)
			return
		}
		sharedSoFar += shared
		callers = callers[:shared]
		for range d.length("callers") {
			callers = append(callers, lookUp(d, d.calls, d.Uvarint("a caller"), "call"))
		}
		if len(callers) > 0 && !d.counts.contextual {
			d.Failf(ErrMalformed, "flat counts have a context with callers")
		}
		d.addCounts(callers)
	}
}

func (d *decoder) addCounts(callers []uint64) {
	var x *Context // made for its first item
	var number uint64
	for range d.length("counts") {
		number += d.Uvarint("an item")
		it := lookUp(d, d.items, number, "item")
		n := sat.Mul(d.Uvarint("a count"), d.step)
		if it.kind.isDetail() {
			d.counts.details.items.add(it, n)
			continue
		}
		if x == nil {
			x = d.counts.context(callers)
		}
		x.items.add(it, n)
	}
}

// lookUp returns an entry of a table, or fails if there is none of that number.
func lookUp[T item | uint64](d *decoder, table []T, number uint64, what string) (entry T) {
	if number >= uint64(len(table)) {
		d.Failf(ErrMalformed, "there is no %s %d among %d", what, number, len(table))
		return entry
	}
	return table[number]
}

func (d *decoder) folding() {
	depth := d.Uvarint("the depth of folding")
	if depth > maxFoldDepth || !d.counts.addressesOnly {
		d.Failf(ErrMalformed, "these counts cannot have been folded to a depth of %d", depth)
	}
	f := &folding{depth: int(depth), pairs: make(map[Branch]uint64)}
	var pair Branch
	for range d.length("folded calls") {
		pair.From, pair.To = d.pair(pair.From)
		f.pairs[pair] = sat.Add(f.pairs[pair], d.Uvarint("a count"))
	}
	d.counts.folding = f
}
