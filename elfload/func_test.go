package elfload_test

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
)

// inherited returns an attribute of e, or of the entries that it is an instance of.
func inherited(t *testing.T, d *dwarf.Data, e *dwarf.Entry, attr dwarf.Attr) any {
	for e.Val(attr) == nil {
		ref, ok := cmp.Or(e.Val(dwarf.AttrSpecification), e.Val(dwarf.AttrAbstractOrigin)).(dwarf.Offset)
		if !ok {
			return nil
		}
		r := d.Reader()
		r.Seek(ref)
		var err error
		e, err = r.Next()
		if err != nil {
			t.Fatal(err)
		}
	}
	return e.Val(attr)
}

// stdlibFuncs returns the functions that debug/dwarf finds in f's code, by their starts.
func stdlibFuncs(t *testing.T, f *elfload.File, path string) map[uint64]*elfload.Func {
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	d, err := file.DWARF()
	if err != nil {
		t.Fatal(err)
	}
	funcs := map[uint64]*elfload.Func{}
	for r := d.Reader(); ; {
		e, err := r.Next()
		if err != nil {
			t.Fatal(err)
		}
		if e == nil {
			return funcs
		}
		if e.Tag != dwarf.TagSubprogram {
			continue
		}
		ranges, err := d.Ranges(e)
		if err != nil {
			t.Fatal(err)
		}
		fn := new(elfload.Func)
		for _, r := range ranges {
			if r[0] < r[1] && f.IsInstruction(r[0]) {
				fn.Spans = append(fn.Spans, elfload.Span{Start: r[0], End: r[1]})
			}
		}
		if fn.Spans != nil && funcs[fn.Spans[0].Start] == nil {
			const attrMIPSLinkageName = 0x2007
			fn.Name, _ = cmp.Or(inherited(t, d, e, dwarf.AttrLinkageName), inherited(t, d, e, attrMIPSLinkageName),
				inherited(t, d, e, dwarf.AttrName)).(string)
			line, _ := inherited(t, d, e, dwarf.AttrDeclLine).(int64)
			fn.StartLine = int(line)
			funcs[fn.Spans[0].Start] = fn
		}
	}
}

// checkFuncs compares all functions with those that debug/dwarf finds at path.
func checkFuncs(t *testing.T, f *elfload.File, path string) {
	t.Helper()
	m := mismatches{t: t}
	funcs, wants := allFuncs(t, f), stdlibFuncs(t, f, path)
	if len(funcs) != len(wants) || len(funcs) == 0 {
		t.Errorf("got %d functions, want %d", len(funcs), len(wants))
	}
	for i, fn := range funcs {
		want := wants[fn.Spans[0].Start]
		if want == nil || fn.Name != want.Name || fn.StartLine != want.StartLine ||
			!slices.Equal(fn.Spans, want.Spans) {
			m.errorf("got %+v, want %+v", fn, want)
		}
		if i > 0 && funcs[i-1].Spans[0].Start >= fn.Spans[0].Start {
			m.errorf("%s comes after %s", fn.Name, funcs[i-1].Name)
		}
		for _, s := range fn.Spans {
			for _, vaddr := range []uint64{s.Start, s.End - 1} {
				if got, err := f.FuncAt(vaddr); got != fn || err != nil {
					m.errorf("FuncAt(%#x) = %+v, %v, want %+v", vaddr, got, err, fn)
				}
			}
		}
	}
}

func TestFuncsOfFixtures(t *testing.T) {
	for _, name := range []string{"app", "app-gcc", "app-arm64"} {
		t.Run(name, func(t *testing.T) { checkFuncs(t, open(t, fixture(name), nil), fixture(name)) })
	}
}

func TestFuncAt(t *testing.T) {
	f := open(t, fixture("app-gcc"), nil)
	hot, cold := symbol(t, f, "work"), symbol(t, f, "work.cold")
	fn, err := f.FuncAt(cold.Addr)
	want := []elfload.Span{{Start: hot.Addr, End: hot.Addr + hot.Size}, {Start: cold.Addr, End: cold.Addr + cold.Size}}
	if err != nil || fn.Name != "work" || fn.File != "/src/app.cpp" || fn.StartLine != 13 ||
		!slices.Equal(fn.Spans, want) {
		t.Errorf("FuncAt(work.cold) = %+v, %v, want work at /src/app.cpp:13 in %v", fn, err, want)
	}
	for _, vaddr := range []uint64{0, hot.Addr + hot.Size, symbol(t, f, "hook").Addr, everything} {
		if fn, err := f.FuncAt(vaddr); fn != nil || err != nil || framesAt(t, f, vaddr) != nil {
			t.Errorf("FuncAt(%#x) = %+v, %v, want no function and no frames", vaddr, fn, err)
		}
	}
}

