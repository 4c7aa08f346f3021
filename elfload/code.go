package elfload

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/inst"
	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/object"
	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A codeSection is an executable section, or a segment of a binary that has none.
type codeSection struct {
	source.Span
	data  *section.Section
	index lazy.Value[*inst.Index]
}

// findCode returns the code of a binary, by address. The stubs that lead to
// other binaries are left out: they are no part of any function.
func findCode(bin *object.File) (code []*codeSection, err error) {
	add := func(vaddr uint64, data *section.Section) {
		if end := vaddr + data.Size(); end > vaddr {
			code = append(code, &codeSection{Span: source.Span{Start: vaddr, End: end}, data: data})
		}
	}
	lacksData := false
	for _, s := range bin.Sections {
		hasStubs := s.Name == ".plt" || s.Name == ".iplt" || strings.HasPrefix(s.Name, ".plt.")
		if !s.IsCode() || hasStubs {
			continue
		}
		if s.Flags&elf.SHF_COMPRESSED != 0 {
			return nil, bin.Errorf(ErrMalformed, "its code in %s is compressed", s.Name)
		}
		data, err := s.Data()
		if err != nil {
			return nil, err
		}
		lacksData = lacksData || data == nil
		add(s.Addr, data)
	}
	if lacksData && len(code) == 0 {
		return nil, bin.Errorf(ErrUnsupported,
			"a debug file, which has no code; give the binary itself, and this as its debug file")
	}
	for _, p := range bin.Progs {
		if len(bin.Sections) == 0 && p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			add(p.Vaddr, bin.Memory(p.Vaddr))
		}
	}
	slices.SortStableFunc(code, func(a, b *codeSection) int { return cmp.Compare(a.Start, b.Start) })
	// Of overlays, which share their addresses, the first is kept.
	var end uint64
	return slices.DeleteFunc(code, func(s *codeSection) bool {
		if s.Start < end {
			return true
		}
		end = s.End
		return false
	}), nil
}

// codeFrom returns the sections that end after vaddr. It runs for each question,
// where sort.Search is the faster: see BenchmarkSearch in internal/dwarf.
func (f *File) codeFrom(vaddr uint64) []*codeSection {
	return f.code[sort.Search(len(f.code), func(i int) bool { return f.code[i].End > vaddr }):]
}

// codeAt returns the section that holds vaddr, or nil.
func (f *File) codeAt(vaddr uint64) *codeSection {
	if code := f.codeFrom(vaddr); len(code) > 0 && code[0].Start <= vaddr {
		return code[0]
	}
	return nil
}

// isCode reports whether a range of debug information can be that of live code.
func (f *File) isCode(s source.Span) bool { return s.Start != 0 && f.codeAt(s.Start) != nil }

// instIndex returns the instructions of s.
func (f *File) instIndex(s *codeSection) (*inst.Index, error) {
	return s.index.Get(func() (*inst.Index, error) {
		starts, err := f.decodingStarts(s.Span)
		if err != nil {
			return nil, err
		}
		return inst.NewIndex(f.binary.Arch, s.data, starts), nil
	})
}

// decodingStarts returns the places in a section that are known to begin an
// instruction, or data. Padding and data would otherwise put the decoder out
// of step with the functions that follow them.
func (f *File) decodingStarts(span source.Span) ([]inst.Start, error) {
	symbols, err := f.symbolTable()
	if err != nil {
		return nil, err
	}
	marks, err := f.codeMarks(symbols)
	if err != nil {
		return nil, err
	}
	syms := symbols.From(span.Start)
	starts := make([]inst.Start, 1, 1+len(syms)-len(symbols.From(span.End)))
	add := func(vaddr uint64, data bool) {
		if offset := vaddr - span.Start; starts[len(starts)-1].Offset == offset {
			starts[len(starts)-1].Data = data
		} else {
			starts = append(starts, inst.Start{Offset: offset, Data: data})
		}
	}
	// addSymbols adds those below end. A label does not turn data into code.
	addSymbols := func(end uint64) {
		for ; len(syms) > 0 && syms[0].Addr < end; syms = syms[1:] {
			inData := starts[len(starts)-1].Data
			add(syms[0].Addr, inData && elf.ST_TYPE(syms[0].Info) != elf.STT_FUNC)
		}
	}
	for _, m := range marksFrom(marks, span.Start) {
		if m.Addr >= span.End {
			break
		}
		addSymbols(m.Addr)
		add(m.Addr, m.Data)
	}
	addSymbols(span.End)
	return starts, nil
}

// codeMarks returns, by address, what is known of the code besides its symbols.
func (f *File) codeMarks(symbols *symbolTable) ([]object.Mark, error) {
	return f.starts.Get(func() ([]object.Mark, error) { return f.readMarks(symbols) })
}

// marksFrom returns the marks at vaddr and above.
func marksFrom(marks []object.Mark, vaddr uint64) []object.Mark {
	i, _ := slices.BinarySearchFunc(marks, vaddr, func(m object.Mark, vaddr uint64) int {
		return cmp.Compare(m.Addr, vaddr)
	})
	return marks[i:]
}

func (f *File) readMarks(symbols *symbolTable) ([]object.Mark, error) {
	marks := slices.Clone(symbols.Marks)
	if symbols.stripped {
		starts, err := f.binary.UnwindStarts()
		if err != nil {
			return nil, err
		}
		table, err := f.goFuncs()
		if err != nil {
			return nil, err
		}
		if table != nil {
			starts = append(starts, table.Starts()...)
		}
		for _, vaddr := range starts {
			marks = append(marks, object.Mark{Addr: vaddr})
		}
	}
	slices.SortStableFunc(marks, func(a, b object.Mark) int { return cmp.Compare(a.Addr, b.Addr) })
	return marks, nil
}

// IsStub reports whether vaddr lies in .plt or its like, whose stubs lead to
// other binaries.
func (f *File) IsStub(vaddr uint64) bool {
	return f.codeAt(vaddr) == nil && slices.ContainsFunc(f.binary.Sections, func(s *object.Section) bool {
		return s.IsCode() && vaddr-s.Addr < s.Size
	})
}
