package profdata

import (
	"bufio"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

const le = byteorder.LittleEndian

// An indexedWriter writes a canonical profile, leaving out what its version lacks.
type indexedWriter struct {
	*Profile
	version int
	flags   profraw.Flags
	scratch []byte
}

// A tableEntry is the functions of one name.
type tableEntry struct {
	hash      uint64
	functions []Function
}

// writeIndexed writes nothing if it returns an error.
func (p *Profile) writeIndexed(out *bufio.Writer, opts *WriteOptions) error {
	w := &indexedWriter{Profile: p, version: opts.Version, flags: p.Flags}
	if opts.Version == 0 {
		w.version, _ = p.SuitedVersion()
	} else if w.version < MinVersion || w.version > MaxVersion {
		return fmt.Errorf("%w: indexed version %d; versions %d to %d (LLVM 13 to 23) can be written",
			ErrUnsupported, w.version, MinVersion, MaxVersion)
	}
	lost, vital := p.losses(w.version)
	if opts.Version != 0 && p.hasOtherHashes(w.version) {
		lost = append(lost, lostHashes)
	}
	if vital || (len(lost) > 0 && !opts.AllowLoss) {
		return &profraw.LossError{Version: w.version, Lost: lost}
	}
	if w.version < tracesVersion {
		w.flags &^= profraw.Temporal
	}
	vtableNames, err := w.vtableNames(opts.OmitVTableNames)
	if err != nil {
		return err
	}
	if err := w.tallyNames(vtableNames).Check(opts.MaxDecompressedSize); err != nil {
		return err
	}

	// The header points past the functions, and out cannot seek: measure them first.
	var offsets indexedOffsets
	summaries := w.summaries()
	start := uint64(fixedHeaderSize + 8*len(offsets.fields(w.version)) + len(summaries))
	buckets := w.buckets()
	table, end, err := w.table(buckets, start)
	if err != nil {
		return err
	}
	tail := wire.AppendPadding(nil, int(end%8))
	addSection := func(section []byte) (offset uint64) {
		offset = end + uint64(len(tail))
		tail = append(tail, section...)
		return offset
	}
	offsets.table = addSection(table)
	if w.version >= binaryIDsVersion {
		offsets.binaryIDs = addSection(sized(wire.AppendIDs(nil, le, p.BinaryIDs, true)))
	}
	if w.version >= vtableVersion {
		offsets.vtableNames = addSection(sized(wire.AppendNames(nil, vtableNames, true)))
	}
	if w.flags&profraw.Temporal != 0 {
		offsets.traces = addSection(w.traces())
	}

	header := le.AppendUint64s([]byte(indexedMagic), uint64(w.version)|uint64(w.flags), 0, 0)
	for _, field := range offsets.fields(w.version) {
		header = le.AppendUint64s(header, *field)
	}
	out.Write(header)
	out.Write(summaries)
	for _, bucket := range buckets {
		out.Write(w.bucket(bucket))
	}
	out.Write(tail)
	return nil
}

// tallyNames counts the names as an [indexedReader] will, or a few more.
func (w *indexedWriter) tallyNames(vtableNames []string) *wire.NameTally {
	names := new(wire.NameTally)
	for _, name := range vtableNames {
		names.Store(name)
	}
	for i := range w.Functions {
		names.Use(w.Functions[i].Name)
	}
	use := func(v *profraw.Value) { names.Use(v.Name) }
	w.eachValue(profraw.CallValues, use)
	if len(vtableNames) > 0 {
		w.eachValue(profraw.VTableValues, use)
	}
	for _, t := range w.Traces {
		for _, name := range t.Functions {
			names.Use(name)
		}
	}
	return names
}

// table returns the table of the buckets' offsets, given that the buckets begin
// at start, and the offset at which they end.
func (w *indexedWriter) table(buckets [][]tableEntry, start uint64) (table []byte, end uint64, err error) {
	var numNames uint64
	for _, bucket := range buckets {
		if len(bucket) > math.MaxUint16 {
			return nil, 0, fmt.Errorf("%w: %d names share one bucket of the hash table", ErrUnsupported, len(bucket))
		}
		numNames += uint64(len(bucket))
	}
	table = le.AppendUint64s(nil, uint64(len(buckets)), numNames)
	end = start
	for _, bucket := range buckets {
		if len(bucket) == 0 {
			table = le.AppendUint64s(table, 0)
			continue
		}
		table = le.AppendUint64s(table, end)
		end += uint64(len(w.bucket(bucket)))
	}
	return table, end, nil
}

// sized returns b after its size, and padded.
func sized(b []byte) []byte {
	out := le.AppendUint64s(nil, uint64(len(b)))
	out = append(out, b...)
	return wire.AppendPadding(out, len(b))
}

func (w *indexedWriter) summaries() (b []byte) {
	for _, cs := range summaryKinds(w.flags) {
		s := w.Summary(&SummaryOptions{ContextSensitive: cs})
		maxCount := max(s.MaxFirst, s.MaxOther)
		fields := []uint64{uint64(s.Functions), uint64(s.Counters), s.MaxFirst, maxCount, s.MaxOther, s.Total}
		b = le.AppendUint64s(b, uint64(len(fields)), uint64(len(s.Cutoffs)))
		b = le.AppendUint64s(b, fields...)
		for _, c := range s.Cutoffs {
			b = le.AppendUint64s(b, uint64(c.Share), c.MinCount, uint64(c.Counters))
		}
	}
	return b
}

// buckets spreads the names over a table that is at most three quarters full.
func (w *indexedWriter) buckets() [][]tableEntry {
	var entries []tableEntry
	for rest := w.Functions; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Name == rest[0].Name {
			n++
		}
		entries = append(entries, tableEntry{symname.GUID(rest[0].Name), rest[:n]})
		rest = rest[n:]
	}
	buckets := make([][]tableEntry, 1<<bits.Len(uint(len(entries)*4/3)))
	for _, e := range entries {
		i := e.hash & uint64(len(buckets)-1)
		buckets[i] = append(buckets[i], e)
	}
	return buckets
}

