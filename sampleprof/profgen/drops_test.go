package profgen_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// Each recording has good samples, and then a few that are dropped for one reason.
func TestEveryDropReason(t *testing.T) {
	const numBad = 7
	a := load(t, "pie/app")
	library := app{Process: a.Process}
	library.Bin = simulate.Open(t, "testdata/library/app")
	few := a.samples[:numBad]
	at := func(addr uint64) []lbr.Sample { return slices.Repeat([]lbr.Sample{{Stack: []uint64{addr}}}, numBad) }
	then := func(event *perf.Event, bad ...[]perf.Record) []byte {
		return simulate.Data(t, slices.Concat(a.record(event), slices.Concat(bad...)))
	}
	second := a.with(func(p *simulate.Process) { p.PID = 200 })
	otherBuild := second.with(func(p *simulate.Process) { p.BuildID = "another build's id.." })

	leaf, step := a.addr(t, "leaf"), a.addr(t, "step")
	leafReturn := firstInst(t, a.Bin, leaf, elfload.Return).Addr
	backwards := lbr.Sample{Stack: []uint64{step}, Branches: []lbr.Branch{{From: leafReturn, To: step}, {From: leafReturn, To: step}}}
	noBranchSources := lbr.Sample{Stack: []uint64{step}, Branches: []lbr.Branch{{From: leaf, To: step}, {From: leaf, To: leaf}}}
	call := firstInst(t, a.Bin, a.addr(t, "op_add"), elfload.Call).Addr
	afterCall := a.afterCall(t, "op_mul")
	strayCall := lbr.Sample{Stack: []uint64{afterCall}, Branches: []lbr.Branch{{From: call, To: afterCall}}}
	inBody := slices.DeleteFunc(slices.Clone(a.samples), func(s lbr.Sample) bool { return a.Bin.InPrologueOrEpilogue(s.Stack[0]) })
	inPrologue := inBody[0]
	inPrologue.Stack = []uint64{leaf}
	badEntry := strings.Repeat(" 1000 0x1000/0x2000/P/-/-/0  0x1000/junk/P/-/-/0 \n", numBad)
	k := bootKernel(t, "x86_64")
	pastCode := at(simulate.ModuleStart + simulate.ModuleSize - 1)

	tests := map[profgen.Reason]struct {
		bin  *elfload.File
		data []byte
		opts profgen.CountOptions
	}{
		profgen.OtherBinary: {data: then(branches, second.at("/lib/other.so").Record(branches, few))},
		profgen.OtherBuild:  {data: then(branches, otherBuild.Record(branches, few))},
		profgen.Mismatch: {
			data: then(branches, second.at("/old/app").Record(branches, slices.Repeat([]lbr.Sample{noBranchSources}, numBad))),
		},
		profgen.NoMapping:    {data: then(branches, second.Samples(branches, few))},
		profgen.OtherProcess: {data: then(branches, second.Record(branches, few)), opts: profgen.CountOptions{PIDs: []mmap.PID{a.PID}}},
		profgen.OtherEvent:   {data: then(branches, a.Samples(clock, few))},
		profgen.NoBranches:   {data: then(branches, a.Samples(branches, at(leaf)))},
		profgen.BadRanges:    {data: then(branches, a.Samples(branches, slices.Repeat([]lbr.Sample{backwards}, numBad)))},
		profgen.BadAddress: {
			data: simulate.Data(t, a.Record(clock, slices.Concat(at(leaf), at(step), at(insideAnInst(t, a.Bin, leaf))))),
		},
		profgen.InStub: {
			bin:  library.Bin,
			data: simulate.Data(t, library.Record(clock, slices.Concat(at(library.addr(t, "leaf")), at(pltOf(t, library.Bin))))),
		},
		profgen.InPrologue: {
			data: simulate.Data(t, a.Record(hybrid, slices.Concat(inBody, slices.Repeat([]lbr.Sample{inPrologue}, numBad)))),
		},
		profgen.NoDebugInfo: {data: simulate.Data(t, a.Record(clock, slices.Concat(at(leaf), at(a.addr(t, "opaque")))))},
		profgen.Malformed:   {data: append(simulate.Text(a.record(branches)), badEntry...)},
		profgen.BadEntries:  {data: then(branches, a.Samples(branches, slices.Repeat([]lbr.Sample{strayCall}, numBad)))},
		profgen.Unplaced: {
			bin:  k.Module,
			data: simulate.Data(t, k.Record(clock, slices.Concat(at(k.Addr(t, "toy_read")), pastCode))),
		},
		profgen.InGuest: {data: inGuest(then(branches, a.Samples(branches, few)), numBad)},
	}
	for reason := profgen.OtherBinary; !strings.Contains(reason.String(), "("); reason++ {
		t.Run(reason.String(), func(t *testing.T) {
			tt, ok := tests[reason]
			if !ok {
				t.Fatal("no recording has such samples")
			}
			if tt.bin == nil {
				tt.bin = a.Bin
			}
			_, report := generate(t, tt.bin, recording(tt.data), &profgen.Options{Count: tt.opts})
			want := []profgen.Drop{{Reason: reason, Samples: numBad}}
			if !slices.Equal(report.Dropped, want) {
				t.Errorf("want %d samples dropped, all for this reason:\n%s", numBad, report)
			}
		})
	}
}

