package lbr_test

import (
	"errors"
	"maps"
	"math"
	"testing"
	"time"

	"github.com/pgokit/pgokit/lbr"
)

func withOrigin(o lbr.Origin) *lbr.Counts {
	c := storedAddresses()
	c.SetOrigin(o)
	return c
}

func TestMergeRefusesWhatDoesNotAddUp(t *testing.T) {
	for want, other := range map[error]lbr.Origin{
		lbr.ErrOtherBuild:   {Build: "ffff", Unit: lbr.UnitNanoseconds},
		lbr.ErrKindMismatch: {Build: "0123abcd", Unit: lbr.UnitCycles},
	} {
		c := storedAddresses()
		if err := c.Merge(withOrigin(other)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
		if everything(c) != everything(storedAddresses()) {
			t.Errorf("%v changed the counts", want)
		}
	}
}

func TestOriginsMergeInAnyOrder(t *testing.T) {
	empty := new(lbr.Counts)
	empty.SetOrigin(lbr.Origin{Build: "0123abcd", Unit: lbr.UnitNanoseconds})
	parts := []*lbr.Counts{
		empty, withOrigin(lbr.Origin{}), storedAddresses(),
		withOrigin(lbr.Origin{Binary: "copy", Events: []string{"task-clock"}, Unit: lbr.UnitNanoseconds}),
	}
	want := lbr.Origin{Build: "0123abcd", Binary: "app", Events: []string{"cpu-clock", "task-clock"}, Unit: lbr.UnitNanoseconds}
	for first := range parts {
		var sum lbr.Counts
		for i := range parts {
			if err := sum.Merge(parts[(first+i)%len(parts)]); err != nil {
				t.Fatal(err)
			}
		}
		if everything(withOrigin(sum.Origin())) != everything(withOrigin(want)) {
			t.Errorf("from part %d on: got %+v, want %+v", first, sum.Origin(), want)
		}
	}
}

func TestScaleKeepsTheSumOfSmallCounts(t *testing.T) {
	var c lbr.Counts
	for i := range uint64(1000) {
		c.AddRange([]uint64{0x100 + i}, lbr.Range{Start: 0x10, End: 0x20}, 1)
	}
	c.AddBranch(nil, lbr.Branch{From: 0x20, To: 0x10}, 400)
	c.SetSampling(lbr.Sampling{Samples: 7, CPUTime: time.Second})
	if err := c.Scale(0.25); err != nil {
		t.Fatal(err)
	}
	ranges := maps.Collect(c.Total().Ranges())[lbr.Range{Start: 0x10, End: 0x20}]
	branches := maps.Collect(c.Total().Branches())[lbr.Branch{From: 0x20, To: 0x10}]
	if ranges != 250 || branches != 100 || c.Len() != 251 || c.Sampling() != (lbr.Sampling{Samples: 7, CPUTime: time.Second / 4}) {
		t.Errorf("got %d ranges and %d branches in %d contexts, from %+v", ranges, branches, c.Len(), c.Sampling())
	}
}

func TestScaleEqualsRepeatedMerging(t *testing.T) {
	for _, counts := range []func() *lbr.Counts{storedAddresses, storedBranches} {
		got, want := counts(), counts()
		if err := errors.Join(got.Scale(2), want.Merge(counts())); err != nil {
			t.Fatal(err)
		}
		want.SetSampling(lbr.Sampling{Samples: counts().Sampling().Samples, CPUTime: want.Sampling().CPUTime})
		if everything(got) != everything(want) {
			t.Errorf("got\n%swant\n%s", everything(got), everything(want))
		}
	}
	for _, factor := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		if storedBranches().Scale(factor) == nil {
			t.Errorf("scaled by %v", factor)
		}
	}
}