// bucket returns a bucket's bytes, which are valid until the next call.
func (w *indexedWriter) bucket(entries []tableEntry) []byte {
	if len(entries) == 0 {
		return nil
	}
	b := le.Append(w.scratch[:0], 2, uint64(len(entries)))
	for _, e := range entries {
		name := e.functions[0].Name
		b = le.AppendUint64s(b, e.hash, uint64(len(name)), 0)
		sizeAt := len(b) - 8
		b = append(b, name...)
		start := len(b)
		for i := range e.functions {
			b = w.appendFunction(b, &e.functions[i])
		}
		le.AppendUint64s(b[:sizeAt], uint64(len(b)-start)) // overwrites the 0
	}
	w.scratch = b
	return b
}

func (w *indexedWriter) appendFunction(b []byte, fn *Function) []byte {
	b = le.AppendUint64s(b, fn.Hash, uint64(len(fn.Counters)))
	b = le.AppendUint64s(b, fn.Counters...)
	bitmap := fn.Bitmap
	if !w.Compilers.suitsBitmaps(w.version) {
		bitmap = nil
	}
	switch {
	case w.version >= packedVersion:
		b = append(b, sized(bitmap)...)
		b = le.AppendUint64s(b, 0) // the size of the uniformity bits
	case w.version >= bitmapVersion:
		b = le.AppendUint64s(b, uint64(len(bitmap)))
		for _, vectors := range bitmap {
			b = le.AppendUint64s(b, uint64(vectors))
		}
	}
	kinds := fn.kinds()
	if w.version < vtableVersion {
		kinds[profraw.VTableValues] = nil
	}
	return wire.AppendValues(b, le, kinds, number)
}

func (w *indexedWriter) vtableNames(omit bool) ([]string, error) {
	if omit {
		return nil, nil
	}
	set := map[string]bool{}
	w.eachValue(profraw.VTableValues, func(v *profraw.Value) { set[v.Name] = true })
	delete(set, "")
	names := slices.Sorted(maps.Keys(set))
	for _, name := range names {
		if strings.Contains(name, wire.NameSeparator) {
			return nil, fmt.Errorf("%w: vtable %q has the byte 1 in its name, which separates names",
				ErrUnsupported, name)
		}
	}
	return names, nil
}

func (w *indexedWriter) traces() []byte {
	b := le.AppendUint64s(nil, uint64(len(w.Traces)), w.tracesSeen())
	hashes := nameHashes{}
	for _, t := range w.Traces {
		b = le.AppendUint64s(b, t.Weight, uint64(len(t.Functions)))
		for _, name := range t.Functions {
			b = le.AppendUint64s(b, hashes.of(name))
		}
	}
	return b
}
