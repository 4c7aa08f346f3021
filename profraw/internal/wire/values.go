package wire

import (
	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/internal/cursor"
)

// Limits of the encoding of value data.
const (
	NumKinds  = 3
	MaxValues = 255 // at one site
)

// valueSize is the bytes of a value and its count.
const valueSize = 16

// MaxBlockSize returns the most bytes that the value data of a function with so
// many sites can need.
func MaxBlockSize(sites int) uint64 {
	const headers = 8 + NumKinds*16 // the block's, and each kind's with its padding
	return headers + uint64(sites)*(1+MaxValues*valueSize)
}

// A value has the fields of profraw.Value, which this package cannot import.
type value = struct {
	Name         string
	Value, Count uint64
}

// A ValueReader reads value data into storage that it can use again.
type ValueReader[S ~[]V, V ~value] struct {
	Sites  Slab[S]
	Values Slab[V]
}

// Reset takes back the storage of everything read.
func (r *ValueReader[S, V]) Reset() {
	r.Sites.Reset()
	r.Values.Reset()
}

// ValueBlock returns a cursor over one function's value data, after its size.
func ValueBlock(c *cursor.Cursor) cursor.Cursor {
	size := c.Uint(4, "the size of a function's value data")
	if size < 8 || size%8 != 0 {
		c.Failf(ErrMalformed, "a function's value data has %d bytes, expected a positive multiple of 8", size)
	}
	return c.Sub(size-4, "a function's value data")
}

// Read reads one function's sites, by kind.
func (r *ValueReader[S, V]) Read(c *cursor.Cursor) (kinds [NumKinds][]S) {
	block := ValueBlock(c)
	numKinds := block.Uint(4, "the number of value kinds")
	for n := numKinds; n > 0 && block.OK(); n-- {
		kind := block.Uint(4, "a value kind")
		if kind >= NumKinds {
			block.Failf(ErrUnsupported, "value kind %d; the kinds 0 to %d are known", kind, NumKinds-1)
			break
		}
		if kinds[kind] != nil {
			block.Failf(ErrMalformed, "value kind %d is repeated", kind)
			break
		}
		numSites := block.Uint(4, "the number of value sites")
		lengths := block.Bytes(numSites, "value sites")
		SkipPadding(&block, len(lengths))
		kinds[kind] = r.Sites.Take(len(lengths))
		for i, length := range lengths {
			if length > 0 {
				kinds[kind][i] = r.site(block.Array(uint64(length), valueSize, "values"), c.Order)
			}
		}
	}
	c.Fail(block.Err())
	return kinds
}

func (r *ValueReader[S, V]) site(b []byte, order byteorder.Order) S {
	site := r.Values.Take(len(b) / valueSize)
	for i := range site {
		at := i * valueSize
		site[i] = V(value{Value: order.Uint64(b[at:]), Count: order.Uint64(b[at+8:])})
	}
	return site
}

// AppendValues appends one function's value data. No site may have more than
// MaxValues. The number that stands for a value comes from encode.
func AppendValues[S ~[]V, V ~value](
	b []byte, order byteorder.Order, kinds [NumKinds][]S, encode func(kind int, v V) uint64,
) []byte {
	start := len(b)
	var numKinds uint64
	b = order.AppendUint64s(b, 0) // room for the size and the number of kinds
	for kind, sites := range kinds {
		if len(sites) == 0 {
			continue
		}
		numKinds++
		b = order.Append(b, 4, uint64(kind))
		b = order.Append(b, 4, uint64(len(sites)))
		for _, site := range sites {
			b = append(b, byte(len(site)))
		}
		b = AppendPadding(b, len(sites))
		for _, site := range sites {
			for _, v := range site {
				b = order.AppendUint64s(b, encode(kind, v), value(v).Count)
			}
		}
	}
	// Appending to a shorter slice of b fills in the room that was left.
	order.Append(b[:start], 4, uint64(len(b)-start))
	order.Append(b[:start+4], 4, numKinds)
	return b
}
