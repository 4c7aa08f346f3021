package sampleprof_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/sampleprof"
)

// No LLVM after 22 made the files of these tests. They are put together from the
// layout that its writer's source gives.
const (
	symbolSection, offsetSection, metadataSection = 3, 4, 5
	compositeOffsetSection, compositeSection      = 7, 33

	flat, md5Symbols, indexedOffsets, indexedNames, hasVTables = 1 << 1, 1 << 32, 1 << 33, 1 << 35, 1 << 37
	fixedMD5Names                                              = md5Names | 1<<33
)

func fileOfVersion(version byte, sections ...section) string {
	file := []byte(extFile(sections...))
	file[len(extMagic)] = version
	return string(file)
}

func hashesOf(names ...string) string {
	var b []byte
	for _, name := range names {
		b = binary.LittleEndian.AppendUint64(b, sampleprof.GUID(name))
	}
	return string(b)
}

func checkRefused(t *testing.T, file string, want error, mentions string) {
	t.Helper()
	_, err := sampleprof.Read(strings.NewReader(file), nil)
	if !errors.Is(err, want) || !strings.Contains(err.Error(), mentions) {
		t.Errorf("Read = %v, want %q that mentions %q", err, want, mentions)
	}
}

func TestEveryUnknownFlagIsRefused(t *testing.T) {
	for _, tt := range []struct {
		kind  uint64
		name  string
		known []int // bits
	}{
		{summarySection, "the summary", []int{32, 33, 34, 36, 37}},
		{nameSection, "the name table", []int{32, 33, 34, 35}},
		{symbolSection, "the symbol list", []int{32}},
		{offsetSection, "the offset table", []int{32, 33}},
		{metadataSection, "the function metadata", []int{32, 33}},
		{contextSection, "the context table", nil},
		{functionSection, "the function section", nil},
		{compositeOffsetSection, "the composite offset table", []int{32, 33}},
		{compositeSection, "the composite function section", nil},
	} {
		for bit := 2; bit < 64; bit++ {
			file := fileOfVersion(105, section{summarySection, 0, noSummary}, section{tt.kind, 1 << bit, ""})
			if slices.Contains(tt.known, bit) {
				parse(t, file)
				continue
			}
			mentions := fmt.Sprintf("%s has the unknown flag %#x (bit %d)", tt.name, uint64(1)<<bit, bit)
			checkRefused(t, file, sampleprof.ErrUnsupported, mentions)
		}
	}
}

func TestLaterVersionsReadAsTheFirst(t *testing.T) {
	for _, name := range []string{"llvm/lines.ext", "llvm/lines.zlib", "llvm/contexts.ext"} {
		for _, version := range []byte{104, 105} {
			file := fixture(t, name)
			file[len(extMagic)] = version
			checkEqual(t, parse(t, file), parse(t, fixture(t, name)))
		}
	}
}

func TestIndexedNames(t *testing.T) {
	file := fileOfVersion(104,
		section{nameSection, fixedMD5Names | indexedNames, "\x01\x01\x01" + hashesOf("main", "leaf", "inner")},
		section{offsetSection, indexedOffsets, "\x00\x00\x00\x00"},
		section{functionSection, 0, "\x03\x00\x09\x00\x01" + "\x04\x00\x02\x07\x00\x00"},
		section{offsetSection, indexedOffsets | flat, "\x00\x00\x00\x00"},
		section{functionSection, flat, "\x02\x01\x05\x00\x00"})
	checkEqual(t, parse(t, file), hashed(t, parse(t, "main:9:3\n 4: inner:7\nleaf:5:2\n")))

	checkRefused(t, extFile(section{nameSection, md5Names | indexedNames, "\x00\x00\x00"}),
		sampleprof.ErrUnsupported, "search trees")
	checkRefused(t, extFile(section{nameSection, fixedMD5Names | indexedNames, strings.Repeat(uleb(1<<63), 3)}),
		sampleprof.ErrTruncated, "announces")
}

func block(blockType byte, content string) string {
	return string([]byte{blockType}) + uleb(uint64(len(content))) + content
}

