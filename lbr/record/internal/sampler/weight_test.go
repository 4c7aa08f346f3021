//go:build linux && (amd64 || arm64)

package sampler

import (
	"testing"
	"time"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
	"github.com/pgokit/pgokit/lbr/record/internal/samples"
)

func TestBurstThatEndedEarlyWeighsAsAWholeOne(t *testing.T) {
	const length, branches = 1000, 40
	tests := []struct {
		name       string
		reason     interp.Reason
		isShadow   bool
		used       int
		wantKept   int
		wantWeight float64
	}{
		{"by the clock", interp.TooSlow, false, 500, branches, 2},
		{"at a place", interp.UnknownBranch, false, 500, branches / headShare, 2 * headShare},
		{"at a place in a shadow", interp.UnknownBranch, true, 250, branches, 4},
		{"almost at once", interp.TooSlow, false, 1, branches, maxStretch},
	}
	for _, tt := range tests {
		b := burst{weight: 1, length: length, left: length - tt.used, isShadow: tt.isShadow}
		b.ending.Reason = tt.reason
		b.traces = []samples.Trace{{Branches: make([]interp.Branch, branches)}}
		b.makeUpForEarlyEnd()
		if kept := len(b.traces[0].Branches); kept != tt.wantKept || b.weight != tt.wantWeight {
			t.Errorf("%s: %d branches weigh %v, want that %d weigh %v", tt.name, kept, b.weight, tt.wantKept, tt.wantWeight)
		}
	}
}

func TestThreadThatWaitsAtTimesIsMeasuredAtEveryStop(t *testing.T) {
	var th thread
	stopAfter := func(running, waiting time.Duration) {
		th.remember(procfs.Times{Running: running, Waiting: waiting})
		th.share = 1
		th.measured = time.Now().Add(time.Hour) // The clock gives no reason to measure.
	}
	stopAfter(time.Millisecond, 4*time.Millisecond)
	stopAfter(time.Millisecond, 0)
	if !th.needsMeasuring() {
		t.Error("one turn without a wait has ended the measuring")
	}
	for range 200 {
		stopAfter(time.Millisecond, 0)
	}
	if th.needsMeasuring() {
		t.Error("a thread that has long had a processor to itself is still measured at every stop")
	}
}
