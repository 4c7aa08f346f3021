package profraw_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
)

var sameValues = cmp.Options{cmpopts.IgnoreUnexported(profraw.Profile{}), cmpopts.EquateEmpty()}

// Offsets of the words in a header of version 10.
const (
	atVersion       = 8
	atBinaryIDsSize = 16
	atNumData       = 24
	atPadBefore     = 32
	atNumCounters   = 40
	atPadCounters   = 48
	atPadBitmap     = 64
	atBitmapDelta   = 88
	atNamesSize     = 72
)

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	return testenv.ReadFile(t, filepath.Join("testdata", name+".profraw"))
}

func fixtures(t testing.TB) map[string][]byte {
	t.Helper()
	all := map[string][]byte{}
	for _, name := range []string{
		"ir14", "ir", "mcdc", "mcdc23", "context", "temporal", "bytes", "vtables", "counters-only",
	} {
		all[name] = fixture(t, name)
	}
	return all
}

func read(t testing.TB, data []byte) *profraw.File {
	t.Helper()
	f, err := profraw.Read(bytes.NewReader(data), nil)
	if err != nil {
		t.Fatalf("Read: %v", err)
	}
	return f
}

func write(t testing.TB, f *profraw.File, opts *profraw.WriteOptions) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := f.Write(&b, opts); err != nil {
		t.Fatalf("Write: %v", err)
	}
	if size, err := f.Size(opts); err != nil || size != int64(b.Len()) {
		t.Fatalf("Size = %d, %v; Write wrote %d bytes", size, err, b.Len())
	}
	return b.Bytes()
}

func fileOf(profiles ...*profraw.Profile) *profraw.File { return &profraw.File{Profiles: profiles} }

func function(t testing.TB, p *profraw.Profile, name string) *profraw.Function {
	t.Helper()
	i := slices.IndexFunc(p.Functions, func(fn profraw.Function) bool { return fn.Name == name })
	if i < 0 {
		t.Fatalf("no function %q", name)
	}
	return &p.Functions[i]
}

func check(t testing.TB, data []byte) *profraw.Report {
	t.Helper()
	report, err := profraw.Check(bytes.NewReader(data), nil)
	if err != nil {
		t.Fatalf("Check: %v", err)
	}
	return report
}

// extent returns where a section of data's first profile lies.
func extent(t testing.TB, data []byte, s profraw.Section) (start, end, padding int) {
	t.Helper()
	for _, e := range check(t, data).Layouts[0].Extents {
		if e.Section == s {
			return int(e.Offset), int(e.Offset + e.Size), int(e.Padding)
		}
	}
	t.Fatalf("no section %v", s)
	return 0, 0, 0
}

// patched returns a copy of data with another word at offset.
func patched(data []byte, offset int, word uint64) []byte {
	data = slices.Clone(data)
	binary.LittleEndian.PutUint64(data[offset:], word)
	return data
}

func TestReadCounts(t *testing.T) {
	for _, tt := range []struct {
		file, name string
		version    int
		flags      profraw.Flags
		counters   []uint64
		bitmap     []byte
	}{
		{"ir14", "bump", 8, profraw.IR, []uint64{8}, nil},
		{"ir", "main", 10, profraw.IR, []uint64{12, 6, 1, 4}, nil},
		{"mcdc", "in_range", 10, 0, []uint64{12, 11, 8, 5}, []byte{0xf}},
		{"mcdc23", "bump", 11, 0, []uint64{8}, nil},
		{"context", "bump", 10, profraw.IR | profraw.ContextSensitive, []uint64{8}, nil},
		{"temporal", "bump", 10, profraw.IR | profraw.Temporal, []uint64{8}, nil},
		{"bytes", "bump", 10, profraw.IR | profraw.Temporal | profraw.ByteCoverage, []uint64{1}, nil},
	} {
		t.Run(tt.file, func(t *testing.T) {
			p := read(t, fixture(t, tt.file)).Profiles[0]
			if p.Version != tt.version || p.Flags != tt.flags || len(p.BinaryIDs) != 1 {
				t.Errorf("version %d, flags %v, ids %v; want %d, %v and one id",
					p.Version, p.Flags, p.BinaryIDs, tt.version, tt.flags)
			}
			fn := function(t, p, tt.name)
			if !slices.Equal(fn.Counters, tt.counters) || !slices.Equal(fn.Bitmap, tt.bitmap) {
				t.Errorf("%s has %v and %x, want %v and %x", tt.name, fn.Counters, fn.Bitmap, tt.counters, tt.bitmap)
			}
			if stamped := fn.Timestamp != 0; stamped != (tt.flags&profraw.Temporal != 0) {
				t.Errorf("Timestamp = %d with flags %v", fn.Timestamp, tt.flags)
			}
		})
	}
}

