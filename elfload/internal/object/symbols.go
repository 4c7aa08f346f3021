package object

import (
	"cmp"
	"debug/elf"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/section"
)

// A Symbol is a defined symbol. Its name stays in the file until it is asked for.
type Symbol struct {
	Addr, Size uint64
	name       uint32
	Info       uint8 // type and binding
	InCode     bool  // its section is executable
}

// A Mark is an AArch64 mapping symbol: where code or data begins in a code section.
type Mark struct {
	Addr uint64
	Data bool
}

// Symbols is a symbol table. It is safe for concurrent use.
type Symbols struct {
	Code  []Symbol // by address, and then in the table's order
	Marks []Mark
	// HasStatics says that the symbols of static functions seem not to have been discarded.
	HasStatics bool

	all   []Symbol // Code, and then the others
	names *section.Section
	index lazy.Value[*nameIndex]
}

// SymbolTable returns the section of the given type, or nil.
func (f *File) SymbolTable(kind elf.SectionType) *Section {
	for _, s := range f.Sections {
		if s.Type == kind && s.Size > symbolSize {
			return s
		}
	}
	return nil
}

// Symbols reads the table that s holds. That of a nil *Section is empty.
func (s *Section) Symbols() (*Symbols, error) {
	t := new(Symbols)
	if s == nil {
		return t, nil
	}
	data, err := s.Data()
	if err != nil {
		return nil, err
	}
	sections := s.file.Sections
	if uint64(s.link) >= uint64(len(sections)) || !sections[s.link].HasData() {
		return nil, data.Errorf(0, section.ErrMalformed,
			"the names of the symbols are in section %d, which is missing", s.link)
	}
	t.names, err = sections[s.link].Data()
	if err != nil {
		return nil, err
	}
	return t, t.read(data, s)
}

func (t *Symbols) read(data *section.Section, table *Section) error {
	var others []Symbol
	hasFiles := false
	file, names := table.file, t.names.Scan()
	t.all = make([]Symbol, 0, table.Size/symbolSize)
	c := data.Scan().At(0)
	for c.Left() > 0 {
		sym := Symbol{name: c.U32(), Info: c.U8()}
		visibility := elf.ST_VISIBILITY(c.U8())
		index := elf.SectionIndex(c.U16())
		sym.Addr = c.U64() + file.baseOf(index)
		sym.Size = c.U64()
		kind := elf.ST_TYPE(sym.Info)
		// A static function comes after its file. Linkers make hidden functions local too.
		hasFiles = hasFiles || kind == elf.STT_FILE
		if hasFiles && sym.Info == elf.ST_INFO(elf.STB_LOCAL, elf.STT_FUNC) && visibility == elf.STV_DEFAULT {
			t.HasStatics = true
		}
		if index == elf.SHN_UNDEF || sym.name == 0 || kind == elf.STT_SECTION || kind == elf.STT_FILE {
			continue
		}
		sym.InCode = file.isInCode(index, kind)
		if !sym.InCode {
			others = append(others, sym)
			continue
		}
		if file.Arch.HasMappingSymbols && kind == elf.STT_NOTYPE {
			name := names.At(uint64(sym.name))
			letter := mappingLetter(&name)
			c.Fail(name.Err())
			if letter != 0 {
				t.Marks = append(t.Marks, Mark{sym.Addr, letter == 'd'})
				continue
			}
		}
		t.all = append(t.all, sym)
	}
	n := len(t.all)
	sortByAddr(t.all)
	t.all = append(t.all, others...)
	t.Code = t.all[:n]
	return c.Err()
}

// isInCode reports whether a symbol of that section and type is in code.
func (f *File) isInCode(index elf.SectionIndex, kind elf.SymType) bool {
	if index == elf.SHN_XINDEX { // The true index is in another table, which is not worth reading.
		return kind == elf.STT_FUNC
	}
	return index < elf.SHN_LORESERVE && int(index) < len(f.Sections) && f.Sections[index].IsCode()
}

// mappingLetter returns the x or d of a name such as "$x" or "$d.12", or else 0.
func mappingLetter(name *section.Cursor) byte {
	if name.U8() != '$' {
		return 0
	}
	letter := name.U8()
	if letter != 'x' && letter != 'd' {
		return 0
	}
	if next := name.U8(); next != 0 && next != '.' {
		return 0
	}
	return letter
}

// sortByAddr is a stable radix sort. The table has to be sorted before the first
// question is answered, and BenchmarkSortByAddr shows the gain over package slices.
func sortByAddr(syms []Symbol) {
	const digitBits = 11
	const digit = 1<<digitBits - 1
	var differing uint64
	for _, s := range syms {
		differing |= s.Addr ^ syms[0].Addr
	}
	from, to := syms, make([]Symbol, len(syms))
	for shift := 0; differing>>shift != 0; shift += digitBits {
		var next [digit + 2]int // where the next symbol with each digit goes
		for _, s := range from {
			next[s.Addr>>shift&digit+1]++
		}
		for d := range digit {
			next[d+1] += next[d]
		}
		for _, s := range from {
			d := s.Addr >> shift & digit
			to[next[d]] = s
			next[d]++
		}
		from, to = to, from
	}
	copy(syms, from)
}

// Name returns the name of sym.
func (t *Symbols) Name(sym Symbol) (string, error) { return t.names.String(uint64(sym.name)) }

// From returns the code symbols at vaddr and above.
func (t *Symbols) From(vaddr uint64) []Symbol {
	i, _ := slices.BinarySearchFunc(t.Code, vaddr, func(s Symbol, vaddr uint64) int {
		return cmp.Compare(s.Addr, vaddr)
	})
	return t.Code[i:]
}
