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
	minInlineeSize  = 6 // line, discriminator, name, total, numbers of lines and of inlinees
	minVTableSize   = 3 // line, discriminator, number of vtables
	minFrameSize    = 3 // name, line, discriminator
	minContextSize  = 1 + minFrameSize
	minMetadataSize = 4 // line, discriminator, name, number of inlinees
)

var sentinels = &cursor.Sentinels{Malformed: ErrMalformed, Truncated: ErrTruncated}

// A decoder reads the records that both binary formats have.
type decoder struct {
	cursor.Cursor
	profile  *Profile
	maxDepth int
	allNames []string // of every name table so far
	names    []string // of the latest
	contexts []*node
	vtables  bool // whether each body ends with vtable counts

	announced, found uint64 // functions in the summary, and in the file
}

func readBinary(data []byte, opts *ReadOptions) (*Profile, error) {
	d := &decoder{
		Cursor:   cursor.New(data, 0, "the file", sentinels),
		profile:  new(Profile),
		maxDepth: limit.Or(opts.MaxDepth, limit.Depth),
	}
	format := byte(d.number())
	version := d.number()
	switch {
	case format == magicCompact:
		d.Failf(ErrUnsupported, "this is the compact binary format; convert it with llvm-profdata 16 or older")
	case format != magicBinary && format != magicExtBinary:
		d.Failf(ErrUnsupported, "unknown binary format %#x", format)
	case version != binaryVersion:
		d.Failf(ErrUnsupported, "version %d, expected %d", version, binaryVersion)
	case format == magicBinary:
		d.summary()
		d.plainNames()
		d.functions()
	default:
		d.sections(data, opts.maxDecompressedSize(len(data)))
	}
	// Only this shows that a plain binary file was cut between two functions.
	if d.found < d.announced {
		d.Failf(ErrTruncated, "the summary announces %d functions, but there are %d", d.announced, d.found)
	}
	if err := d.Err(); err != nil {
		return nil, &FormatError{Offset: int64(err.Offset), Err: err.Err}
	}
	d.profile.Flags |= inferMD5(slices.Values(d.allNames))
	return d.profile, nil
}

func (d *decoder) word() uint64   { return d.Uint(8, "a number") }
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
func (d *decoder) checkCount(n uint64, minSize int) int {
	if n > uint64(d.Len()/minSize) {
		d.Failf(ErrTruncated, "%s announces %d records, but has only %d bytes left", d.Name(), n, d.Len())
		return 0
	}
	return int(n)
}

// times runs a loop n times, or until there is an error.
func (d *decoder) times(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if !d.OK() || !yield(i) {
				return
			}
		}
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
	d.nameTable(minNameSize, func() string {
		name := d.CString("a name")
		if name == "" {
			d.Failf(ErrMalformed, "%v has an empty name", sectionNames)
		}
		return name
	})
}

func (d *decoder) nameTable(minSize int, read func() string) {
	start := len(d.allNames)
	n := d.count(minSize)
	d.allNames = slices.Grow(d.allNames, n)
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
	for d.Len() > 0 {
		head := d.number()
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
	f.Total = sat.Add(f.Total, d.number())
	lines := d.count(minLineSize)
	f.lines.Reserve(lines)
	for range d.times(lines) {
		loc := d.location()
		f.AddSamples(loc, d.number())
		for range d.times(d.count(minTargetSize)) {
			callee := d.name()
			f.calls.add(site{loc, callee}, d.number())
		}
	}
	for range d.times(d.count(minInlineeSize)) {
		loc := d.location()
		d.body(f.AddInlinee(loc, d.name()), depth+1)
	}
	if d.vtables {
		d.vtableSites(f)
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
