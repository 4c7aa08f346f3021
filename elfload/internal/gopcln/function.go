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

// valueAt returns -1 beyond the last run. Like functionAt it runs for each
// address, where sort.Search is the faster: see BenchmarkSearch in package dwarf.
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

// absent is the offset of a file name, or of optional data, that is not there.
const absent = math.MaxUint32

// inlinedCallSize is the size of a node of a function's tree of inlined calls.
const inlinedCallSize = 16

// A record is the runtime's _func: offsets in the other parts of the table.
type record struct {
	entry, name           uint32
	files, lines, inlined uint32 // tables of values by address
	unit                  uint64 // where the file names of its compilation unit begin
	tree                  uint64 // of inlined calls, or absent
	startLine             int32
}

func readRecord(c *section.Cursor) record {
	r := record{tree: absent}
	r.entry = c.U32()
	r.name = c.U32()
	c.Skip(12) // arguments, deferred calls and stack depth
	r.files = c.U32()
	r.lines = c.U32()
	tableCount := c.Uint(4)
	r.unit = c.Uint(4)
	r.startLine = int32(c.U32())
	c.Skip(3) // flags
	dataCount := c.Uint(1)
	if tableCount > inlineIndexTable && dataCount > inlineTreeData {
		start := c.Offset()
		c.Seek(start + 4*inlineIndexTable)
		r.inlined = c.U32()
		c.Seek(start + 4*(tableCount+inlineTreeData))
		r.tree = c.Uint(4)
	}
	return r
}

func (t *Table) readFunction(i int) (_ *function, err error) {
	c := t.records.At(uint64(t.entries[i].record))
	r := readRecord(&c)
	size := t.entries[i+1].offset - t.entries[i].offset
	fn := &function{lines: t.readRuns(&c, r.lines, size), files: t.readRuns(&c, r.files, size)}
	if r.tree != absent {
		fn.inlined = t.readRuns(&c, r.inlined, size)
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	span := source.Span{Start: t.text + uint64(t.entries[i].offset)}
	if n := len(fn.lines); n > 0 {
		span.End = span.Start + uint64(fn.lines[n-1].end)
	}
	fn.Spans = []source.Span{span}
	fn.StartLine = int(r.startLine)
	fn.Name, err = t.name(r.name)
	if err != nil {
		return nil, err
	}
	fn.fileNames, err = resolve(fn.files, func(i uint64) (string, error) { return t.fileName(r.unit + i) })
	if err != nil {
		return nil, err
	}
	fn.File = fn.fileNames[valueAt(fn.files, 0)]
	fn.calls, err = resolve(fn.inlined, func(i uint64) (inlinedCall, error) {
		return t.readCall(r.tree + i*inlinedCallSize)
	})
	return fn, err
}

// readRuns decodes the table at offset, of a function of at most size bytes.
// An error stops the cursor of the record, parent.
func (t *Table) readRuns(parent *section.Cursor, offset, size uint32) (runs []run) {
	if offset == 0 {
		return nil
	}
	c := t.values.At(uint64(offset))
	for r := (run{value: -1}); r.end < size && c.Err() == nil; {
		change := uint32(c.ULEB())
		if change == 0 && runs != nil {
			break
		}
		r.value += int32(change>>1) ^ -int32(change&1) // The low bit is the sign.
		length := uint32(min(c.ULEB()*t.quantum, uint64(size-r.end)))
		r.end += length
		if length == 0 && len(runs) > int(size) {
			c.Failf(section.ErrMalformed, "a table of a Go function does not end")
		}
		runs = append(runs, r)
	}
	parent.Fail(c.Err())
	return runs
}

// resolve looks up each value of runs that is not negative.
func resolve[T any](runs []run, lookup func(uint64) (T, error)) (_ map[int32]T, err error) {
	found := map[int32]T{}
	for _, r := range runs {
		if _, ok := found[r.value]; !ok && r.value >= 0 {
			found[r.value], err = lookup(uint64(r.value))
			if err != nil {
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
	if c.Err() != nil || offset == absent {
		return "", c.Err()
	}
	return t.fileCache.Get(offset, func() (string, error) { return t.files.String(uint64(offset)) })
}

// A callNode is the runtime's inlinedCall.
type callNode struct {
	name, site uint32
	startLine  int32
}

func (t *Table) readNode(offset uint64) (callNode, error) {
	if t.funcData == nil {
		return callNode{}, t.records.Errorf(0, section.ErrMalformed, "Go's inlined calls are outside the binary")
	}
	c := t.funcData.At(offset)
	c.Skip(4) // flags
	node := callNode{name: c.U32(), site: c.U32(), startLine: int32(c.U32())}
	return node, c.Err()
}

func (t *Table) readCall(offset uint64) (inlinedCall, error) {
	node, err := t.readNode(offset)
	if err != nil {
		return inlinedCall{}, err
	}
	name, err := t.name(node.name)
	return inlinedCall{name: name, startLine: int(node.startLine), site: node.site}, err
}
