package profgen_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// callsWithoutJumps returns samples in which a function is called from outside, and
// runs straight to its first return.
func callsWithoutJumps(t *testing.T, a app, function string) []perf.Record {
	t.Helper()
	const outside = 0x7000_0000
	entry := a.addr(t, function)
	ret := firstInst(t, a.Bin, entry, elfload.Return).Addr
	sample := lbr.Sample{Stack: []uint64{outside}, Branches: []lbr.Branch{{From: ret, To: outside}, {From: outside, To: entry}}}
	return a.Record(branches, slices.Repeat([]lbr.Sample{sample}, 200))
}

// Text does not say whether its branch stacks were filtered, and a lack of jumps is
// the usual sign.
func TestALibraryWithoutJumps(t *testing.T) {
	a, library := load(t, "pie/app"), loadTangle(t, "lines")
	library.Bias += 1 << 30
	for _, tt := range []struct {
		name, function string
		bins           []*elfload.File
		want           error
	}{
		{"straight-line code, beside a program", "helper", []*elfload.File{a.Bin, library.Bin}, nil},
		{"straight-line code, alone", "helper", []*elfload.File{library.Bin}, nil},
		{"a jump that is never taken, beside a program", "split", []*elfload.File{a.Bin, library.Bin}, nil},
		{"a jump that is never taken, alone", "split", []*elfload.File{library.Bin}, profgen.ErrNoBranches},
	} {
		script := simulate.Text(slices.Concat(a.record(branches), callsWithoutJumps(t, library, tt.function)))
		results, err := profgen.GenerateAll(t.Context(), tt.bins, recording(script), nil)
		if err != nil {
			t.Fatalf("%s: %v", tt.name, err)
		}
		for _, r := range results {
			if !errors.Is(r.Err, tt.want) {
				t.Errorf("%s: the error is %v, want %v", tt.name, r.Err, tt.want)
			} else if r.Err == nil && r.Binary == library.Bin && r.Profile.Function(tt.function).Head != 200 {
				t.Errorf("%s: want 200 calls of %s:\n%s", tt.name, tt.function, text(t, r.Profile))
			}
		}
	}
}

func TestAKernelThatCannotBePlacedFailsAlone(t *testing.T) {
	a, kernel := load(t, "pie/app"), load(t, "kernel/vmlinux")
	start := mmap.Addr(kernel.addr(t, "_text"))
	kernelMap := &perf.Mmap{PID: mmap.KernelPID, Mapping: mmap.Mapping{
		Start: start, Size: 1 << 24, Offset: mmap.Offset(start), Perm: mmap.Exec, Path: "[kernel.kallsyms]_unknown",
	}}
	records := slices.Concat([]perf.Record{kernelMap}, a.record(branches), kernel.Samples(branches, kernel.samples))
	results, err := profgen.GenerateAll(t.Context(), []*elfload.File{a.Bin, kernel.Bin}, asData(t, records), nil)
	if err != nil {
		t.Fatal(err)
	}
	if results[0].Err != nil || !errors.Is(results[1].Err, mmap.ErrNoSymbol) {
		t.Errorf("the errors are %v and %v, want only an ErrNoSymbol for the kernel", results[0].Err, results[1].Err)
	}
}