func firstInst(t *testing.T, bin *elfload.File, start uint64, kind elfload.InstKind) elfload.Inst {
	t.Helper()
	for inst := range bin.Insts(start, ^uint64(0)) {
		if inst.Kind == kind {
			return inst
		}
	}
	t.Fatalf("no %v after %#x", kind, start)
	return elfload.Inst{}
}

// insideAnInst returns the first address from start on at which no instruction begins.
func insideAnInst(t *testing.T, bin *elfload.File, start uint64) uint64 {
	t.Helper()
	for bin.IsInstruction(start) {
		start++
	}
	return start
}

func pltOf(t *testing.T, bin *elfload.File) uint64 {
	t.Helper()
	f, err := elf.Open(bin.Name())
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	return f.Section(".plt").Addr
}

// inGuest marks the last n samples of pipe-mode perf.data as taken in a virtual machine.
func inGuest(data []byte, n int) []byte {
	const pipeHeaderSize, sampleRecord, guestUserMode = 16, 9, 5
	data = bytes.Clone(data)
	var samples []int
	for at := pipeHeaderSize; at < len(data); at += int(binary.LittleEndian.Uint16(data[at+6:])) {
		if binary.LittleEndian.Uint32(data[at:]) == sampleRecord {
			samples = append(samples, at)
		}
	}
	for _, at := range samples[len(samples)-n:] {
		binary.LittleEndian.PutUint16(data[at+4:], guestUserMode)
	}
	return data
}

// A binary that Find adds late is told about the earlier recordings too.
func TestDropsDoNotDependOnTheOrderOfRecordings(t *testing.T) {
	a := load(t, "pie/app").withID()
	unmapped := a.with(func(p *simulate.Process) { p.PID = 7 })
	other := a.at("/lib/other.so").with(func(p *simulate.Process) { p.BuildID = "" })
	without := slices.Concat(
		other.Record(branches, a.samples[:3]),
		unmapped.Samples(branches, a.samples[:5]),
		other.Samples(clock, a.samples[:9]),
	)
	opts := &profgen.CountOptions{Find: func(f mmap.File) (*elfload.File, error) {
		if f.Path == a.Path {
			return a.Bin, nil
		}
		return nil, nil
	}}
	want := []profgen.Drop{
		{Reason: profgen.OtherBinary, Samples: 3},
		{Reason: profgen.NoMapping, Samples: 5},
		{Reason: profgen.OtherEvent, Samples: 9},
	}
	for name, recordings := range map[string][]profgen.Recording{
		"found last":  slices.Concat(asData(t, without), asData(t, a.record(branches))),
		"found first": slices.Concat(asData(t, a.record(branches)), asData(t, without)),
	} {
		results, err := profgen.CountAll(t.Context(), nil, recordings, opts)
		if err != nil || len(results) != 1 {
			t.Fatalf("%s: CountAll = %v, %v; want one result", name, results, err)
		}
		checkAccount(t, results[0].Report)
		if !slices.Equal(results[0].Report.Dropped, want) {
			t.Errorf("%s: want the drops %v:\n%s", name, want, results[0].Report)
		}
	}
}

// Counts of different events do not add up, so the event with most samples wins.
func TestRecordingsOfDifferentEvents(t *testing.T) {
	a := load(t, "pie/app")
	leaf := lbr.Sample{Stack: []uint64{a.addr(t, "leaf")}}
	recordings := slices.Concat(
		asData(t, a.Record(&perf.Event{Name: "page-faults"}, slices.Repeat([]lbr.Sample{leaf}, 3))),
		asData(t, a.Record(clock, slices.Repeat([]lbr.Sample{leaf}, 2))),
		asData(t, a.Record(&perf.Event{Name: "cpu-clock:pu"}, slices.Repeat([]lbr.Sample{leaf}, 2))),
	)
	_, report := generate(t, a.Bin, recordings, nil)
	if diff := cmp.Diff([]string{"cpu-clock:u", "cpu-clock:pu"}, report.Events); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
	if report.Used != 4 || report.DroppedFor(profgen.OtherEvent) != 3 {
		t.Errorf("want the clock's 4 samples used, and the other 3 dropped:\n%s", report)
	}
}
