package profgen_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/lbr/perf"
)

// Skylake may store the newest entry of a branch stack twice.
func TestADoubledEntryChangesNoProfile(t *testing.T) {
	for _, build := range []string{"pie/app", "arm64/app"} {
		a := load(t, build)
		doubled := a
		doubled.samples = slices.Clone(a.samples)
		copies := 0
		for i, s := range a.samples {
			newest := s.Branches[0]
			if !a.Bin.FallsThrough(newest.To, newest.From) && !a.Bin.MayLackEntries(newest.From, newest.To) {
				doubled.samples[i].Branches = slices.Concat(s.Branches[:1], s.Branches)
				copies++
			}
		}
		if copies < len(a.samples)/2 {
			t.Fatalf("%s: only %d of %d entries cannot follow themselves", build, copies, len(a.samples))
		}
		for _, event := range []*perf.Event{branches, hybrid} {
			want, _ := generate(t, a.Bin, asData(t, a.record(event)), allContexts())
			records := doubled.record(event)
			for format, data := range map[string][]byte{"data": simulate.Data(t, records), "text": simulate.Text(records)} {
				got, _ := generate(t, a.Bin, recording(data), allContexts())
				if diff := cmp.Diff(text(t, want), text(t, got)); diff != "" {
					t.Errorf("%s as %s, stacks=%t (-want +got):\n%s", build, format, event.HasStacks, diff)
				}
			}
		}
	}
}
