package profraw_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
)

func TestWriteBackUnchanged(t *testing.T) {
	all := fixtures(t)
	all["several, with zeros between"] = slices.Concat(all["ir"], make([]byte, 16), all["ir14"], all["mcdc23"],
		make([]byte, 3))
	_, end, _ := extent(t, all["mcdc"], profraw.BitmapSection)
	all["rubbish in the padding"] = slices.Replace(slices.Clone(all["mcdc"]), end, end+2, 0xde, 0xad)
	for name, data := range all {
		if !bytes.Equal(write(t, read(t, data), nil), data) {
			t.Errorf("%s was not written back as it was", name)
		}
	}
}

func TestChangedCountsKeepTheLayout(t *testing.T) {
	data := fixture(t, "ir")
	f := read(t, data)
	fn := function(t, f.Profiles[0], "main")
	fn.Counters[1]++
	fn.Sites.Calls[0][0].Count++
	out := write(t, f, nil)
	changed := 0
	for i := range min(len(data), len(out)) {
		if data[i] != out[i] {
			changed++
		}
	}
	if len(out) != len(data) || changed != 2 {
		t.Errorf("wrote %d bytes with %d changed, want %d with 2", len(out), changed, len(data))
	}
}

func TestChangesAreWritten(t *testing.T) {
	for name, change := range map[string]func(*profraw.Profile){
		"counter":    func(p *profraw.Profile) { p.Functions[0].Counters[0] ^= 1 },
		"name":       func(p *profraw.Profile) { p.Functions[len(p.Functions)-1].Name += "2" },
		"hash":       func(p *profraw.Profile) { p.Functions[0].Hash++ },
		"longer":     func(p *profraw.Profile) { p.Functions[0].Counters = append(p.Functions[0].Counters, 1) },
		"shorter":    func(p *profraw.Profile) { p.Functions = p.Functions[:len(p.Functions)-1] },
		"site":       func(p *profraw.Profile) { p.Functions[0].Sites.Sizes = []profraw.Site{{{Value: 3, Count: 4}}} },
		"binary id":  func(p *profraw.Profile) { p.BinaryIDs = append(p.BinaryIDs, "odd") },
		"byte order": func(p *profraw.Profile) { p.BigEndian = true },
		"flags":      func(p *profraw.Profile) { p.Flags |= profraw.EntryFirst },
		"version":    func(p *profraw.Profile) { p.Version = 11 },
	} {
		for _, file := range []string{"ir14", "mcdc", "bytes", "temporal"} {
			f := read(t, fixture(t, file))
			change(f.Profiles[0])
			if diff := cmp.Diff(f, read(t, write(t, f, nil)), sameValues); diff != "" {
				t.Errorf("%s of %s (-want +got):\n%s", name, file, diff)
			}
		}
	}
}

// randomFile returns a file that uses what its versions allow.
func randomFile(seed uint64) *profraw.File {
	r := rand.New(rand.NewPCG(seed, 1))
	f := &profraw.File{}
	for range 1 + r.IntN(3) {
		p := &profraw.Profile{Version: 7 + r.IntN(5), PointerSize: 4 << r.IntN(2), BigEndian: r.IntN(2) == 0}
		if p.Version > 7 {
			p.Flags = profraw.Flags(r.Uint64()) & (profraw.IR | profraw.ByteCoverage | profraw.Temporal)
		}
		for range r.IntN(3) {
			p.BinaryIDs = append(p.BinaryIDs, profraw.BinaryID(strings.Repeat("i", 1+r.IntN(20))))
		}
		if p.Version >= 10 {
			p.VTables = []profraw.VTable{{Name: "table", Address: 0x8000, Size: 32}}
		}
		for i := range r.IntN(6) {
			p.Functions = append(p.Functions, randomFunction(r, p, i))
		}
		f.Profiles = append(f.Profiles, p)
	}
	return f
}

