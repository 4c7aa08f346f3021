package profdata_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/profdata"
)

var (
	fixtureNames = []string{"ir14", "ir", "mcdc", "context", "temporal", "bytes", "vtables"}
	asText       = &profdata.WriteOptions{Format: profdata.Text}

	sameCounts = cmp.Options{
		cmpopts.EquateEmpty(),
		cmpopts.IgnoreFields(profdata.Profile{}, "Format", "Version", "Compilers"),
		cmpopts.SortSlices(func(a, b profdata.Function) bool {
			return a.Name < b.Name || a.Name == b.Name && a.Hash < b.Hash
		}),
	}
)

func path(name string) string { return filepath.Join("..", "testdata", name) }

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	return testenv.ReadFile(t, path(name))
}

func read(t testing.TB, data []byte) *profdata.Profile {
	t.Helper()
	p, err := profdata.Read(bytes.NewReader(data), nil)
	if err != nil {
		t.Fatalf("Read: %v", err)
	}
	return p
}

func write(t testing.TB, p *profdata.Profile, opts *profdata.WriteOptions) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := p.Write(&b, opts); err != nil {
		t.Fatalf("Write: %v", err)
	}
	return b.Bytes()
}

func TestEveryFormatGivesLLVMsText(t *testing.T) {
	for _, name := range fixtureNames {
		want := string(fixture(t, name+".proftext"))
		for _, suffix := range []string{".profraw", ".profdata", ".proftext"} {
			if diff := cmp.Diff(want, string(write(t, read(t, fixture(t, name+suffix)), asText))); diff != "" {
				t.Errorf("%s%s (-want +got):\n%s", name, suffix, diff)
			}
		}
	}
}

// The header and the summaries come before anything that depends on the order of
// the hash table.
func TestIndexedSummaryEqualsLLVMs(t *testing.T) {
	const summarySize = 8 * (2 + 6 + 16*3)
	for _, tt := range []struct {
		name                           string
		version, headerSize, summaries int
	}{{"ir14", 7, 40, 1}, {"ir", 13, 72, 1}, {"mcdc", 13, 72, 1}, {"context", 13, 72, 2}, {"temporal", 13, 72, 1}} {
		want := fixture(t, tt.name+".profdata")
		got := write(t, read(t, fixture(t, tt.name+".profraw")), &profdata.WriteOptions{Version: tt.version})
		n := tt.headerSize + tt.summaries*summarySize
		if diff := cmp.Diff(want[:n], got[:n]); diff != "" || len(got) != len(want) {
			t.Errorf("%s: %d bytes, want %d (-want +got):\n%s", tt.name, len(got), len(want), diff)
		}
	}
}

func TestLLVMReadsEveryVersion(t *testing.T) {
	for _, name := range []string{"ir", "mcdc", "context", "temporal", "vtables"} {
		p := read(t, fixture(t, name+".profraw"))
		for version := profdata.MinVersion; version <= profdata.VersionOfLLVM(22); version++ {
			data := write(t, p, &profdata.WriteOptions{Version: version, AllowLoss: true})
			got := testenv.Run(t, "llvm-profdata-22", "merge", "--text", "--keep-vtable-symbols",
				testenv.WriteFile(t, "p.profdata", data))
			if diff := cmp.Diff(string(write(t, read(t, data), asText)), got); diff != "" {
				t.Errorf("%s at version %d (-ours +LLVM's):\n%s", name, version, diff)
			}
		}
	}
}

func TestVersionsBefore7(t *testing.T) {
	data := fixture(t, "ir14.profdata")
	for version := byte(4); version < 7; version++ {
		data[8] = version
		want := testenv.Run(t, "llvm-profdata-22", "merge", "--text", testenv.WriteFile(t, "old.profdata", data))
		if diff := cmp.Diff(want, string(write(t, read(t, data), asText))); diff != "" {
			t.Errorf("version %d (-LLVM +ours):\n%s", data[8], diff)
		}
	}
}

