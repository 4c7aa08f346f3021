package sampleprof

import (
	"iter"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/internal/sat"
)

// The fewest bytes that each kind of record takes: one for each of its numbers.
const (
	minCutoffSize   = 3 // share, count, lines
	minNameSize     = 2 // a character and a NUL
	minLineSize     = 4 // line, discriminator, count, number of calls
	minTargetSize   = 2 // name, count
	minInlineeSize  = 5 // line, discriminator, name, numbers of blocks and of inlinees
	minBlockSize    = 2 // type, size
	minVTableSize   = 3 // line, discriminator, number of vtables
	minFrameSize    = 3 // name, line, discriminator
	minContextSize  = 1 + minFrameSize
	minMetadataSize = 4 // line, discriminator, name, number of inlinees
)

var sentinels = &cursor.Sentinels{Malformed: ErrMalformed, Truncated: ErrTruncated}

// A decoder reads the records that both binary formats have.
type decoder struct {
	cursor.Cursor
	file     *cursor.Input
	profile  *Profile
	version  uint64
	maxDepth int
	allNames []string // of every name table so far
	names    []string // of the latest
	contexts []*node
	vtables  bool // whether each body ends with vtable counts

	composite bool // whether the functions being read have their counts in typed blocks

	announced, found uint64 // functions in the summary, and in the file
}

func newDecoder(file *cursor.Input, opts *ReadOptions) *decoder {
	return &decoder{
		Cursor:   file.Cursor("the file", sentinels),
		file:     file,
		profile:  new(Profile),
		maxDepth: limit.Or(opts.MaxDepth, limit.Depth),
	}
}

// finish returns the error of the reader, or else of the content.
func (d *decoder) finish() error {
	if err := d.file.Finish(); err != nil {
		return err
	}
	if err := d.Err(); err != nil {
		return &FormatError{Offset: int64(err.Offset), Err: err.Err}
	}
	return nil
}

func readBinary(file *cursor.Input, opts *ReadOptions) (*Profile, error) {
	d := newDecoder(file, opts)
	format := byte(d.number())
	d.version = d.number()
	switch {
	case format == magicCompact:
		d.Failf(ErrUnsupported, "this is the compact binary format; convert it with llvm-profdata 16 or older")
	case format != magicBinary && format != magicExtBinary:
		d.Failf(ErrUnsupported, "unknown binary format %#x", format)
	case format == magicBinary && d.version != binaryVersion:
		d.Failf(ErrUnsupported, "version %d of the plain binary format; only version %d is known",
			d.version, binaryVersion)
	case d.version < binaryVersion || d.version > latestVersion:
		d.Failf(ErrUnsupported, "version %d of the extbinary format; versions %d to %d are known",
			d.version, binaryVersion, latestVersion)
	case format == magicBinary:
		d.summary()
		d.plainNames()
		d.functions()
	default:
		d.sections(opts)
	}
	d.checkComplete()
	if err := d.finish(); err != nil {
		return nil, err
	}
	d.profile.Flags |= inferMD5(slices.Values(d.allNames))
	return d.profile, nil
}

// checkComplete fails if functions are missing. Only this shows that a plain binary
// file was cut between two functions, or that a skipped section held samples.
func (d *decoder) checkComplete() {
	if d.found >= d.announced {
		return
	}
	if skipped := slices.Collect(d.profile.SkippedSections()); len(skipped) > 0 {
		d.Failf(ErrUnsupported, "%d of the %d functions must be in %v, which is unknown",
			d.announced-d.found, d.announced, sectionKind(slices.Max(skipped)))
	}
	d.Failf(ErrTruncated, "the summary announces %d functions, but there are %d", d.announced, d.found)
}

func (d *decoder) word() uint64   { return d.Uint(wordSize, "a number") }
func (d *decoder) number() uint64 { return d.Uvarint("a number") }

func (d *decoder) number32() uint32 {
	n := d.number()
	if n > math.MaxUint32 {
		d.Failf(ErrMalformed, "expected a 32-bit number in %s, found %d", d.Name(), n)
	}
	return uint32(n)
}

func (d *decoder) location() Location { return Location{d.number32(), d.number32()} }

// count reads the number of the records that follow, of at least minSize bytes each.
func (d *decoder) count(minSize int) int { return d.checkCount(d.number(), minSize) }

// checkCount returns n if the data left can hold so many records of minSize bytes.
// The data may not have arrived, so only [decoder.backed] may size an allocation.
func (d *decoder) checkCount(n uint64, minSize int) int {
	if n > uint64(d.Len()/minSize) {
		d.Failf(ErrTruncated, "%s announces %d records, more than it can hold", d.Name(), n)
		return 0
	}
	return int(n)
}

// backed returns how many of n records may be in the data that has arrived.
func (d *decoder) backed(n, minSize int) int { return min(n, len(d.Rest())/minSize) }

// times runs a loop n times, or until there is an error.
func (d *decoder) times(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		const checkEvery, endlessRun = 1 << 16, 1 << 20
		for i := range n {
			if i%checkEvery == checkEvery-1 {
				d.checkNotZeros(endlessRun)
			}
			if !d.OK() || !yield(i) {
				return
			}
		}
	}
}

