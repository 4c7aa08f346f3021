package sampleprof

import (
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// A decoder reads the records that both binary formats have.
type decoder struct {
	cursor
	profile  *Profile
	maxDepth int
	allNames []string // of every name table so far
	names    []string // of the latest
	contexts []*node
	vtables  bool // whether each body ends with vtable counts

	announced, found uint64 // functions in the summary, and in the file
}

func readBinary(data []byte, opts *ReadOptions) (*Profile, error) {
	d := &decoder{cursor: cursor{data: data, part: "the file"}, profile: new(Profile), maxDepth: opts.maxDepth()}
	format := byte(d.number())
	switch version := d.number(); {
	case format == magicCompact:
		d.fail(errorf(ErrUnsupported, "this is the compact binary format; convert it with llvm-profdata 16 or older"))
	case format != magicBinary && format != magicExtBinary:
		d.fail(errorf(ErrUnsupported, "unknown binary format %#x", format))
	case version != binaryVersion:
		d.fail(errorf(ErrUnsupported, "version %d, expected %d", version, binaryVersion))
	case format == magicBinary:
		d.summary()
		d.plainNames()
		d.functions()
	default:
		d.sections(opts.maxDecompressedSize(len(data)))
	}
	// Only this shows that a plain binary file was cut between two functions.
	if d.found < d.announced {
		d.fail(errorf(ErrTruncated, "the summary announces %d functions, but there are %d", d.announced, d.found))
	}
	if d.err != nil {
		return nil, d.err
	}
	d.profile.Flags |= inferMD5(slices.Values(d.allNames))
	return d.profile, nil
}

// summary skips the summary, which can be computed again, but for one number.
func (d *decoder) summary() {
	for range 4 { // total, largest line, largest head, lines
		d.number()
	}
	d.announced = d.number()
	d.each(3*d.count(3), func() { d.number() })
}

func (d *decoder) plainNames() {
	d.nameTable(2, func() string {
		name := d.terminated()
		if name == "" {
			d.fail(errorf(ErrMalformed, "%v has an empty name", sectionNames))
		}
		return name
	})
}

func (d *decoder) nameTable(minSize int, read func() string) {
	start, n := len(d.allNames), d.count(minSize)
	d.allNames = slices.Grow(d.allNames, n)
	d.each(n, func() { d.allNames = append(d.allNames, read()) })
	d.names = d.allNames[start:]
}

func (d *decoder) name() string { return lookup(&d.cursor, d.names, sectionNames) }

// reference reads which top-level function is meant. It returns nil on an error.
func (d *decoder) reference() *node {
	if d.profile.Flags&ContextSensitive != 0 {
		return lookup(&d.cursor, d.contexts, sectionContexts)
	}
	if name := d.name(); d.err == nil {
		return d.profile.callee(nil, site{name: name})
	}
	return nil
}

func (d *decoder) functions() {
	for d.left() > 0 {
		head := d.number()
		if n := d.reference(); d.err == nil {
			f := d.profile.function(n)
			f.Head = sat.Add(f.Head, head)
			d.body(f, 1)
			d.found++
		}
	}
}

// within reports whether depth is within the limit, and fails if not.
func (d *decoder) within(depth int) bool {
	if depth > d.maxDepth {
		d.fail(depthError(d.maxDepth))
	}
	return d.err == nil
}

// body reads what follows a function's name.
func (d *decoder) body(f *Function, depth int) {
	if !d.within(depth) {
		return
	}
	f.Total = sat.Add(f.Total, d.number())
	lines := d.count(4)
	f.lines.Reserve(lines)
	d.each(lines, func() {
		loc := d.location()
		f.AddSamples(loc, d.number())
		d.each(d.count(2), func() { f.calls.add(site{loc, d.name()}, d.number()) })
	})
	d.each(d.count(6), func() { d.body(f.AddInlinee(d.location(), d.name()), depth+1) })
	if d.vtables {
		d.each(d.count(3), func() {
			loc := d.location()
			d.each(d.count(2), func() { f.AddVTable(loc, d.name(), d.number()) })
		})
	}
}
