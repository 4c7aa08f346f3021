package sampleprof

import (
	"bytes"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// The fewest bytes that each kind of record takes.
const (
	gccMinRowSize  = gccWordSize + 2*gccCounterSize
	gccMinBodySize = 3 * gccWordSize
	gccMinLineSize = 2*gccWordSize + gccCounterSize
	gccMinCallSize = gccWordSize + 2*gccCounterSize
)

// gccMaxWorkingSetSize is far more than any writer's working set takes.
const gccMaxWorkingSetSize = 1 << 20

// A gccDecoder reads an AutoFDO file. Its release is the oldest that could use all of what
// has been read.
type gccDecoder struct {
	*decoder
	release gcc.Release
	maxName int // in bytes, with the NUL and padding
}

func readGCC(file *cursor.Input, opts *ReadOptions) (*Profile, error) {
	d := &gccDecoder{decoder: newDecoder(file, opts), maxName: maxNameLength(opts.MaxLineLength)}
	d.header()
	if d.release.UsesFiles() {
		d.skipSummary()
	}
	d.readNames()
	d.readFunctions()
	d.readEnd()
	if err := d.finish(); err != nil {
		return nil, err
	}
	for f := range d.profile.Functions() {
		f.RecomputeTotal()
	}
	d.profile.GCCRelease = int(d.release)
	return d.profile, nil
}

func (d *gccDecoder) uint32() uint64  { return d.Uint(gccWordSize, "a number") }
func (d *gccDecoder) counter() uint64 { return d.Uint(gccCounterSize, "a count") }

// records reads the number of the records that follow, of at least minSize bytes each.
func (d *gccDecoder) records(minSize int) int { return d.checkCount(d.uint32(), minSize) }

func (d *gccDecoder) header() {
	const googleVersion = 0x3430372a // "407*", of Google's branch of GCC 4.7
	d.uint32()                       // the magic number
	version := d.uint32()
	for _, release := range []gcc.Release{gcc.Oldest, gcc.WithVersion2, gcc.WithVersion3} {
		if version == uint64(release.FileVersion()) {
			d.release = release
		}
	}
	switch {
	case version == googleVersion:
		d.Failf(ErrUnsupported, "version 407 of GCC's AutoFDO format; pass -gcov_version=1 to create_gcov, "+
			"or convert the file with llvm-profdata merge --sample --extbinary")
	case d.release == 0:
		d.Failf(ErrUnsupported, "version %d of GCC's AutoFDO format; versions 1 to %d are known",
			version, gcc.Newest.FileVersion())
	}
	d.uint32() // a stamp
}

func (d *gccDecoder) expectTag(want uint64, section string) {
	if tag := d.uint32(); tag != want {
		d.Failf(ErrMalformed, "expected the tag %#x of %s, found %#x", want, section, tag)
	}
}

// skipSummary passes over the summary, which can be computed again.
func (d *gccDecoder) skipSummary() {
	const totals = 5
	d.expectTag(gccTagSummary, "the summary")
	d.Array(totals, gccCounterSize, "the summary")
	d.Array(d.counter(), gccMinRowSize, "the summary")
}

func (d *gccDecoder) string() string {
	size := d.uint32()
	if d.release == gcc.Oldest {
		size *= gccWordSize
	}
	if size > uint64(d.maxName) && size <= uint64(d.Len()) {
		d.Failf(ErrLimit, "a name takes over %d bytes; raise ReadOptions.MaxLineLength if that is right", d.maxName)
	}
	data := d.Bytes(size, "a name")
	text, padding, isEnded := bytes.Cut(data, []byte{0})
	isWhole := len(data) == 0 || isEnded && (len(padding) == 0 || d.release == gcc.Oldest)
	if !isWhole {
		d.Failf(ErrMalformed, "a name does not end at its first NUL")
	}
	return string(text)
}

func (d *gccDecoder) readNames() {
	d.expectTag(gccTagNames, "the names")
	d.uint32() // the length
	d.checkNotPadded()
	var files []string
	if d.release.UsesFiles() {
		for range d.times(d.records(gccWordSize)) {
			files = append(files, gcc.BaseName(d.string()))
		}
	}
	var entries []gcc.Entry
	for range d.times(d.records(gccWordSize)) {
		entry := gcc.Entry{Name: d.string()}
		if d.release.UsesFiles() {
			entry.File = d.file(files)
		}
		if entry.Name == "" {
			entry.File = ""
		}
		entries = append(entries, entry)
	}
	distinct := gcc.Distinguish(entries)
	for _, entry := range entries {
		d.names = append(d.names, distinct[entry])
		d.profile.addOrigin(distinct[entry], origin{file: entry.File})
	}
}

// checkNotPadded knows a version 2 with the strings of version 1 by its first name, which
// is empty. Its padding then stands where the second one's length should.
func (d *gccDecoder) checkNotPadded() {
	const paddedEmptyName = "\x01\x00\x00\x00" + "\x00\x00\x00\x00"
	ahead := d.Peek(gccWordSize + len(paddedEmptyName))
	names := ahead[min(len(ahead), gccWordSize):]
	if d.release == gcc.WithVersion2 && bytes.HasPrefix(names, []byte(paddedEmptyName)) {
		d.Failf(ErrMalformed, "the file says version 2 but has the padded names of version 1, on which GCC "+
			"crashes; an old create_gcov writes that, so pass it -gcov_version=1")
	}
}

func (d *gccDecoder) file(files []string) string {
	i := d.uint32()
	if i < uint64(len(files)) {
		return files[i]
	}
	if i != gccNoFile {
		d.Failf(ErrMalformed, "index %d is beyond the %d source files", i, len(files))
	}
	return ""
}

func (d *gccDecoder) nameAt(i uint64) string {
	switch {
	case i >= uint64(len(d.names)):
		d.Failf(ErrMalformed, "index %d is beyond the %d names", i, len(d.names))
		return ""
	case d.names[i] == "":
		d.Failf(ErrMalformed, "a function has an empty name")
	}
	return d.names[i]
}

func (d *gccDecoder) readFunctions() {
	d.expectTag(gccTagFunctions, "the functions")
	d.uint32() // the length
	for range d.times(d.records(gccCounterSize + gccMinBodySize)) {
		head := d.counter()
		var firstSample uint64
		if d.release.UsesFiles() {
			firstSample = d.counter()
		}
		f := d.profile.AddFunction(d.nameAt(d.uint32()))
		f.Head = sat.Add(f.Head, head)
		d.profile.addOrigin(f.name, origin{firstSample: firstSample})
		d.readBody(f, 1)
	}
}

// readBody reads what follows a function's name.
func (d *gccDecoder) readBody(f *Function, depth int) {
	d.checkDepth(depth)
	lines := d.records(gccMinLineSize)
	inlinees := d.records(gccWordSize + gccMinBodySize)
	for range d.times(lines) {
		loc := d.readLocation()
		calls := d.records(gccMinCallSize)
		f.AddSamples(loc, d.counter())
		for range d.times(calls) {
			d.uint32() // the type, whose number has changed between releases, and which GCC ignores
			callee := d.nameAt(d.counter())
			f.AddCall(loc, callee, d.counter())
		}
	}
	for range d.times(inlinees) {
		loc := d.readLocation()
		d.readBody(f.AddInlinee(loc, d.nameAt(d.uint32())), depth+1)
	}
}

func (d *gccDecoder) readLocation() Location {
	packed := uint32(d.uint32())
	loc := Location{Line: packed >> gccLineShift, Discriminator: packed & gccMaxDiscriminator}
	if loc.Discriminator != 0 && d.release == gcc.WithVersion2 {
		d.release = gcc.WithDiscriminators
	}
	return loc
}

// readEnd reads the sections that have no samples, which show that the file is whole.
func (d *gccDecoder) readEnd() {
	d.expectTag(gccTagModules, "the modules")
	d.uint32() // the length
	if modules := d.uint32(); modules != 0 {
		d.Failf(ErrUnsupported, "the file groups %d modules, which only Google's branch of GCC did", modules)
	}
	if d.Len() > 0 {
		d.expectTag(gccTagWorkingSet, "the working set")
		size := d.uint32() * gccWordSize
		if len(d.Peek(gccWorkingSetSize+1)) == gccWorkingSetSize {
			size = gccWorkingSetSize // whatever the length says, as in the other sections
		}
		if size > gccMaxWorkingSetSize {
			d.Failf(ErrMalformed, "the working set announces %d bytes, expected %d", size, gccWorkingSetSize)
		}
		d.Bytes(size, "the working set")
	}
	if d.Len() > 0 {
		d.Failf(ErrMalformed, "more bytes follow the last section; files cannot be joined, but only merged")
	}
}
