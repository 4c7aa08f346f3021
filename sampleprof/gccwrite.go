package sampleprof

import (
	"encoding/binary"
	"io"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// gccMaxCount is the largest count that GCC keeps. It holds a function's total in one too.
const gccMaxCount = 1<<61 - 2

// A gccEncoder makes an AutoFDO file.
type gccEncoder struct {
	*inventory
	version uint32
	data    []byte
	index   map[string]int // of each name in the table, where 0 is the empty name
	targets []target
	err     error
}

func writeGCC(w io.Writer, inv *inventory) error {
	if inv.GCCRelease == 0 {
		return errorf(ErrUnsupported, "the profile has LLVM's names and discriminators; "+
			"make one for GCC, or convert it with Profile.AdaptToGCC")
	}
	release := gcc.Release(inv.GCCRelease)
	if err := inv.checkFitsGCC(release); err != nil {
		return err
	}
	if err := checkTerminable(slices.Values(inv.names)); err != nil {
		return err
	}
	summary := inv.Summary()
	if largest := max(summary.Total, summary.MaxHead); largest > gccMaxCount {
		return errorf(ErrUnsupported, "the counts come to %d, which is more than GCC keeps; "+
			"scale the profile with Profile.Fit32Bits", largest)
	}
	e := &gccEncoder{inventory: inv, version: release.FileVersion(), index: make(map[string]int, len(inv.names))}
	e.word(gccMagic)
	e.word(e.version)
	e.word(0)
	if e.hasFiles() {
		e.summary(summary)
	}
	e.section(gccTagNames, e.nameTable)
	e.section(gccTagFunctions, e.functionTable)
	e.word(gccTagModules)
	e.word(0)
	e.word(0)
	e.section(gccTagWorkingSet, e.emptyWorkingSet)
	if e.err != nil {
		return e.err
	}
	_, err := w.Write(e.data)
	return err
}

func (e *gccEncoder) hasFiles() bool { return e.version == gcc.WithVersion3.FileVersion() }

func (e *gccEncoder) word(n uint32)    { e.data = binary.LittleEndian.AppendUint32(e.data, n) }
func (e *gccEncoder) count(n int)      { e.word(uint32(n)) }
func (e *gccEncoder) counter(n uint64) { e.data = binary.LittleEndian.AppendUint64(e.data, n) }

func (e *gccEncoder) string(s string) {
	size := len(s) + 1
	if e.version == gcc.Oldest.FileVersion() {
		words := (size + gccWordSize - 1) / gccWordSize
		e.count(words)
		size = words * gccWordSize
	} else {
		e.count(size)
	}
	e.data = append(e.data, s...)
	e.data = append(e.data, make([]byte, size-len(s))...)
}

func (e *gccEncoder) section(tag uint32, content func()) {
	e.word(tag)
	e.word(0)
	start := len(e.data)
	content()
	words := (len(e.data) - start + gccWordSize - 1) / gccWordSize
	binary.LittleEndian.PutUint32(e.data[start-gccWordSize:], uint32(words))
}

func (e *gccEncoder) summary(s *Summary) {
	e.word(gccTagSummary)
	e.counter(s.Total)
	e.counter(s.Max)
	e.counter(s.MaxHead)
	e.counter(uint64(s.Lines))
	e.counter(uint64(s.Functions))
	e.counter(uint64(len(s.cutoffs)))
	for _, c := range s.cutoffs {
		e.word(c.Share)
		e.counter(c.MinCount)
		e.counter(uint64(c.Lines))
	}
}

func (e *gccEncoder) nameTable() {
	var files map[string]uint32
	if e.hasFiles() {
		files = e.fileTable()
	}
	e.count(1 + len(e.names))
	for i, name := range slices.Concat([]string{""}, e.names) {
		e.index[name] = i
		e.string(name)
		if e.hasFiles() {
			e.word(files[e.SourceFile(name)])
		}
	}
}

// fileTable writes the source files, and returns the index of each.
func (e *gccEncoder) fileTable() map[string]uint32 {
	index := make(map[string]uint32)
	for _, name := range e.names {
		index[e.SourceFile(name)] = 0
	}
	delete(index, "")
	if err := checkTerminable(maps.Keys(index)); err != nil {
		e.err = err
	}
	e.count(len(index))
	for i, file := range slices.Sorted(maps.Keys(index)) {
		index[file] = uint32(i)
		e.string(file)
	}
	index[""] = gccNoFile
	return index
}

func (e *gccEncoder) functionTable() {
	e.count(len(e.functions))
	for _, i := range e.hottestFirst() {
		f := e.functions[i]
		e.counter(f.Head)
		if e.hasFiles() {
			e.counter(e.origins[f.name].firstSample)
		}
		e.body(f)
	}
}

// emptyWorkingSet writes what no supported GCC reads, but AutoFDO's own tools insist on.
func (e *gccEncoder) emptyWorkingSet() {
	e.data = append(e.data, make([]byte, gccWorkingSetSize)...)
}

func (e *gccEncoder) body(f *Function) {
	e.count(e.index[f.name])
	e.count(f.lines.Len())
	e.count(f.inlinees.Len())
	for l := range f.lines.All() {
		e.targets = f.calls.appendAt(e.targets[:0], l.loc)
		e.location(f, l.loc)
		e.count(len(e.targets))
		e.counter(l.count)
		for _, t := range byFallingCount(e.targets) {
			e.word(gccCallType)
			e.counter(uint64(e.index[t.name]))
			e.counter(min(t.count, gccMaxCount))
		}
	}
	for in := range f.inlinees.All() {
		e.location(f, in.loc)
		e.body(in.fn)
	}
}

func (e *gccEncoder) location(f *Function, loc Location) {
	if loc.Discriminator > gccMaxDiscriminator && e.err == nil {
		e.err = errorf(ErrUnsupported, "discriminator %d in %q is over %d, the most that GCC reads",
			loc.Discriminator, f.name, gccMaxDiscriminator)
	}
	e.word(loc.Line<<gccLineShift | loc.Discriminator)
}
