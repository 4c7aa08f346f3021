package perf_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
)

// A group is a recording in pipe mode of {cycles,instructions}:S on two CPUs.
type group struct {
	shape
	inherit      bool
	plainMembers bool // only the leader is declared with branch stacks
}

const readGroup, readID = 8, 4

// idOf returns the id of the event at a place in the group, on a CPU.
func idOf(place, cpu int) uint64 { return uint64(11 + 10*place + cpu) }

func (g group) file(records ...[]byte) []byte {
	s := g.shape
	flags := uint64(1 << 18)
	if g.inherit {
		flags |= 1 << 1
	}
	data := slices.Concat(s.words(0x32454c4946524550, 16))
	for place := range 2 {
		fields := s.fields() | fieldRead
		if g.plainMembers && place > 0 {
			fields &^= 1 << 11
		}
		attr := slices.Concat(s.ints(0, 128),
			s.words(uint64(place), 0, fields, s.readFormat, s.bitFields(flags), 0, 0, 0, uint64(perf.BranchAnyCall)))
		data = append(data, s.record(64, 0, padded(string(attr), 128), s.words(idOf(place, 0), idOf(place, 1)))...)
	}
	return slices.Concat(data, slices.Concat(records...))
}

// sample returns a sample of the leader, whose own period is 1000.
func (g group) sample(time uint64, tid int32, cpu int, values ...uint64) []byte {
	s := g.shape
	optional := func(bit, value uint64) []byte {
		if s.readFormat&bit == 0 {
			return nil
		}
		return s.words(value)
	}
	counters := slices.Concat(s.words(uint64(len(values))), optional(1, 7e9), optional(2, 6e9))
	for place, value := range values {
		counters = slices.Concat(counters, s.words(value), optional(readID, idOf(place, cpu)), optional(16, 0))
	}
	return s.record(9, 2, s.words(idOf(0, cpu), 0x400), s.ints(tid, tid), s.words(time, 1000), counters,
		s.words(1, 0xa, 0xb, 0))
}

// periods returns the event and period of each sample.
func periods(records []perf.Record) string {
	var parts []string
	for _, s := range only[*perf.Sample](records) {
		parts = append(parts, fmt.Sprint(s.Event.Name[:1], s.Period))
	}
	return strings.Join(parts, " ")
}

func TestGroupMembers(t *testing.T) {
	for readFormat := range uint64(32) {
		for _, bigEndian := range []bool{false, true} {
			g := group{shape: shape{readFormat: readFormat | readGroup, bigEndian: bigEndian}}
			// One CPU's buffer is stored after the other's.
			got := read(t, g.file(g.sample(1, 7, 0, 100, 10), g.sample(3, 7, 0, 250, 10), g.sample(5, 8, 0, 300, 17),
				g.sample(2, 8, 1, 90, 5), g.sample(4, 8, 1, 200, 8)))
			check(t, fmt.Sprintf("periods of %+v", g), periods(got.records), "c100 i10 c90 i5 c150 c110 i3 c50 i7")
			check(t, "the first event", got.Events[0].Name, "cycles")
			check(t, "a member's sample", summary(got.records[1:2]),
				"pid=7 tid=7 time=1 period=10 event=instructions ip=400 [{a b}]")
		}
	}
}

func TestInheritedGroupsCountForEachThread(t *testing.T) {
	g := group{shape: shape{readFormat: readGroup | readID}, inherit: true}
	got := read(t, g.file(g.sample(1, 7, 0, 100, 10), g.sample(2, 8, 0, 60, 5), g.sample(3, 7, 0, 250, 12),
		g.encode(&perf.Exit{PID: 8, TID: 8, Time: 4}), g.sample(5, 8, 0, 70, 6)))
	check(t, "periods", periods(got.records), "c100 i10 c60 i5 c150 i2 c70 i6")
}

func TestCountersThatMakeNoSense(t *testing.T) {
	g := group{shape: shape{readFormat: readGroup | readID}}
	got := read(t, g.file(g.sample(1, 7, 0, 100, 10, 5), g.sample(2, 7, 0, 90, 9), g.sample(3, 7, 0, 95, 11),
		g.sample(4, 7, 0)))
	check(t, "periods", periods(got.records), "c100 i10 c1000 c5 i2 c1000")
}

func TestMembersHaveTheLeadersStacks(t *testing.T) {
	g := group{shape: shape{readFormat: readGroup | readID}, plainMembers: true}
	got := read(t, g.file(g.sample(1, 7, 0, 100, 10)))
	member := only[*perf.Sample](got.records)[1].Event
	check(t, "event", member, &perf.Event{Name: "instructions", HasBranches: true, BranchFilter: perf.BranchAnyCall})
	check(t, "it is listed", slices.Contains(got.Events, member), true)
}

func TestGroupsAcrossBatches(t *testing.T) {
	g := group{shape: shape{readFormat: readGroup | readID}}
	const samples = 10000
	var records [][]byte
	for i := range uint64(samples) {
		records = append(records, g.sample(i+1, 7, int(i%2), (i/2+1)*100, (i/2+1)*3))
		if i%1000 == 0 {
			records = append(records, g.round())
		}
	}
	got, err := readSmall(bytes.NewReader(g.file(records...)), nil)
	if err != nil {
		t.Fatal(err)
	}
	check(t, "periods", periods(got.records)+" ", strings.Repeat("c100 i3 ", samples))
}

func TestGroupsAsPerfScriptPrintsThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "perf.data")
	err := exec.Command(testenv.Tool(t, "perf"), "record", "-q", "-N", "-g", "-F", "3000", "-o", path,
		"-e", "{cpu-clock,task-clock,page-faults}:S", "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done").Run()
	if err != nil {
		testenv.Missing(t, "a perf that can record a group")
	}
	checkAgainstText(t, readPath(t, path), perfScript(t, path, "--no-inline", "-F", "pid,tid,time,period,event,ip"))
}

func TestNamesOfHybridEvents(t *testing.T) {
	s := shape{pipe: true}
	attr := func(pmu, id uint64) []byte {
		b := slices.Clone(s.attrs()[0])
		copy(b[8:], s.words(pmu<<32))
		return s.record(64, 0, b, s.words(id))
	}
	attrs := slices.Concat(s.file()[:16], attr(4, 11), attr(10, 12))
	named := slices.Concat(attrs, s.record(78, 0, s.words(2, 11), name("cpu_core/cycles/u")),
		s.record(78, 0, s.words(2, 12), name("cpu_atom/cycles/u")))
	for want, data := range map[string][]byte{"cycles cycles": attrs, "cpu_core/cycles/u cpu_atom/cycles/u": named} {
		events := read(t, data).Events
		check(t, "names", events[0].Name+" "+events[1].Name, want)
	}
}