// untilEnd runs a loop while there is data left.
func (d *decoder) untilEnd() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range d.times(math.MaxInt) {
			if d.Len() == 0 || !yield(i) {
				return
			}
		}
	}
}

// checkNotZeros fails if the next n bytes are zeros. They would read as one empty
// record over and over, for as long as the input lasts.
func (d *decoder) checkNotZeros(n int) {
	if cursor.LeadingZeros(d.Peek(n)) == n {
		d.Failf(ErrMalformed, "%s has a long run of zeros in place of records", d.Name())
	}
}

// lookup reads an index, and returns that entry of the table.
func lookup[T any](d *decoder, table []T, kind sectionKind) (entry T) {
	i := d.number()
	if i >= uint64(len(table)) {
		d.Failf(ErrMalformed, "index %d is beyond the %d entries of %v", i, len(table), kind)
		return entry
	}
	return table[i]
}

// summary reads the number of functions, and skips the rest of the summary,
// which can be computed again.
func (d *decoder) summary() {
	for range 4 { // total, largest line, largest head, lines
		d.number()
	}
	d.announced = d.number()
	for range d.times(d.count(minCutoffSize)) {
		d.number() // share
		d.number() // count
		d.number() // lines
	}
}

func (d *decoder) plainNames() {
	d.nameTable(d.count(minNameSize), func() string {
		name := d.CString("a name")
		if name == "" {
			d.Failf(ErrMalformed, "%v has an empty name", sectionNames)
		}
		return name
	})
}

// nameTable reads a table of n names.
func (d *decoder) nameTable(n int, read func() string) {
	start := len(d.allNames)
	d.allNames = slices.Grow(d.allNames, d.backed(n, 1))
	for range d.times(n) {
		d.allNames = append(d.allNames, read())
	}
	d.names = d.allNames[start:]
}

func (d *decoder) name() string { return lookup(d, d.names, sectionNames) }

// reference reads which top-level function is meant. It returns nil on an error.
func (d *decoder) reference() *node {
	if d.profile.Flags&ContextSensitive != 0 {
		return lookup(d, d.contexts, sectionContexts)
	}
	name := d.name()
	if !d.OK() {
		return nil
	}
	return d.profile.callee(nil, site{name: name})
}

func (d *decoder) functions() {
	const longRun = 1 << 10
	for range d.untilEnd() {
		if d.found >= d.announced {
			d.checkNotZeros(longRun)
		}
		var head uint64
		if !d.composite { // or it is in a block
			head = d.number()
		}
		n := d.reference()
		if !d.OK() {
			return
		}
		f := d.profile.function(n)
		f.Head = sat.Add(f.Head, head)
		d.body(f, 1)
		d.found++
	}
}

// checkDepth fails if depth is beyond the limit.
func (d *decoder) checkDepth(depth int) {
	if depth > d.maxDepth {
		d.Fail(&cursor.Error{Offset: d.Offset(), Err: depthError(d.maxDepth)})
	}
}

// body reads what follows a function's name.
func (d *decoder) body(f *Function, depth int) {
	d.checkDepth(depth)
	if !d.OK() {
		return
	}
	if d.composite {
		d.blocks(f, depth == 1)
	} else {
		d.counts(f)
	}
	for range d.times(d.count(minInlineeSize)) {
		loc := d.location()
		d.body(f.AddInlinee(loc, d.name()), depth+1)
	}
	if d.vtables {
		d.vtableSites(f)
	}
}

// counts reads a function's total, lines and calls.
func (d *decoder) counts(f *Function) {
	f.Total = sat.Add(f.Total, d.number())
	lines := d.count(minLineSize)
	f.lines.Reserve(d.backed(lines, minLineSize))
	for range d.times(lines) {
		loc := d.location()
		f.AddSamples(loc, d.number())
		for range d.times(d.count(minTargetSize)) {
			callee := d.name()
			f.calls.add(site{loc, callee}, d.number())
		}
	}
}

// blocks reads the counts of a function in a composite section. They come in
// blocks, each with a type and a size. Only one type is defined, and a function
// whose counts are all zero has no block.
func (d *decoder) blocks(f *Function, hasHead bool) {
	const countsBlock = 0
	for i := range d.times(d.count(minBlockSize)) {
		blockType := d.number()
		switch {
		case blockType != countsBlock:
			d.Failf(ErrUnsupported, "%v has a block of type %d in %s; only type %d is known",
				f, blockType, d.Name(), countsBlock)
		case i > 0:
			d.Failf(ErrMalformed, "%v has two blocks of counts", f)
		}
		size := d.number()
		start := d.Offset()
		if hasHead {
			f.Head = sat.Add(f.Head, d.number())
		}
		d.counts(f)
		if read := d.Offset() - start; uint64(read) != size {
			d.Failf(ErrMalformed, "the counts of %v take %d bytes, but their block announces %d", f, read, size)
		}
	}
}

func (d *decoder) vtableSites(f *Function) {
	for range d.times(d.count(minVTableSize)) {
		loc := d.location()
		for range d.times(d.count(minTargetSize)) {
			vtable := d.name()
			f.AddVTable(loc, vtable, d.number())
		}
	}
}