func randomFunction(r *rand.Rand, p *profraw.Profile, i int) profraw.Function {
	names := []string{"plain", "a b", "x.c:f", "[op]", "new\nline", "\xff\xfe\x00"}
	fn := profraw.Function{Name: names[i], Hash: r.Uint64(), Address: uint64(0x100 * (i + 1))}
	limit := profraw.MaxCounter
	if p.Flags&profraw.ByteCoverage != 0 {
		limit = 2
	}
	for range 1 + r.IntN(5) {
		fn.Counters = append(fn.Counters, r.Uint64N(limit))
	}
	if p.Flags&profraw.Temporal != 0 {
		fn.Timestamp = r.Uint64()
	}
	if p.Version >= 9 {
		fn.Bitmap = bytes.Repeat([]byte{byte(r.Uint32())}, r.IntN(10))
	}
	if p.Version >= 11 && r.IntN(2) == 0 {
		fn.UniformCounters = slices.Repeat([]uint64{r.Uint64()}, len(fn.Counters))
		fn.WaveSize = 64
	}
	for range r.IntN(3) {
		site := profraw.Site{{Name: fn.Name, Value: fn.Address, Count: 2}, {Value: 7, Count: 1}}
		fn.Sites.Calls = append(fn.Sites.Calls, site[:r.IntN(3)])
	}
	fn.Sites.Sizes = slices.Repeat([]profraw.Site{{{Value: r.Uint64(), Count: r.Uint64()}}}, r.IntN(10))
	if p.Version >= 10 && r.IntN(2) == 0 {
		fn.Sites.VTables = []profraw.Site{{{Name: "table", Value: 0x8010, Count: 5}, {Value: 0x8020, Count: 1}}}
	}
	return fn
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(120) {
		want := randomFile(seed)
		data := write(t, want, &profraw.WriteOptions{CompressNames: seed%2 == 0})
		got := read(t, data)
		if diff := cmp.Diff(want, got, sameValues); diff != "" {
			t.Fatalf("seed %d (-want +got):\n%s", seed, diff)
		}
		if faults := check(t, data).Faults; len(faults) > 0 || !bytes.Equal(write(t, got, nil), data) {
			t.Fatalf("seed %d: has faults %v, or is not written back as it was", seed, faults)
		}
	}
}

func TestTargetsByName(t *testing.T) {
	p := &profraw.Profile{Flags: profraw.IR, Functions: []profraw.Function{
		{Name: "callee", Counters: []uint64{3}},
		{
			Name:     "caller",
			Counters: []uint64{4},
			Sites:    profraw.Sites{Calls: []profraw.Site{{{Name: "callee", Count: 3}, {Value: 16, Count: 1}}}},
		},
	}}
	site := read(t, write(t, fileOf(p), nil)).Profiles[0].Functions[1].Sites.Calls[0]
	if site[0].Name != "callee" || site[1].Name != "" {
		t.Errorf("site = %v, want callee and an unknown target", site)
	}
	if p.Functions[0].Address != 0 || p.Functions[1].Sites.Calls[0][0].Value != 0 {
		t.Error("Write changed the profile")
	}
}

// sized returns a file whose bitmap and names have these sizes, modulo 8.
func sized(bitmap, names int) *profraw.File {
	return fileOf(&profraw.Profile{Functions: []profraw.Function{{
		Name:     strings.Repeat("f", 6+names), // after two bytes of sizes
		Counters: []uint64{5, 2},
		Bitmap:   bytes.Repeat([]byte{0x81}, bitmap),
		Sites:    profraw.Sites{Sizes: []profraw.Site{{{Value: 8, Count: 5}}}},
	}}})
}

func TestPaddingOfEverySize(t *testing.T) {
	for pair := range 64 {
		bitmap := pair / 8
		names := pair % 8
		data := write(t, sized(bitmap, names), nil)
		for s, size := range map[profraw.Section]int{profraw.BitmapSection: bitmap, profraw.NamesSection: 8 + names} {
			if start, end, padding := extent(t, data, s); start%8 != 0 || end-start != size || padding != -size&7 {
				t.Errorf("bitmap %d, names %d: the %v are at %d to %d, with padding %d",
					bitmap, names, s, start, end, padding)
			}
		}
	}
}

func TestLLVMAcceptsEverySize(t *testing.T) {
	for pair := range 64 {
		f := sized(pair/8, pair%8)
		fn := f.Profiles[0].Functions[0]
		// A second copy shows that LLVM also finds the end of the first.
		path := testenv.WriteFile(t, "sized.profraw", bytes.Repeat(write(t, f, nil), 2))
		text := testenv.Run(t, "llvm-profdata-22", "merge", "--text", path)
		if !strings.HasPrefix(text, fn.Name+"\n") || !strings.Contains(text, "\n10\n4\n") ||
			strings.Count(text, "0x81\n") != len(fn.Bitmap) || !strings.Contains(text, "\n8:10\n") {
			t.Errorf("bitmap %d, names %d: llvm-profdata read\n%s", pair/8, pair%8, text)
		}
	}
}

