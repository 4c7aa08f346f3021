// Package probes reads what a binary says of its instrumented functions: from data
// records, or from DWARF. LLVM calls each such description a probe.
package probes

import (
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
	return fromRecords(f, objfile.CovData, objfile.CovNames, version, maxSize)
}

// FromData is like [FromCovData], for the objects built without -profile-correlate.
func FromData(f *objfile.File, version int, maxSize int64) ([]Probe, error) {
	return fromRecords(f, objfile.Data, objfile.Names, version, maxSize)
}

func fromRecords(f *objfile.File, dataSection, namesSection string, version int, maxSize int64) ([]Probe, error) {
	data, err := f.Read(dataSection, maxSize)
	if err != nil {
		return nil, err
	}
	data = wire.AppendPadding(data, len(data)) // the last record may lack it
	format := wire.RecordFormat{Version: version, PointerSize: f.PointerSize, Order: f.Order}
	if len(data)%format.Size() != 0 {
		return nil, fmt.Errorf("%w: section %s does not hold records of %d bytes, as raw version %d has; "+
			"build the program and its profile runtime with one release of LLVM",
			objfile.ErrMalformed, dataSection, format.Size(), version)
	}
	isRelative := dataSection == objfile.Data && version >= wire.RelativeVersion
	pointerMask := uint64(math.MaxUint64) >> (64 - 8*f.PointerSize)
	var probes []Probe
	var nameHashes []uint64
	for at := 0; at < len(data); at += format.Size() {
		var r wire.Record
		format.Decode(&r, data[at:])
		var base uint64
		if isRelative {
			base = f.Range(dataSection).Address + uint64(at)
		}
		p := Probe{Hash: r.Hash, NumCounters: r.NumCounters, BitmapSize: r.BitmapSize}
		p.CounterAddress = (base + r.Counters) & pointerMask
		p.BitmapAddress = (base + r.Bitmap) & pointerMask
		if _, isLive := f.Counters.Offset(p.CounterAddress); isLive {
			probes = append(probes, p)
			nameHashes = append(nameHashes, r.NameHash)
		}
	}
	if len(probes) == 0 {
		return nil, nil
	}
	names, err := readNames(f, namesSection, nameHashes, maxSize)
	if err != nil {
		return nil, err
	}
	for i, hash := range nameHashes {
		probes[i].Name = names[hash]
	}
	return probes, nil
}
