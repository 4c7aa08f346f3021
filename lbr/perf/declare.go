package perf

import (
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
)

// An Attr describes one event to a [Decoder]. The zero Attr is not valid.
type Attr struct {
	_ [0]func()
	// Data is the perf_event_attr that the event was opened with, of any version. For
	// a unix.PerfEventAttr it is what binary.Append(nil, binary.NativeEndian, attr) returns.
	Data []byte
	// IDs has what PERF_EVENT_IOC_ID gives for each of the event's file descriptors. They
	// are needed if there are several events, and to take periods from the counters of
	// PERF_SAMPLE_READ.
	IDs []uint64
}

// declare takes in the events of a Decoder.
func (d *dataReader) declare(attrs []Attr) error {
	if len(attrs) == 0 {
		return fault.At(0, ErrMalformed, "a Decoder needs the Attr of at least one event")
	}
	for i, a := range attrs {
		if len(a.Data) < abi.MinAttrSize {
			return fault.At(0, ErrMalformed,
				"Attr.Data of event %d has %d bytes, and a perf_event_attr has at least %d",
				i, len(a.Data), abi.MinAttrSize)
		}
		// Callers often leave the size 0, for the library that opens the event to fill in.
		const maxAttrSize = 64 << 10 // the kernel takes a page
		if size := abi.AttrSize(a.Data, d.order); size < abi.MinAttrSize || size > maxAttrSize {
			return fault.At(0, ErrMalformed,
				"Attr.Data of event %d gives its size as %d: it is no perf_event_attr, or is in another byte order",
				i, size)
		}
		if len(attrs) > 1 && len(a.IDs) == 0 {
			return fault.At(0, ErrMalformed, "event %d has no Attr.IDs, which each of several events needs", i)
		}
		if err := d.addAttr(a.Data, d.order.AppendUint64s(nil, a.IDs...), 0); err != nil {
			return err
		}
	}
	for _, a := range d.attrs.list[1:] {
		if first := d.attrs.list[0]; a.WritesRecords() && !first.SharesIDPlace(&a.Attr) {
			return fault.At(0, ErrUnsupported, "the records of %s cannot be told from those of %s: "+
				"open both with PERF_SAMPLE_IDENTIFIER, and the same sample_id_all", a.event.Name, first.event.Name)
		}
	}
	return nil
}
