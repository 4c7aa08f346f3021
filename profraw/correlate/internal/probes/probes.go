// Package probes reads what a binary says of its instrumented functions: from data
// records, or from DWARF. LLVM calls each such description a probe.
package probes

import (
	"cmp"
	"fmt"
	"math"

	"github.com/pgokit/pgokit/profraw/correlate/internal/objfile"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// A Probe is one function's place in the program. Its counters begin in the counters
// section: the readers leave out a function that the linker has discarded.
type Probe struct {
	Name string
	Hash uint64

	CounterAddress, BitmapAddress uint64
	NumCounters, BitmapSize       uint32
}

// FromCovData returns the probes of the objects built with -profile-correlate=binary,
// whose records have the layout of the given raw version.
func FromCovData(f *objfile.File, version int, maxSize int64) ([]Probe, error) {
	if !f.Has(objfile.CovData) {
		return nil, nil
	}
	decode, err := f.Pointers(objfile.CovData)
	if err != nil {
		return nil, err
	}
	t := table{data: objfile.CovData, names: objfile.CovNames}
	t.resolve = func(pointer uint64, _ int) (uint64, error) { return decode(pointer) }
	return t.read(f, version, maxSize)
}

// FromData is like [FromCovData], for the objects built without -profile-correlate.
// Their pointers count from the record.
func FromData(f *objfile.File, version int, maxSize int64) ([]Probe, error) {
	if version < wire.RelativeVersion {
		return nil, nil // its runtime always writes them
	}
	start := f.Range(objfile.Data).Address
	mask := uint64(math.MaxUint64) >> (64 - 8*f.PointerSize)
	t := table{data: objfile.Data, names: objfile.Names}
	t.resolve = func(pointer uint64, at int) (uint64, error) { return (start + uint64(at) + pointer) & mask, nil }
	return t.read(f, version, maxSize)
}

// A table is a section of data records, and that of their names.
type table struct {
	data, names string

	// resolve returns the target of a pointer in the record at the given offset.
	resolve func(pointer uint64, at int) (address uint64, err error)
}

func (t table) read(f *objfile.File, version int, maxSize int64) ([]Probe, error) {
	data, err := f.Read(t.data, maxSize)
	if err != nil {
		return nil, err
	}
	data = wire.AppendPadding(data, len(data)) // the last record may lack it
	format := wire.RecordFormat{Version: version, PointerSize: f.PointerSize, Order: f.Order}
	if len(data)%format.Size() != 0 {
		return nil, fmt.Errorf("%w: section %s does not hold records of %d bytes, as raw version %d has; "+
			"build the program and its profile runtime with one release of LLVM",
			objfile.ErrMalformed, t.data, format.Size(), version)
	}
	var probes []Probe
	var nameHashes []uint64
	for at := 0; at < len(data); at += format.Size() {
		var r wire.Record
		format.Decode(&r, data[at:])
		counters, countersErr := t.resolve(r.Counters, at)
		bitmap, bitmapErr := t.resolve(r.Bitmap, at)
		if err := cmp.Or(countersErr, bitmapErr); err != nil {
			return nil, err
		}
		if _, isLive := f.Counters.Offset(counters); !isLive {
			continue
		}
		probes = append(probes, Probe{
			Hash:           r.Hash,
			CounterAddress: counters,
			NumCounters:    r.NumCounters,
			BitmapAddress:  bitmap,
			BitmapSize:     r.BitmapSize,
		})
		nameHashes = append(nameHashes, r.NameHash)
	}
	if len(probes) == 0 {
		return nil, nil
	}
	names, err := readNames(f, t.names, nameHashes, maxSize)
	if err != nil {
		return nil, err
	}
	for i, hash := range nameHashes {
		probes[i].Name = names[hash]
	}
	return probes, nil
}
