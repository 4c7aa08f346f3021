package profgen_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func TestEntriesThatNeverRanAreReported(t *testing.T) {
	a := load(t, "pie/app")
	records := a.record(branches)
	var want profgen.Entries
	for i, record := range records[1:] {
		s := record.(*perf.Sample)
		s.WrongPathEntries = 2
		want.WrongPath += 2
		if newest := a.samples[i].Branches[0]; newest.To == a.addr(t, "step") {
			s.Branches = slices.Insert(s.Branches, 0, s.Branches[0])
			want.Repeated++
		}
	}
	source := script(records)
	got, report := generate(t, a.Bin, []profgen.Recording{{Source: &source}}, nil)
	if diff := cmp.Diff(a.plain(t, branches, a.samples), text(t, got)); diff != "" {
		t.Errorf("profile (-want +got):\n%s", diff)
	}
	if report.Entries != want || want.Repeated == 0 || !strings.Contains(report.String(), "doubled") {
		t.Errorf("want %+v:\n%s", want, report)
	}

	var stored profgen.Report
	data, _ := json.Marshal(report)
	if err := json.Unmarshal(data, &stored); err != nil || stored.Entries != want {
		t.Errorf("got %+v and %v from %s", stored.Entries, err, data)
	}
}

func TestNotesOnWhatTextHasLost(t *testing.T) {
	a := load(t, "pie/app")
	for doubt, want := range map[perf.IPDoubts]string{perf.DoubtSkid: "a few instructions late", perf.DoubtKernel: "-F +misc"} {
		event := *stacks
		event.IPDoubts = doubt
		source := script(a.record(&event))
		if _, report := generate(t, a.Bin, []profgen.Recording{{Source: &source}}, nil); !strings.Contains(report.String(), want) {
			t.Errorf("want a note with %q:\n%s", want, report)
		}
	}
}