// randomProfile returns a canonical profile that the version can hold.
func randomProfile(r *rand.Rand, version int) *profdata.Profile {
	const optional = profraw.ContextSensitive | profraw.EntryFirst | profraw.ByteCoverage
	p := &profdata.Profile{Flags: profraw.IR | profraw.Flags(r.Uint64())&optional}
	names := []string{"$s4main3fooyyF", "-[A b:]", "a b", "f", "f", "x.c:g:12", "\xc3\x28"}[:1+r.IntN(7)]
	for i, name := range names {
		fn := profdata.Function{Name: name, Hash: uint64(i)<<60 | r.Uint64()>>4}
		for range 1 + r.IntN(4) {
			fn.Counters = append(fn.Counters, r.Uint64N(profdata.MaxCount)>>r.IntN(64))
		}
		for range r.IntN(3) {
			site := profraw.Site{{Name: names[r.IntN(len(names))], Count: 9}, {Count: 4}, {Count: 2}}
			fn.Sites.Calls = append(fn.Sites.Calls, site[:r.IntN(4)])
		}
		fn.Sites.Sizes = slices.Repeat([]profraw.Site{{{Value: r.Uint64(), Count: r.Uint64()}}}, r.IntN(10))
		if version >= 11 {
			fn.Bitmap = bytes.Repeat([]byte{byte(r.Uint32())}, []int{0, 1, 7, 8, 9, 257}[r.IntN(6)])
		}
		if version >= 12 && r.IntN(2) == 0 {
			fn.Sites.VTables = []profraw.Site{{{Name: "table " + name, Count: 1}}}
		}
		p.Functions = append(p.Functions, fn)
	}
	if version >= 10 && r.IntN(2) == 0 {
		p.Flags |= profraw.Temporal
		p.Traces = []profdata.Trace{{Weight: 3, Functions: names}, {Weight: 1, Functions: names[:1]}}
		p.TracesSeen = 7
	}
	return p
}

func TestRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 80 {
		version := profdata.MinVersion + i%(profdata.MaxVersion-profdata.MinVersion+1)
		p := randomProfile(r, version)
		if diff := cmp.Diff(p, read(t, write(t, p, asText)), sameCounts); diff != "" {
			t.Fatalf("profile %d as text (-want +got):\n%s", i, diff)
		}
		if version >= 9 {
			p.BinaryIDs = []profraw.BinaryID{"12345678", "abc"}
		}
		opts := &profdata.WriteOptions{Version: version}
		data := write(t, p, opts)
		got := read(t, data)
		if diff := cmp.Diff(p, got, sameCounts); diff != "" || got.Version != version {
			t.Fatalf("profile %d at version %d came back as %d (-want +got):\n%s", i, version, got.Version, diff)
		}
		if !bytes.Equal(write(t, got, opts), data) {
			t.Fatalf("profile %d: the bytes depend on the order of the functions", i)
		}
	}
}