func TestLLVMReadsConvertedAndRebuiltFiles(t *testing.T) {
	for _, tt := range []struct {
		file, tool string
		version    int
	}{
		{"ir14", "llvm-profdata-22", 10}, {"ir", "llvm-profdata-14", 8}, {"mcdc", "llvm-profdata-22", 10},
		{"temporal", "llvm-profdata-22", 10}, {"bytes", "llvm-profdata-22", 10}, {"vtables", "llvm-profdata-22", 10},
	} {
		want := string(testenv.ReadFile(t, filepath.Join("testdata", tt.file+".proftext")))
		for _, bigEndian := range []bool{false, true} { // the change of order lays it out anew
			if bigEndian && tt.tool == "llvm-profdata-14" {
				continue // it cannot name the call targets of the other byte order
			}
			f := read(t, fixture(t, tt.file))
			f.Profiles[0].BigEndian = bigEndian
			data := write(t, f, &profraw.WriteOptions{Version: tt.version, CompressNames: true})
			args := []string{"merge", "--text", testenv.WriteFile(t, "x.profraw", data)}
			if tt.version >= 10 {
				args = append(args, "--keep-vtable-symbols")
			}
			if diff := cmp.Diff(want, testenv.Run(t, tt.tool, args...)); diff != "" {
				t.Errorf("%s at version %d, big-endian %v (-want +got):\n%s", tt.file, tt.version, bigEndian, diff)
			}
		}
	}
}

func TestConvertThereAndBack(t *testing.T) {
	for name, data := range fixtures(t) {
		original := read(t, data).Profiles[0].Version
		for version := profraw.MinVersion; version <= profraw.MaxVersion; version++ {
			var b bytes.Buffer
			if err := read(t, data).Write(&b, &profraw.WriteOptions{Version: version}); err != nil {
				if _, ok := errors.AsType[*profraw.LossError](err); !ok || version >= original {
					t.Errorf("%s to version %d: %v", name, version, err)
				}
				continue
			}
			back := write(t, read(t, b.Bytes()), &profraw.WriteOptions{Version: original})
			if diff := cmp.Diff(read(t, data), read(t, back), sameValues); diff != "" {
				t.Errorf("%s through version %d (-want +got):\n%s", name, version, diff)
			}
			if version >= original && !bytes.Equal(back, data) {
				t.Errorf("%s through version %d has other bytes", name, version)
			}
		}
	}
}

// The second record's relative pointer is 0 if the bitmap lies where it does.
func TestConvertKeepsPointerThatIsZero(t *testing.T) {
	data := write(t, fileOf(&profraw.Profile{Functions: []profraw.Function{
		{Name: "f", Counters: []uint64{1}}, {Name: "g", Counters: []uint64{1}, Bitmap: []byte{7}},
	}}), nil)
	records, _, _ := extent(t, data, profraw.DataSection)
	f := read(t, patched(patched(data, atBitmapDelta, 64), records+64+24, 0))
	got := read(t, write(t, f, &profraw.WriteOptions{Version: 11})).Profiles[0].Functions[1].Bitmap
	if !slices.Equal(got, []byte{7}) {
		t.Errorf("bitmap = %x, want 07", got)
	}
}