func TestReadNamesTargets(t *testing.T) {
	for _, tt := range []struct {
		file, name string
		kind       profraw.ValueKind
		want       map[string]uint64
	}{
		{"ir14", "main", profraw.CallValues, map[string]uint64{"bump": 8, "tally.c:halve": 4}},
		{"ir", "main", profraw.CallValues, map[string]uint64{"bump": 8, "tally.c;halve": 4}},
		{"vtables", "_Z5sidesPK5Shape", profraw.VTableValues, map[string]uint64{"_ZTV8Triangle": 1, "_ZTV6Square": 2}},
	} {
		got := map[string]uint64{}
		for _, v := range function(t, read(t, fixture(t, tt.file)).Profiles[0], tt.name).Sites.Of(tt.kind)[0] {
			got[v.Name] = v.Count
		}
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("%s: %v targets (-want +got):\n%s", tt.file, tt.kind, diff)
		}
	}
}

func TestReadCountersOnly(t *testing.T) {
	p := read(t, fixture(t, "counters-only")).Profiles[0]
	want := profraw.Function{Bitmap: []byte{0xf}}
	for _, fn := range read(t, fixture(t, "mcdc")).Profiles[0].Functions {
		want.Counters = append(want.Counters, fn.Counters...)
	}
	if diff := cmp.Diff(&want, p.Uncorrelated, sameValues); diff != "" {
		t.Errorf("Uncorrelated (-want +got):\n%s", diff)
	}
	rebuilt := read(t, write(t, fileOf(&profraw.Profile{Uncorrelated: &want}), nil))
	if diff := cmp.Diff(&want, rebuilt.Profiles[0].Uncorrelated, sameValues); diff != "" {
		t.Errorf("built from values (-want +got):\n%s", diff)
	}
}

func TestReadErrors(t *testing.T) {
	ir := fixture(t, "ir")
	records, _, _ := extent(t, ir, profraw.DataSection)
	names, _, _ := extent(t, ir, profraw.NamesSection)
	values, _, _ := extent(t, ir, profraw.ValuesSection)
	for _, tt := range []struct {
		name string
		data []byte
		want error
		says string
	}{
		{"empty", nil, profraw.ErrTruncated, "magic number"},
		{"text", []byte("main\n1\n1\n1\n"), profraw.ErrUnsupported, "profile in text"},
		{"prose", []byte("hello, world\n"), profraw.ErrMalformed, "magic number"},
		{"indexed", testenv.ReadFile(t, "testdata/ir.profdata"), profraw.ErrUnsupported, "indexed instrumentation"},
		{"old version", patched(ir, atVersion, 6), profraw.ErrUnsupported, "version 6; versions 7 to 11"},
		{"new version", patched(ir, atVersion, 12|1<<56), profraw.ErrUnsupported, "version 12; versions 7 to 11"},
		{"huge record count", patched(ir, atNumData, 1<<62), profraw.ErrTruncated, "data records"},
		{"huge counter count", patched(ir, atNumCounters, 1<<61), profraw.ErrTruncated, "counters"},
		{"huge padding", patched(ir, atPadBefore, 1<<64-8), profraw.ErrTruncated, "padding"},
		{"unknown name", patched(ir, records, 1), profraw.ErrMalformed, "no name"},
		{"stray counter pointer", patched(ir, records+16, 1<<20), profraw.ErrMalformed, "of the counters"},
		{"no counters", patched(ir, records+48, 0), profraw.ErrMalformed, "has no counters"},
		{"damaged names", patched(ir, names+12, 0), profraw.ErrMalformed, "names"},
		{"unknown value kind", patched(ir, values+8, 9), profraw.ErrUnsupported, "value kind 9"},
		{"rubbish at the end", append(slices.Clone(ir), "not a profile"...), profraw.ErrMalformed, "another profile"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := profraw.Read(bytes.NewReader(tt.data), &profraw.ReadOptions{Repair: true})
			_, ok := errors.AsType[*profraw.FormatError](err)
			if !ok || !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.says) {
				t.Errorf("Read = %v, want a FormatError of %v that says %q", err, tt.want, tt.says)
			}
			faults := check(t, tt.data).Faults
			if len(faults) == 0 || faults[len(faults)-1].Kind != profraw.Unreadable {
				t.Errorf("Check found %v, want it unreadable", faults)
			}
		})
	}

}

