// Package gopcln reads the table with which Go's runtime makes tracebacks.
// It has each function's name, lines and inlined calls, and no linker flag
// removes it.
package gopcln

import (
	"sort"
	"strconv"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/object"
	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A Table is the function table of a Go binary. It is safe for concurrent use.
type Table struct {
	text     uint64 // the address that entries count from
	quantum  uint64 // what steps of the program counter are multiples of
	maxDepth int
	entries  []entry // by address, and one more for the end
	funcs    []lazy.Value[*function]

	names, units, files, values, records, funcData *section.Section
	nameCache, fileCache                           lazy.Map[uint32, string]
}

// An entry says where a function's code and its record are.
type entry struct{ offset, record uint32 }

// Open returns the table of f. It is nil if f is not from Go, or if its table
// cannot be trusted, for which [Refusal] has the reason. The caller then needs DWARF.
// Only a failed read is an error.
func Open(f *object.File, maxDepth int) (*Table, error) {
	t, err := open(f)
	switch {
	case lazy.IsTransient(err):
		return nil, err
	case err != nil || t == nil:
		return nil, nil
	}
	t.maxDepth = maxDepth
	return t, nil
}

// Refusal returns why [Open] gives no table for a binary from Go, or else nil.
func Refusal(f *object.File) error {
	_, err := open(f)
	return err
}

func open(f *object.File) (*Table, error) {
	r, err := readRelease(f)
	if err != nil {
		return nil, err
	}
	if r.isNewer() || r.isOlder() {
		return nil, f.Errorf(section.ErrUnsupported,
			"it was built by %q, but only the function tables of Go 1.%d to 1.%d are read",
			r.name, oldestMinor, newestMinor)
	}
	t, err := findTable(f, r)
	if err == nil || lazy.IsTransient(err) {
		return t, err
	}
	origin := "Go"
	if r.name != "" {
		origin = strconv.Quote(r.name)
	}
	return nil, f.Errorf(section.ErrUnsupported,
		"it was built by %s, but its function table is not laid out as in Go 1.%d to 1.%d (%v)",
		origin, oldestMinor, newestMinor, err)
}

// findTable returns the table in the first layout of the release that passes the checks.
func findTable(f *object.File, r release) (*Table, error) {
	m, err := findModule(f)
	if m == nil {
		return nil, err
	}
	t, err := readTable(f, m)
	if err != nil {
		return nil, err
	}
	for _, word := range funcDataWords(r) {
		t.funcData = f.Memory(m[word])
		err = t.check()
		if err == nil || lazy.IsTransient(err) {
			break
		}
	}
	return t, err
}

func readTable(f *object.File, m *module) (_ *Table, err error) {
	t := &Table{text: m[moduleText]}
	data := f.Memory(m[moduleHeader])
	c := data.At(6) // after the magic number and padding
	t.quantum = c.Uint(1)
	c.Skip(1)    // the size of a pointer
	n := c.U64() // the number of functions
	c.Skip(16)   // the number of files, and an unused address
	for _, part := range []**section.Section{&t.names, &t.units, &t.files, &t.values, &t.records} {
		offset := c.U64()
		*part, err = data.Slice(offset, data.Size()-offset)
		c.Fail(err)
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	c = t.records.Scan().At(0)
	for i := uint64(0); i <= n && c.Err() == nil; i++ {
		t.entries = append(t.entries, entry{c.U32(), c.U32()})
		if i > 0 && t.entries[i].offset < t.entries[i-1].offset {
			c.Failf(section.ErrMalformed, "Go's functions are out of order")
		}
	}
	if c.Err() == nil && t.text+uint64(t.entries[n].offset) != m[moduleMaxPC] {
		c.Failf(section.ErrUnsupported, "Go's code is in sections that the linker has moved apart")
	}
	t.funcs = make([]lazy.Value[*function], len(t.entries))
	return t, c.Err()
}

// Starts returns where each function starts.
func (t *Table) Starts() []uint64 {
	starts := make([]uint64, len(t.entries)-1)
	for i := range starts {
		starts[i] = t.text + uint64(t.entries[i].offset)
	}
	return starts
}

// functionAt returns the function that holds vaddr, or nil.
func (t *Table) functionAt(vaddr uint64) (*function, error) {
	offset := vaddr - t.text
	i := sort.Search(len(t.entries), func(i int) bool { return uint64(t.entries[i].offset) > offset })
	if i == 0 || i == len(t.entries) {
		return nil, nil
	}
	fn, err := t.funcs[i-1].Get(func() (*function, error) { return t.readFunction(i - 1) })
	if err != nil || !fn.Spans[0].Contains(vaddr) {
		return nil, err
	}
	return fn, nil
}

// FuncAt returns the function that holds vaddr, the same each time, or nil.
func (t *Table) FuncAt(vaddr uint64) (*source.Func, error) {
	fn, err := t.functionAt(vaddr)
	if fn == nil {
		return nil, err
	}
	return &fn.Func, nil
}

// Frames calls visit with each frame at vaddr, innermost first, and reports
// whether there are any.
func (t *Table) Frames(vaddr uint64, visit func(source.Frame)) (bool, error) {
	fn, err := t.functionAt(vaddr)
	if fn == nil {
		return false, err
	}
	offset := uint32(vaddr - fn.Spans[0].Start)
	for range t.maxDepth {
		frame := source.Frame{Func: fn.Name, StartLine: fn.StartLine, Line: int(max(valueAt(fn.lines, offset), 0))}
		if file := valueAt(fn.files, offset); file >= 0 {
			frame.File = fn.fileNames[file]
		}
		inlined := valueAt(fn.inlined, offset)
		if inlined < 0 {
			visit(frame)
			return true, nil
		}
		call := fn.calls[inlined]
		frame.Func = call.name
		frame.StartLine = call.startLine
		offset = call.site
		visit(frame)
	}
	return false, t.records.Errorf(0, section.ErrLimit,
		"calls are inlined more than %d deep at %#x; raise Options.MaxDepth", t.maxDepth, vaddr)
}