func TestConvertSaysWhatIsLost(t *testing.T) {
	gpu := fileOf(&profraw.Profile{
		Version:   11,
		Functions: []profraw.Function{{Name: "k", Counters: []uint64{2}, UniformCounters: []uint64{1}}},
	})
	for _, tt := range []struct {
		file      *profraw.File
		version   int
		lost      string
		droppable bool
	}{
		{read(t, fixture(t, "mcdc")), 8, "MC/DC bitmaps", true},
		{read(t, fixture(t, "counters-only")), 8, "MC/DC bitmaps", true},
		{read(t, fixture(t, "vtables")), 9, "vtables", true},
		{read(t, fixture(t, "temporal")), 7, "timestamps", true},
		{read(t, fixture(t, "bytes")), 7, "single-byte coverage", false},
		{gpu, 10, "uniform counters", true},
	} {
		var b bytes.Buffer
		err := tt.file.Write(&b, &profraw.WriteOptions{Version: tt.version})
		loss, ok := errors.AsType[*profraw.LossError](err)
		if !ok || !strings.Contains(fmt.Sprint(loss.Lost), tt.lost) || b.Len() > 0 {
			t.Errorf("Write = %v after %d bytes, want the loss of %s", err, b.Len(), tt.lost)
		}
		err = tt.file.Write(&b, &profraw.WriteOptions{Version: tt.version, AllowLoss: true})
		if (err == nil) != tt.droppable {
			t.Errorf("Write that may lose %s = %v", tt.lost, err)
		} else if err == nil {
			for i, fn := range read(t, b.Bytes()).Profiles[0].Functions {
				if want := tt.file.Profiles[0].Functions[i].Counters; !slices.Equal(fn.Counters, want) {
					t.Errorf("without %s, %s has %v, want %v", tt.lost, fn.Name, fn.Counters, want)
				}
			}
		}
	}
}

func TestWriteRefuses(t *testing.T) {
	for name, spoil := range map[string]func(*profraw.Profile, *profraw.Function){
		"no name":           func(_ *profraw.Profile, fn *profraw.Function) { fn.Name = "" },
		"separator in name": func(_ *profraw.Profile, fn *profraw.Function) { fn.Name = "a\x01b" },
		"no counters":       func(_ *profraw.Profile, fn *profraw.Function) { fn.Counters = nil },
		"stray timestamp":   func(_ *profraw.Profile, fn *profraw.Function) { fn.Timestamp = 1 },
		"256 values": func(_ *profraw.Profile, fn *profraw.Function) {
			fn.Sites.Sizes[0] = make(profraw.Site, 256)
		},
		"unknown target": func(_ *profraw.Profile, fn *profraw.Function) {
			fn.Sites.Calls = []profraw.Site{{{Name: "nobody"}}}
		},
		"wide address": func(p *profraw.Profile, fn *profraw.Function) {
			p.PointerSize = 4
			fn.Address = 1 << 32
		},
		"pointer size":    func(p *profraw.Profile, _ *profraw.Function) { p.PointerSize = 2 },
		"empty binary id": func(p *profraw.Profile, _ *profraw.Function) { p.BinaryIDs = []profraw.BinaryID{""} },
		"low flags":       func(p *profraw.Profile, _ *profraw.Function) { p.Flags = 1 },
		"both forms":      func(p *profraw.Profile, fn *profraw.Function) { p.Uncorrelated = fn },
	} {
		f := sized(1, 1)
		spoil(f.Profiles[0], &f.Profiles[0].Functions[0])
		path := testenv.WriteFile(t, "kept", []byte("old"))
		if err := f.WriteFile(path, nil); !errors.Is(err, profraw.ErrMalformed) {
			t.Errorf("%s: WriteFile = %v, want ErrMalformed", name, err)
		}
		if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 || string(testenv.ReadFile(t, path)) != "old" {
			t.Errorf("%s: WriteFile left %v, or changed the old file", name, files)
		}
	}
	if _, err := sized(1, 1).Size(&profraw.WriteOptions{Version: 12}); !errors.Is(err, profraw.ErrUnsupported) {
		t.Errorf("Size at version 12 = %v, want ErrUnsupported", err)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestWriteToFullDisk(t *testing.T) {
	if err := sized(1, 1).Write(fullDisk{}, nil); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("Write = %v, want ENOSPC", err)
	}
}

func TestTargetGetsAnAddressThatNoFunctionHas(t *testing.T) {
	calls := profraw.Sites{Calls: []profraw.Site{{{Name: "callee", Count: 3}}}}
	f := fileOf(&profraw.Profile{Functions: []profraw.Function{
		{Name: "caller", Address: 16, Counters: []uint64{3}, Sites: calls},
		{Name: "callee", Counters: []uint64{3}},
	}})
	if got := read(t, write(t, f, nil)).Profiles[0].Functions[0].Sites.Calls[0][0]; got.Name != "callee" {
		t.Errorf("the target reads back as %+v, want callee", got)
	}
}
