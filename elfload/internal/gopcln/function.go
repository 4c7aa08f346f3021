package gopcln

import (
	"math"
	"sort"

	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A function is the decoded record of a function. One without lines, such as
// a marker or C code, has an empty span.
type function struct {
	source.Func
	lines, files, inlined []run
	fileNames             map[int32]string
	calls                 map[int32]inlinedCall
}

type inlinedCall struct {
	name      string
	startLine int
	site      uint32 // the offset of an instruction that has the call's place
}

// A run is a value that holds from the previous run's end to its own.
type run struct {
	end   uint32
	value int32
}

// valueAt returns -1 beyond the last run.
func valueAt(runs []run, offset uint32) int32 {
	i := sort.Search(len(runs), func(i int) bool { return runs[i].end > offset })
	if i == len(runs) {
		return -1
	}
	return runs[i].value
}

// Where a function's inlined calls are among its optional tables and data.
const (
	inlineIndexTable = 2
	inlineTreeData   = 3
)

func (t *Table) readFunction(i int) (_ *function, err error) {
	c := t.records.At(uint64(t.entries[i].record))
	c.Skip(4) // entry
	name := c.U32()
	c.Skip(12) // arguments, deferred calls and stack depth
	files, lines, tables, unit, startLine := c.U32(), c.U32(), c.Uint(4), c.Uint(4), c.U32()
	c.Skip(3) // flags
	data := c.Uint(1)
	start := c.Offset()
	inlined, tree := uint32(0), uint64(math.MaxUint32)
	if tables > inlineIndexTable && data > inlineTreeData {
		c.Seek(start + 4*inlineIndexTable)
		inlined = c.U32()
		c.Seek(start + 4*(tables+inlineTreeData))
		tree = c.Uint(4)
	}

	size := t.entries[i+1].offset - t.entries[i].offset
	fn := &function{lines: t.readRuns(&c, lines, size), files: t.readRuns(&c, files, size)}
	if tree != math.MaxUint32 {
		fn.inlined = t.readRuns(&c, inlined, size)
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	span := source.Span{Start: t.text + uint64(t.entries[i].offset)}
	if n := len(fn.lines); n > 0 {
		span.End = span.Start + uint64(fn.lines[n-1].end)
	}
	fn.Spans, fn.StartLine = []source.Span{span}, int(int32(startLine))
	if fn.Name, err = t.name(name); err != nil {
		return nil, err
	}
	if fn.fileNames, err = resolve(fn.files, func(i uint64) (string, error) { return t.fileName(unit + i) }); err != nil {
		return nil, err
	}
	fn.File = fn.fileNames[valueAt(fn.files, 0)]
	fn.calls, err = resolve(fn.inlined, func(i uint64) (inlinedCall, error) { return t.readCall(tree + 16*i) })
	return fn, err
}

// readRuns decodes the table at offset, of a function of at most size bytes.
// An error goes to record.
func (t *Table) readRuns(record *section.Cursor, offset, size uint32) (runs []run) {
	if offset == 0 {
		return nil
	}
	c := t.values.At(uint64(offset))
	for r := (run{value: -1}); r.end < size && c.Err() == nil; {
		change := uint32(c.ULEB())
		if change == 0 && runs != nil {
			break
		}
		r.value += int32(change>>1) ^ -int32(change&1)
		length := uint32(min(c.ULEB()*t.quantum, uint64(size-r.end)))
		if r.end += length; length == 0 && len(runs) > int(size) {
			c.Failf(section.ErrMalformed, "a table of a Go function does not end")
		}
		runs = append(runs, r)
	}
	record.Fail(c.Err())
	return runs
}

// resolve looks up each value of runs that is not negative.
func resolve[T any](runs []run, lookup func(uint64) (T, error)) (_ map[int32]T, err error) {
	found := map[int32]T{}
	for _, r := range runs {
		if _, ok := found[r.value]; !ok && r.value >= 0 {
			if found[r.value], err = lookup(uint64(r.value)); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func (t *Table) name(offset uint32) (string, error) {
	return t.nameCache.Get(offset, func() (string, error) { return t.names.String(uint64(offset)) })
}

func (t *Table) fileName(index uint64) (string, error) {
	c := t.units.At(4 * index)
	offset := c.U32()
	if c.Err() != nil || offset == math.MaxUint32 {
		return "", c.Err()
	}
	return t.fileCache.Get(offset, func() (string, error) { return t.files.String(uint64(offset)) })
}

func (t *Table) readCall(offset uint64) (call inlinedCall, err error) {
	if t.funcData == nil {
		return call, t.records.Errorf(0, section.ErrUnsupported, "the inlined calls are not where Go 1.20 to 1.26 keep them")
	}
	c := t.funcData.At(offset)
	c.Skip(4) // flags
	name := c.U32()
	call.site, call.startLine = c.U32(), int(int32(c.U32()))
	if c.Err() != nil {
		return call, c.Err()
	}
	call.name, err = t.name(name)
	return call, err
}
