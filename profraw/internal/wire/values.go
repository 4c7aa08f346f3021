package wire

// Limits of the encoding of value data.
const (
	NumKinds  = 3
	MaxValues = 255 // at one site
)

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
func ValueBlock(c *Cursor) Cursor {
	size := c.Uint(4, "the size of a function's value data")
	if size < 8 || size%8 != 0 {
		c.Failf(ErrMalformed, "a function's value data has %d bytes, expected a positive multiple of 8", size)
	}
	return c.Sub(size-4, "a function's value data")
}

// Read reads one function's sites, by kind.
func (r *ValueReader[S, V]) Read(c *Cursor) (kinds [NumKinds][]S) {
	block := ValueBlock(c)
	for n := block.Uint(4, "the number of value kinds"); n > 0 && block.Err == nil; n-- {
		kind := block.Uint(4, "a value kind")
		if kind >= NumKinds || kinds[kind] != nil {
			block.Failf(ErrMalformed, "value kind %d is unknown or repeated", kind)
			break
		}
		lengths := block.Bytes(block.Uint(4, "the number of value sites"), "value sites")
		block.Align(len(lengths))
		kinds[kind] = r.Sites.Take(len(lengths))
		for i, length := range lengths {
			if length > 0 {
				kinds[kind][i] = r.site(block.Array(uint64(length), 16, "values"), c.Order)
			}
		}
	}
	c.Fail(block.Err)
	return kinds
}

func (r *ValueReader[S, V]) site(b []byte, order Order) S {
	site := r.Values.Take(len(b) / 16)
	for i := range site {
		site[i] = V(value{Value: order.Uint64(b[16*i:]), Count: order.Uint64(b[16*i+8:])})
	}
	return site
}

// AppendValues appends one function's value data. No site may have more than
// MaxValues. The number that stands for a value comes from encode.
func AppendValues[S ~[]V, V ~value](b []byte, order Order, kinds [NumKinds][]S, encode func(kind int, v V) uint64) []byte {
	start, present := len(b), uint64(0)
	b = order.AppendUint64s(b, 0) // room for the size and the number of kinds
	for kind, sites := range kinds {
		if len(sites) == 0 {
			continue
		}
		present++
		b = order.Append(order.Append(b, 4, uint64(kind)), 4, uint64(len(sites)))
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
	order.Append(order.Append(b[:start], 4, uint64(len(b)-start)), 4, present)
	return b
}