func TestSymbols(t *testing.T) {
	f := open(t, fixture("app-gcc"), nil)
	file, err := elf.Open(f.Name())
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	table, err := file.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	var code []elfload.Symbol
	for _, s := range table {
		want := elfload.Symbol{
			Name: s.Name, Addr: s.Value, Size: s.Size, Type: elf.ST_TYPE(s.Info), Bind: elf.ST_BIND(s.Info),
		}
		if got, _ := f.Symbol(s.Name); want.Bind != elf.STB_LOCAL && got != want {
			t.Errorf("Symbol(%q) = %+v, want %+v", s.Name, got, want)
		}
		if want.Type == elf.STT_FUNC {
			code = append(code, want)
		}
	}
	slices.SortStableFunc(code, func(a, b elfload.Symbol) int { return cmp.Compare(a.Addr, b.Addr) })
	if got := slices.Collect(f.SymbolsIn(0, everything)); !slices.Equal(got, code) {
		t.Errorf("SymbolsIn(all) = %+v, want %+v", got, code)
	}
	if got := slices.Collect(f.SymbolsIn(code[1].Addr, code[3].Addr)); !slices.Equal(got, code[1:3]) {
		t.Errorf("SymbolsIn(a part) = %+v, want %+v", got, code[1:3])
	}
	for name, n := range map[string]int{
		"_ZL6helperi": 3, "work": 2, "work.cold": 1, "_ZNK6shapes3Box4areaEv.isra": 2, "wor": 0, "hook": 0, "": 0,
	} {
		want := slices.DeleteFunc(slices.Clone(code), func(s elfload.Symbol) bool {
			return !strings.HasPrefix(s.Name+".", name+".")
		})
		if got := slices.Collect(f.Variants(name)); len(got) != n || !slices.Equal(got, want) {
			t.Errorf("Variants(%q) = %+v, want %d: %+v", name, got, n, want)
		}
	}
	for _, name := range []string{"_ZNK6shapes3Box4areaEv", "app.cpp", ""} {
		if sym, ok := f.Symbol(name); ok {
			t.Errorf("Symbol(%q) = %+v, want none", name, sym)
		}
	}
	for sym := range open(t, fixture("app-arm64"), nil).SymbolsIn(0, everything) {
		if sym.Type != elf.STT_FUNC {
			t.Errorf("SymbolsIn has the mapping symbol %+v", sym)
		}
	}
}

func TestDemangle(t *testing.T) {
	for name, want := range map[string]string{
		"main":                                   "main",
		"work.cold":                              "work.cold",
		"_Z":                                     "_Z",
		"_Z3fooi.cold":                           "foo(int) [clone .cold]",
		"_Z3fooi@@V1":                            "foo(int)@@V1",
		"_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
		"_RNvCs1234_3app5weigh":                  "app::weigh",
	} {
		if got := elfload.Demangle(name); got != want {
			t.Errorf("Demangle(%q) = %q, want %q", name, got, want)
		}
	}
	// Each parameter is a pair of the one before.
	bomb := "_Z1f1AIiiE"
	for _, previous := range "0123456789ABCDEFGHIJKLMNOPQRST" {
		bomb += strings.ReplaceAll("S_IS?_S?_E", "?", string(previous))
	}
	if got := elfload.Demangle(bomb); len(got) > 17<<10 || !strings.HasSuffix(got, "...") {
		t.Errorf("Demangle of an exponential name has %d bytes, and ends in %q", len(got), got[len(got)-3:])
	}
}

func TestMatchName(t *testing.T) {
	const name = "_ZN6shapes6largerIiEET_S1_S1_.llvm.12"
	for query, want := range map[string]bool{
		name: true, "shapes::larger": true, "shapes::larger<int>": true, "int shapes::larger<int>(int,int)": true,
		"larger": false, "shapes::larger<long>": false, "": false,
	} {
		if got := elfload.MatchName(name, query); got != want {
			t.Errorf("MatchName(%q) = %t, want %t", query, got, want)
		}
	}
}