func TestEmptyProfileRoundTrips(t *testing.T) {
	for _, opts := range []*profdata.WriteOptions{nil, asText} {
		if diff := cmp.Diff(&profdata.Profile{}, read(t, write(t, &profdata.Profile{}, opts)), sameCounts); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestOlderVersionsSayWhatIsLost(t *testing.T) {
	for name, want := range map[string]profraw.LossError{
		"mcdc":     {Version: 10, Lost: []string{"MC/DC bitmaps"}},
		"temporal": {Version: 9, Lost: []string{"temporal traces"}},
		"vtables":  {Version: 11, Lost: []string{"vtables"}},
	} {
		p := read(t, fixture(t, name+".profraw"))
		got, _ := errors.AsType[*profraw.LossError](p.Write(io.Discard, &profdata.WriteOptions{Version: want.Version}))
		if diff := cmp.Diff(&want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		write(t, p, &profdata.WriteOptions{Version: 12})
	}
	loops := &profdata.Profile{Flags: profraw.IR | profraw.LoopEntries}
	if loops.Write(io.Discard, &profdata.WriteOptions{Version: 11, AllowLoss: true}) == nil {
		t.Error("the flag LoopEntries was dropped")
	}
}

func TestNamesNeverBecomeStructure(t *testing.T) {
	for _, name := range []string{
		"a\nb", "a\rb", "#f", ":ir", "12", "$3", "$", " f", "f\t", "a\x00b", "a,b", "** External Symbol **",
		"\ufeffbom", "\xff\xfeutf16", "\xfflprofi\x81", "\x81",
	} {
		p := &profdata.Profile{
			Flags: profraw.Temporal,
			Functions: []profdata.Function{{
				Name:     name,
				Counters: []uint64{1},
				Sites:    profraw.Sites{Calls: []profraw.Site{{{Name: name, Count: 1}}}},
			}},
			Traces: []profdata.Trace{{Weight: 1, Functions: []string{name}}}, TracesSeen: 1,
		}
		if diff := cmp.Diff(p, read(t, write(t, p, nil)), sameCounts); diff != "" {
			t.Errorf("%q in the indexed format (-want +got):\n%s", name, diff)
		}
		var text bytes.Buffer
		if err := p.Write(&text, asText); !errors.Is(err, profdata.ErrUnsupported) || text.Len() > 0 {
			t.Errorf("%q as text: Write = %v after %d bytes, want ErrUnsupported and none", name, err, text.Len())
		}
	}
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	clean := string(fixture(t, "temporal.proftext"))
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for name, text := range map[string]string{
		"byte order mark":  "\ufeff" + clean,
		"UTF-16":           string(wide),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"stray blanks":     strings.ReplaceAll(clean, "\n", " \n\t"),
		"no final newline": strings.TrimSpace(clean),
		"upper-case flag":  strings.Replace(clean, ":ir", ":IR", 1),
		"hash in hex":      strings.ReplaceAll(clean, "742261418966908927", "0xa4d0ad3efffffff"),
	} {
		if diff := cmp.Diff(read(t, []byte(clean)), read(t, []byte(text))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTextErrors(t *testing.T) {
	for _, tt := range []struct {
		text string
		line int
		want error
	}{
		{":gcc\n", 1, profdata.ErrUnsupported},
		{"f\nhash\n", 2, profdata.ErrMalformed},
		{"f\n1\n0\n", 3, profdata.ErrMalformed},
		{"f\n1\n99999999999999\n1\n", 4, profdata.ErrTruncated},
		{"f\n1\n1\n-1\n", 4, profdata.ErrMalformed},
		{"f\n1\n1\n18446744073709551616\n", 4, profdata.ErrMalformed},
		{"f\n1\n1\n5\n70\n", 5, profdata.ErrMalformed},
		{"f\n1\n1\n5\n$1\n0x100\n", 6, profdata.ErrMalformed},
		{"f\n1\n1\n5\n1\n3\n", 6, profdata.ErrUnsupported},
		{"f\n1\n1\n5\n4\n0\n0\n1\n0\n2\n0\n3\n", 12, profdata.ErrUnsupported},
		{"f\n1\n1\n5\n1\n1\n1\n1\nbig:1\n", 9, profdata.ErrMalformed},
		{"f\n1\n1\n5\n:ir\ng\n1\n1\n1\n", 5, profdata.ErrMalformed},
		{"main:100:1\n 1: 100\n", 0, profdata.ErrUnsupported},
		{"\x7fELF\x02\x01\x01\x00", 0, profdata.ErrUnsupported},
		{"f\n" + strings.Repeat("1", 101), 2, profdata.ErrLimit},
	} {
		_, err := profdata.Read(strings.NewReader(tt.text), &profdata.ReadOptions{MaxLineLength: 100})
		bad, ok := errors.AsType[*profdata.FormatError](err)
		if !ok || bad.Line != tt.line || !errors.Is(err, tt.want) {
			t.Errorf("Read(%q) = %v, want %v at line %d", tt.text, err, tt.want, tt.line)
		}
	}

}

func TestIndexedErrors(t *testing.T) {
	for _, tt := range []struct {
		name   string
		offset int
		word   uint64
		want   error
	}{
		{"new version", 8, 15, profdata.ErrUnsupported},
		{"memory profile", 8, 13 | uint64(profraw.MemProf), profdata.ErrUnsupported},
		{"hash type", 24, 1, profdata.ErrUnsupported},
		{"table in the header", 32, 8, profdata.ErrMalformed},
		{"table past the end", 32, 1 << 63, profdata.ErrTruncated},
		{"huge summary", 80, 1 << 62, profdata.ErrTruncated},
		{"wrong hash of a name", 522, 1, profdata.ErrMalformed},
	} {
		data := fixture(t, "ir.profdata")
		binary.LittleEndian.PutUint64(data[tt.offset:], tt.word)
		if _, err := profdata.Read(bytes.NewReader(data), nil); !errors.Is(err, tt.want) {
			t.Errorf("%s: Read = %v, want %v", tt.name, err, tt.want)
		}
	}
	_, err := profdata.ReadFile(path("vtables.profdata"), &profdata.ReadOptions{MaxDecompressedSize: 8})
	if !errors.Is(err, profdata.ErrLimit) {
		t.Errorf("ReadFile with a low limit = %v, want ErrLimit", err)
	}
}

func TestOneLongNameOverAndOver(t *testing.T) {
	name := strings.Repeat("n", 1000)
	p := &profdata.Profile{
		Flags:     profraw.Temporal,
		Functions: []profdata.Function{{Name: name, Counters: []uint64{1}}},
		Traces:    []profdata.Trace{{Functions: slices.Repeat([]string{name}, 100)}},
	}
	_, err := profdata.Read(bytes.NewReader(write(t, p, nil)), &profdata.ReadOptions{MaxDecompressedSize: 20000})
	if !errors.Is(err, profdata.ErrLimit) {
		t.Errorf("Read = %v, want ErrLimit", err)
	}
}

func TestCuts(t *testing.T) {
	for _, name := range fixtureNames {
		for _, suffix := range []string{".profraw", ".profdata"} {
			data := fixture(t, name+suffix)
			for n := range data {
				if _, err := profdata.Read(bytes.NewReader(data[:n]), nil); err == nil {
					t.Errorf("%s%s cut to %d of %d bytes was read", name, suffix, n, len(data))
				}
			}
		}
		// Text has no end marker, so only a cut before a function's counts end can be told.
		text := string(fixture(t, name+".proftext"))
		for n := range text {
			open := strings.Count(text[:n], "# Func Hash:") > strings.Count(text[:n], "# Counter Values:")
			if _, err := profdata.Read(strings.NewReader(text[:n]), nil); open && err == nil {
				t.Errorf("%s.proftext cut to %d bytes was read", name, n)
			}
		}
	}
}

// fuzz checks that what was read can be described, and survives being written.
func fuzz(f *testing.F, suffix string, opts *profdata.WriteOptions) {
	for _, name := range fixtureNames {
		f.Add(fixture(f, name+suffix))
	}
	f.Add(write(f, randomProfile(rand.New(rand.NewPCG(3, 4)), profdata.MaxVersion), opts))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := profdata.Read(bytes.NewReader(data), &profdata.ReadOptions{
			Repair:              true,
			MaxDecompressedSize: 1 << 16,
		})
		var first bytes.Buffer
		if err != nil || p.Write(&first, opts) != nil {
			return
		}
		if o, err := p.Overlap(p, nil); err != nil || o.Mismatched+o.Unique > 0 {
			t.Errorf("Overlap with itself = %v, %v", o, err)
		}
		if second := write(t, read(t, first.Bytes()), opts); !bytes.Equal(first.Bytes(), second) {
			t.Errorf("written twice (-first +second):\n%s",
				cmp.Diff(fmt.Sprintf("%q", &first), fmt.Sprintf("%q", second)))
		}
	})
}

func FuzzReadRaw(f *testing.F) { fuzz(f, ".profraw", nil) }
func FuzzReadIndexed(f *testing.F) {
	fuzz(f, ".profdata", &profdata.WriteOptions{Version: profdata.MaxVersion})
}
func FuzzReadText(f *testing.F) { fuzz(f, ".proftext", asText) }
