package cutoff

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCutoffs(t *testing.T) {
	for _, tt := range []struct {
		name   string
		counts Histogram
		want   []Cutoff
	}{
		{"no counts", nil, []Cutoff{{Hot, 0, 0}}},
		{"equal counts go together", Histogram{60: 1, 20: 1, 10: 2}, []Cutoff{{500_000, 60, 1}, {900_000, 10, 4}}},
		{"a share that is met exactly", Histogram{60: 1, 40: 1}, []Cutoff{{600_000, 60, 1}, {610_000, 40, 2}}},
		{"a share is rounded down", Histogram{6: 1, 4: 1}, []Cutoff{{99_999, 0, 0}, {699_999, 6, 1}}},
		{"the whole needs no zeros", Histogram{5: 2, 0: 7}, []Cutoff{{Scale, 5, 2}, {math.MaxUint32, 5, 2}}},
		{"the total saturates", Histogram{1 << 63: 3, 1: 1}, []Cutoff{{10_000, 1 << 63, 3}, {Scale, 1 << 63, 3}}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var shares []uint32
			for _, c := range tt.want {
				shares = append(shares, c.Share)
			}
			if diff := cmp.Diff(tt.want, tt.counts.Cutoffs(shares)); diff != "" {
				t.Errorf("%v.Cutoffs(%v) (-want +got):\n%s", tt.counts, shares, diff)
			}
		})
	}
}