func TestMatchAndFindTogether(t *testing.T) {
	a, b := load(t, "pie/app").at("/srv/renamed"), load(t, "arm64/app").at("/lib/libb.so")
	b.Bias += 1 << 30
	refused := a.at("/srv/refused").with(func(p *simulate.Process) { p.PID = 200 })
	var asked []string
	opts := profgen.CountOptions{
		Match: func(_ *elfload.File, m mmap.Mapping) (mmap.Offset, bool) { return 0, m.Path == a.Path },
		Find: func(f mmap.File) (*elfload.File, error) {
			asked = append(asked, f.Path)
			if f.Path == refused.Path {
				return a.Bin, nil // Match has the last word on a binary that was given.
			}
			return b.Bin, nil
		},
	}
	records := slices.Concat(a.record(branches), b.record(branches), refused.record(branches))
	results, err := profgen.GenerateAll(t.Context(), []*elfload.File{a.Bin}, asData(t, records), &profgen.Options{Count: opts})
	if err != nil || len(results) != 2 {
		t.Fatalf("GenerateAll = %v, %v; want two results", results, err)
	}
	slices.Sort(asked)
	if diff := cmp.Diff([]string{b.Path, refused.Path}, asked); diff != "" {
		t.Errorf("the files that Find was asked about (-want +got):\n%s", diff)
	}
	for i, want := range []app{a, b} {
		if results[i].Err != nil {
			t.Fatal(results[i].Err)
		}
		checkAccount(t, results[i].Report)
		if diff := cmp.Diff(want.at("/bin/app").plain(t, branches, want.samples), text(t, results[i].Profile)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", want.Path, diff)
		}
	}
}

func TestALibraryWithBadRangesFailsAlone(t *testing.T) {
	a, library := load(t, "pie/app"), loadTangle(t, "lines")
	library.Bias += 1 << 30
	for i := range library.samples {
		slices.Reverse(library.samples[i].Branches)
	}
	script := simulate.Text(slices.Concat(a.Record(branches, a.samples[:20]), library.record(branches)))
	results, err := profgen.CountAll(t.Context(), []*elfload.File{a.Bin, library.Bin}, recording(script), nil)
	if err != nil {
		t.Fatal(err)
	}
	if results[0].Err != nil || !errors.Is(results[1].Err, profgen.ErrNoBranches) {
		t.Errorf("the errors are %v and %v, want only an ErrNoBranches for the library", results[0].Err, results[1].Err)
	}
}

func TestABinaryWithoutCodeFailsAlone(t *testing.T) {
	a := load(t, "pie/app")
	data := testenv.ReadFile(t, a.Bin.Name())
	const headerSize, progSize, flagsOffset = 64, 56, 4
	for i := range a.Bin.Progs() {
		binary.LittleEndian.PutUint32(data[headerSize+i*progSize+flagsOffset:], uint32(elf.PF_R))
	}
	noCode, err := elfload.NewFile(bytes.NewReader(data), int64(len(data)), &elfload.Options{Name: "data"})
	if err != nil {
		t.Fatal(err)
	}
	results, err := profgen.CountAll(t.Context(), []*elfload.File{a.Bin, noCode}, asData(t, a.record(branches)), nil)
	if err != nil {
		t.Fatal(err)
	}
	if results[0].Err != nil || !errors.Is(results[1].Err, mmap.ErrNoCode) {
		t.Errorf("the errors are %v and %v, want only an ErrNoCode for the second", results[0].Err, results[1].Err)
	}
}

func TestAnErrorOfFindFailsTheRun(t *testing.T) {
	failure := errors.New("the store is down")
	opts := &profgen.CountOptions{Find: func(mmap.File) (*elfload.File, error) { return nil, failure }}
	if _, err := profgen.CountAll(t.Context(), nil, asData(t, load(t, "pie/app").record(branches)), opts); !errors.Is(err, failure) {
		t.Errorf("CountAll = %v, want Find's error", err)
	}
}

func TestNotesDoNotDependOnTheOrderOfRecordings(t *testing.T) {
	a := load(t, "pie/app")
	opts := &profgen.CountOptions{Find: func(mmap.File) (*elfload.File, error) { return a.Bin, nil }}
	unmapped, good := a.Samples(branches, a.samples), a.record(branches)
	for _, order := range [][2][]perf.Record{{unmapped, good}, {good, unmapped}} {
		results, err := profgen.CountAll(t.Context(), nil, slices.Concat(asData(t, order[0]), asData(t, order[1])), opts)
		if err != nil {
			t.Fatal(err)
		}
		if !hasNote(results[0].Report, "has no mmap events") {
			t.Errorf("want a note on the recording without mappings:\n%s", results[0].Report)
		}
	}
}
