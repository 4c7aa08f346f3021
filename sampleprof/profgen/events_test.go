package profgen_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// ofEvents returns a recording in which the events have 100, 90, 80 and so on of the app's samples.
func (a app) ofEvents(like *perf.Event, names ...string) []perf.Record {
	records := a.Maps()
	rest := a.samples
	for i, name := range names {
		event := *like
		event.Name = name
		n := 100 - 10*i
		records = append(records, a.Samples(&event, rest[:n])...)
		rest = rest[n:]
	}
	return records
}

func TestWhichEventsCount(t *testing.T) {
	a := load(t, "pie/app")
	type names = []string
	intel := names{"instructions:u", "cpu_core/cycles/u", "cpu_atom/cycles/u"}
	raw := names{"cpu_core/event=0xc4,umask=0x20/u", "cpu_atom/event=0xc4,umask=0xc0/u"}
	for _, tt := range []struct {
		recorded, wanted, counted names
		note                      string
	}{
		{recorded: intel, counted: intel[1:]},
		{recorded: names{"cpu_core/cycles:ppp/", "cpu_atom/cycles:pp/"}},
		{recorded: names{"cpu_core/branches,period=9973/", "cpu_atom/branch-instructions,period=4999/"}},
		{recorded: names{"armv8_cortex_a76/cpu_cycles/P", "armv8_cortex_a55/cycles/P", "armv9_cortex_x2/cycles/P"}},
		{recorded: names{"cycles:k", "cycles:u"}},
		{recorded: names{"cycles:u", "cycles:ppu"}, counted: names{"cycles:u"}},
		{recorded: names{"sched:sched_switch", "sched:sched_wakeup"}, counted: names{"sched:sched_switch"}},
		{recorded: raw, counted: raw[:1], note: "name both"},
		{recorded: raw, wanted: raw},
		{recorded: intel, wanted: names{"cycles"}, counted: intel[1:]},
		{recorded: intel, wanted: names{"cycles:u"}, counted: intel[1:]},
		{recorded: intel, wanted: names{"cpu_atom/cycles/"}, counted: intel[2:]},
		{recorded: intel, wanted: names{"cpu_atom/cycles/u", "cycles"}, counted: names{intel[2], intel[1]}},
		{recorded: names{"cycles:k", "cycles:pu"}, wanted: names{"cycles:u"}, counted: names{"cycles:pu"}},
		{recorded: names{"page-faults", "cpu-clock/freq=99/u"}, wanted: names{"cpu-clock"}, counted: names{"cpu-clock/freq=99/u"}},
		{recorded: names{"cpu-clock", "task-clock"}, wanted: names{"cpu-clock", "task-clock"}, note: "added up"},
	} {
		if tt.counted == nil {
			tt.counted = tt.recorded
		}
		opts := rawWeights()
		opts.Count.Events = tt.wanted
		_, report := generate(t, a.Bin, asData(t, a.ofEvents(clock, tt.recorded...)), opts)
		var others uint64
		for i, name := range tt.recorded {
			if !slices.Contains(tt.counted, name) {
				others += uint64(100 - 10*i)
			}
		}
		notes := strings.Join(report.Notes, "\n")
		if !slices.Equal(report.Events, tt.counted) || report.DroppedFor(profgen.OtherEvent) != others || !strings.Contains(notes, tt.note) {
			t.Errorf("asked for %q of %q: want %q, and a note with %q:\n%s", tt.wanted, tt.recorded, tt.counted, tt.note, report)
		}
	}
}

func TestKindsOfCoreGiveTheProfileOfOne(t *testing.T) {
	a := load(t, "pie/app")
	for _, like := range []*perf.Event{branches, hybrid, {Name: "cycles:u", HasStacks: true}} {
		want := a.plain(t, like, a.samples[:190])
		got, _ := generate(t, a.Bin, asData(t, a.ofEvents(like, "cpu_core/cycles/u", "cpu_atom/cycles/u")), nil)
		if diff := cmp.Diff(want, text(t, got)); diff != "" {
			t.Errorf("profile (-want +got):\n%s", diff)
		}
	}
}

func TestAKindOfCoreWithoutBranchStacks(t *testing.T) {
	a := load(t, "pie/app")
	big := &perf.Event{Name: "cpu_core/cycles/u", HasBranches: true}
	small := &perf.Event{Name: "cpu_atom/cycles/u"}
	_, report := generate(t, a.Bin, asData(t, slices.Concat(a.Record(big, a.samples[:9]), a.Samples(small, a.samples))), nil)
	if report.Used != 9 || report.DroppedFor(profgen.NoBranches) != numSamples {
		t.Errorf("want only the branch stacks used:\n%s", report)
	}
}

func TestEventsOfSeveralRecordings(t *testing.T) {
	a := load(t, "pie/app")
	for _, tt := range []struct {
		first, second string
		wanted        []string
		want          error
	}{
		{"cycles:u", "cpu_core/cycles/u", nil, nil},
		{"cycles:u", "cpu-clock", []string{"cycles", "cpu-clock"}, nil},
		{"cycles:u", "cpu-clock", []string{"cycles"}, profgen.ErrNoEvent},
		{"cycles/period=10/u", "cycles/period=100/u", []string{"cycles/period=10/"}, profgen.ErrNoEvent},
		{"cycles:u", "cycles:u", []string{"cycles", "cylces"}, profgen.ErrNoEvent},
	} {
		recordings := slices.Concat(asData(t, a.ofEvents(clock, tt.first)), asData(t, a.ofEvents(clock, tt.second)))
		_, report, err := profgen.Generate(t.Context(), a.Bin, recordings, &profgen.Options{Count: profgen.CountOptions{Events: tt.wanted}})
		if !errors.Is(err, tt.want) || err == nil && report.DroppedFor(profgen.OtherEvent) > 0 {
			t.Errorf("asked for %q of %s and %s: got %v, want %v:\n%s", tt.wanted, tt.first, tt.second, err, tt.want, report)
		}
	}
}

// Compressed or piped, a file's names of events come too late, and only its attributes tell.
func TestKindsOfCoreWithoutNames(t *testing.T) {
	a := load(t, "pie/app")
	for _, names := range [][2]string{{"cycles:u", "cycles:u"}, {"r20c4:u", "type10/config=0x20c4/:u"}} {
		big := &perf.Event{Name: names[0], PMU: 4, HasBranches: true}
		small := &perf.Event{Name: names[1], PMU: 10, HasBranches: true}
		source := script(slices.Concat(a.Record(big, a.samples[:9]), a.Samples(small, a.samples[9:])))
		if _, report := generate(t, a.Bin, []profgen.Recording{{Source: &source}}, nil); report.Used != numSamples {
			t.Errorf("want both of %q used:\n%s", names, report)
		}
	}
}