func TestCompositeFunctions(t *testing.T) {
	names := section{nameSection, 0, "\x04f\x00g\x00h\x00_ZTV1A\x00"}
	counts := block(0, "\x03\x14\x01"+"\x01\x02\x08\x01\x02\x06")
	functions := "\x00\x01" + counts + "\x02" + // f, with two inlinees
		"\x02\x00\x01\x01" + block(0, "\x0c\x01"+"\x00\x00\x0c\x00") + "\x00\x00" + // g has no head
		"\x03\x00\x02\x00\x00\x00" + // h has no block
		"\x01\x01\x02\x01\x03\x05" // the vtables of f
	file := fileOfVersion(105,
		section{summarySection, hasVTables, "\x00\x00\x00\x00\x02\x00"}, names,
		section{compositeOffsetSection, 0, "\x01\x00\x00"},
		section{compositeSection, compressed, deflated(uint64(len(functions)), functions)},
		section{functionSection, 0, "\x04\x01\x09\x00\x00\x00"})
	want := "f:20:3\n 1.2: 8 h:6\n 1.2: vtables _ZTV1A:5\n 2: g:12\n  0: 12\n 3: h:0\ng:9:4\n"
	got := parse(t, file)
	checkEqual(t, got, parse(t, want))
	if written := encode(t, got, nil); !bytes.HasPrefix(written, []byte(extMagic+version)) {
		t.Errorf("the profile is written as %.10q, want version 103", written)
	}

	composite := func(version byte, blocks string) string {
		return fileOfVersion(version, names, section{compositeSection, 0, "\x00" + blocks + "\x00"})
	}
	checkRefused(t, composite(104, "\x01"+counts), sampleprof.ErrUnsupported, "type 33")
	checkRefused(t, composite(105, "\x02"+counts+block(127, "x")), sampleprof.ErrUnsupported, "f has a block of type 127")
	checkRefused(t, composite(105, "\x02"+counts+counts), sampleprof.ErrMalformed, "two blocks")
	checkRefused(t, composite(105, "\x01"+block(0, "\x03\x14\x00\x00")), sampleprof.ErrMalformed, "announces 4")
}

func TestFunctionsInAnUnknownSectionAreNotLost(t *testing.T) {
	file := extFile(section{summarySection, 0, "\x00\x00\x00\x00\x02\x00"}, section{34, 0, "two functions"})
	checkRefused(t, file, sampleprof.ErrUnsupported, "section of type 34")
}

func TestHashedSymbolList(t *testing.T) {
	names := []string{"a", "b", "c", "d", "e", "f"}
	p := parse(t, extFile(section{symbolSection, md5Symbols, hashesOf(names...)}))
	p = hashed(t, p) // a merge keeps them
	guids := slices.Collect(p.SymbolHashes())
	if len(guids) != len(names) || !slices.Contains(guids, sampleprof.GUID("c")) {
		t.Fatalf("SymbolHashes = %x, want those of %q", guids, names)
	}

	var out bytes.Buffer
	if err := p.Write(&out, nil); !errors.Is(err, sampleprof.ErrUnsupported) || out.Len() > 0 {
		t.Errorf("Write for LLVM 22 = %v after %d bytes, want ErrUnsupported before any", err, out.Len())
	}
	var tree []byte
	for _, rank := range []int{3, 1, 5, 0, 2, 4} {
		tree = binary.LittleEndian.AppendUint64(tree, guids[rank])
	}
	p.AddSymbols("a")
	written := encode(t, p, &sampleprof.WriteOptions{MD5Symbols: true})
	if !bytes.Contains(written, tree) || !slices.Equal(slices.Collect(parse(t, written).SymbolHashes()), guids) {
		t.Errorf("the file %x does not hold the search tree %x as its symbol list", written, tree)
	}

	p.AddSymbols(names...) // which leaves no hash without a name
	if got := slices.Collect(parse(t, encode(t, p, nil)).Symbols()); !slices.Equal(got, names) {
		t.Errorf("Symbols = %q, want %q", got, names)
	}
	checkRefused(t, extFile(section{symbolSection, md5Symbols, "1234567"}), sampleprof.ErrTruncated, "symbol list")
}