func TestForeignInputIsRefusedAtOnce(t *testing.T) {
	r := bytes.NewReader(make([]byte, 1<<20))
	if _, err := profraw.Read(r, nil); !errors.Is(err, profraw.ErrMalformed) || r.Len() < 900<<10 {
		t.Errorf("Read = %v with %d bytes left, want ErrMalformed with most of them unread", err, r.Len())
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	for name, data := range fixtures(t) {
		for n := range data {
			if _, err := profraw.Read(bytes.NewReader(data[:n]), nil); err == nil {
				t.Errorf("%s cut to %d of %d bytes was read", name, n, len(data))
			}
		}
	}
}

func TestMaxDecompressedSize(t *testing.T) {
	long := fileOf(&profraw.Profile{
		Functions: []profraw.Function{{Name: strings.Repeat("n", 5000), Counters: []uint64{1}}},
	})
	repeated := fileOf(&profraw.Profile{Functions: slices.Repeat(long.Profiles[0].Functions, 5)})
	data := write(t, long, &profraw.WriteOptions{CompressNames: true})
	for _, tt := range []struct {
		name  string
		data  []byte
		limit int64
		want  error
	}{
		{"at the limit", data, 5000, nil},
		{"over it", data, 4999, profraw.ErrLimit},
		{"over it in sum", bytes.Repeat(data, 3), 12000, profraw.ErrLimit},
		{"one name, over and over", write(t, repeated, nil), 5000, profraw.ErrLimit},
		{"a claim over the default", claimNames(t, data, 1<<40), 0, profraw.ErrLimit},
		{"a claim that the input cannot back", claimNames(t, data, 1<<27), 0, profraw.ErrMalformed},
	} {
		_, err := profraw.Read(bytes.NewReader(tt.data), &profraw.ReadOptions{MaxDecompressedSize: tt.limit})
		if !errors.Is(err, tt.want) {
			t.Errorf("%s: Read = %v, want %v", tt.name, err, tt.want)
		}
	}
}

// claimNames makes the first block of names say that it expands to size.
func claimNames(t *testing.T, data []byte, size uint64) []byte {
	start, _, _ := extent(t, data, profraw.NamesSection)
	data = slices.Clone(data)
	copy(data[start:], append(binary.AppendUvarint(nil, size), 4))
	return data
}

// sharing returns a file of n records that all point to the same counters.
func sharing(t *testing.T, n, counters int) []byte {
	p := &profraw.Profile{Functions: slices.Repeat([]profraw.Function{{Name: "f", Counters: []uint64{1}}}, n)}
	p.Functions[0].Counters = make([]uint64, counters)
	data := write(t, fileOf(p), nil)
	start, _, _ := extent(t, data, profraw.DataSection)
	first := binary.LittleEndian.Uint64(data[start+16:])
	for i := range n {
		binary.LittleEndian.PutUint64(data[start+64*i+16:], first-uint64(64*i))
		binary.LittleEndian.PutUint32(data[start+64*i+48:], uint32(counters))
	}
	return data
}

func TestSharedCounters(t *testing.T) {
	f := read(t, sharing(t, 2, 3))
	f.Profiles[0].Functions[0].Counters[1] = 9
	if diff := cmp.Diff(f, read(t, write(t, f, nil)), sameValues); diff != "" {
		t.Errorf("after a change to one of two sharers (-want +got):\n%s", diff)
	}
	if _, err := profraw.Read(bytes.NewReader(sharing(t, 1000, 8000)), nil); !errors.Is(err, profraw.ErrMalformed) {
		t.Errorf("Read of records that claim quadratic memory = %v, want ErrMalformed", err)
	}
}

func TestDecoderForgetsEarlierFiles(t *testing.T) {
	ir := fixture(t, "ir")
	records, _, _ := extent(t, ir, profraw.DataSection)
	// The same names, of which the records need one fewer.
	fewer := patched(ir, records, binary.LittleEndian.Uint64(ir[records+64:]))
	var d profraw.Decoder
	for i, data := range [][]byte{
		fewer, ir, ir, fixture(t, "mcdc"), slices.Concat(ir, fixture(t, "vtables")), fixture(t, "bytes"), ir,
	} {
		got, err := d.Decode(data)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(read(t, data), got, sameValues); diff != "" {
			t.Errorf("file %d (-Read +Decode):\n%s", i, diff)
		}
	}
}

func TestImportsStayLight(t *testing.T) {
	deps := testenv.Run(t, "go", "list", "-deps", ".", "./profdata")
	for _, heavy := range []string{"golang.org/x/arch", "google/pprof", "demangle"} {
		if strings.Contains(deps, heavy) {
			t.Errorf("importing profraw pulls in %s", heavy)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, data := range fixtures(f) {
		f.Add(data)
		f.Add(data[:len(data)-3])
	}
	for seed := range uint64(10) {
		f.Add(write(f, randomFile(seed), nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		opts := &profraw.ReadOptions{MaxDecompressedSize: 1 << 16}
		report, _ := profraw.Check(bytes.NewReader(data), opts)
		if file, err := profraw.Read(bytes.NewReader(data), opts); err == nil {
			if !bytes.Equal(write(t, file, nil), data) {
				t.Fatal("the file was not written back as it was")
			}
		} else if len(report.Faults) == 0 {
			t.Fatalf("Read = %v, but Check found no fault", err)
		}
		opts.Repair = true
		file, err := profraw.Read(bytes.NewReader(data), opts)
		// An unknown flag is kept, and Check rightly reports it again.
		hasUnknownFlag := func(p *profraw.Profile) bool { return p.Flags.Check() != nil }
		if err != nil || slices.ContainsFunc(file.Profiles, hasUnknownFlag) {
			return
		}
		for _, version := range []int{0, profraw.MinVersion + len(data)%5} {
			var out bytes.Buffer
			if file.Write(&out, &profraw.WriteOptions{Version: version, AllowLoss: true}) != nil {
				continue
			}
			for _, fault := range check(t, out.Bytes()).Faults {
				if fault.Kind != profraw.OverwrittenCounter {
					t.Fatalf("repaired and written at version %d: %v", version, fault)
				}
			}
		}
	})
}

// Names count towards the limit once for each file, however often it is decoded,
// and however many guesses at its padding that takes.
func TestNamesCountOnceTowardsTheLimit(t *testing.T) {
	fn := profraw.Function{Name: strings.Repeat("n", 1000), Counters: []uint64{1}}
	good := write(t, fileOf(&profraw.Profile{
		Functions: []profraw.Function{fn, fn, fn},
		VTables:   []profraw.VTable{{Name: "table", Address: 64, Size: 8}},
	}), nil)
	// With the zeros at the end, the first guess fails only after it has read the functions.
	unpadded := append(unpad(t, good, profraw.NamesSection), make([]byte, 8)...)
	d := profraw.NewDecoder(&profraw.ReadOptions{Repair: true, MaxDecompressedSize: 1010})
	for i, data := range [][]byte{good, good, unpadded} {
		if _, err := d.Decode(data); err != nil {
			t.Errorf("Decode of file %d: %v", i, err)
		}
	}
}
