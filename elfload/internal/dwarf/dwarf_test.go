package dwarf

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

func sectionOf(parts ...[]byte) *section.Section {
	return section.FromBytes(slices.Concat(parts...), func(_ uint64, err error) error { return err })
}

func words(values ...uint32) []byte {
	var data []byte
	for _, v := range values {
		data = binary.LittleEndian.AppendUint32(data, v)
	}
	return data
}

func anywhere(source.Span) bool { return true }

// What is inlined into a nested function is no frame of the function around it.
func TestNestedFunction(t *testing.T) {
	const (
		unit, subprogram, inlined = 1, 2, 3 // the codes of the abbreviations
		tagCompileUnit            = 0x11
	)
	// Each entry has children, a name, a low address of 8 bytes, and a size of 1.
	abbrev := func(code, tag byte) []byte {
		return []byte{code, tag, 1, 0x03, byte(formString), 0x11, byte(formAddr), 0x12, byte(formData1), 0, 0}
	}
	entry := func(code byte, name string, start uint32, size byte, children ...[]byte) []byte {
		return slices.Concat([]byte{code}, []byte(name+"\x00"), words(start, 0), []byte{size},
			slices.Concat(children...), []byte{0})
	}
	body := slices.Concat([]byte{4, 0}, words(0), []byte{8}, // the version, the abbreviations, the size of an address
		entry(unit, "unit", 0x100, 0x40,
			entry(subprogram, "outer", 0x100, 0x20,
				entry(subprogram, "nested", 0x120, 0x20,
					entry(inlined, "inNested", 0x120, 8),
					entry(inlined, "stray", 0x100, 8)),
				entry(inlined, "inOuter", 0x110, 8))))
	d := New(Sections{
		Info: sectionOf(words(uint32(len(body))), body),
		Abbrev: sectionOf(abbrev(unit, tagCompileUnit), abbrev(subprogram, tagSubprogram),
			abbrev(inlined, tagInlinedSubroutine)),
	}, Config{IsCode: anywhere, AddrSize: 8, MaxDepth: 10})
	for vaddr, want := range map[uint64][]string{
		0x100: {"outer"},
		0x110: {"inOuter", "outer"},
		0x120: {"inNested", "nested"},
		0x130: {"nested"},
	} {
		var got []string
		err := d.Frames(vaddr, func(fr source.Frame) { got = append(got, fr.Func) })
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("Frames(%#x) = %q, %v, want %q", vaddr, got, err, want)
		}
	}
}

func TestRangesOfDiscardedCodeDoNotWrap(t *testing.T) {
	list := spanList{isCode: anywhere}
	for _, base := range []uint64{math.MaxUint64, math.MaxUint64 - 1, 0x1000} {
		list.addFrom(base, 0x10, 0x20)
	}
	if want := []source.Span{{Start: 0x1010, End: 0x1020}}; !slices.Equal(list.spans, want) {
		t.Errorf("got the spans %#x, want %#x", list.spans, want)
	}
}

func TestPackageIndexFollowsCollisions(t *testing.T) {
	// Each id begins at slot 1 of 4, and goes on in steps of 3.
	const first, second, absent = 2<<32 | 1, 2<<32 | 5, 2<<32 | 9
	data := sectionOf(
		words(5, 0, 2, 4),             // the version, and the numbers of columns, units and slots
		words(5, 2, 1, 2, 0, 0, 0, 0), // the ids
		words(2, 1, 0, 0),             // the rows
	)
	for id, want := range map[uint64]uint64{first: 1, second: 2, absent: 0} {
		index := readPackageIndex(data)
		if got := index.findRow(id); got != want || index.Err() != nil {
			t.Errorf("findRow(%#x) = %d, %v, want %d", id, got, index.Err(), want)
		}
	}
}

func TestLinkageNameIsPreferred(t *testing.T) {
	for _, tt := range []struct {
		own, base decl
		want      string
	}{
		{decl{name: "f"}, decl{name: "_Z1fv", linkage: true}, "_Z1fv"},
		{decl{name: "_Z1gv", linkage: true}, decl{name: "_Z1fv", linkage: true}, "_Z1gv"},
		{decl{name: "g"}, decl{name: "f"}, "g"},
		{decl{}, decl{name: "f"}, "f"},
	} {
		if got := tt.own.over(&tt.base).name; got != tt.want {
			t.Errorf("%q over %q is named %q, want %q", tt.own.name, tt.base.name, got, tt.want)
		}
	}
}

func TestJoinPath(t *testing.T) {
	for _, tt := range []struct{ dir, name, want string }{
		{"/src", "../a.c", "/src/../a.c"},
		{"/src/", "a.c", "/src/a.c"},
		{"", "a.c", "a.c"},
		{"/src", "/usr/a.h", "/usr/a.h"},
		{"/src", `C:\a.c`, `C:\a.c`},
		{"/src", "C:/a.c", "C:/a.c"},
		{"/src", `\\host\a.c`, `\\host\a.c`},
	} {
		if got := joinPath(tt.dir, tt.name); got != tt.want {
			t.Errorf("joinPath(%q, %q) = %q, want %q", tt.dir, tt.name, got, tt.want)
		}
	}
}
