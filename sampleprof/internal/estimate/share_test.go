package estimate

import (
	"maps"
	"math"
	"testing"
)

func TestShare(t *testing.T) {
	const most = math.MaxUint64
	for _, tt := range []struct {
		name   string
		calls  []call
		weight uint64
		want   map[uint64]uint64
	}{
		{"no calls", nil, 10, nil},
		{"by nearby weight", []call{{1, 1}, {2, 0}, {3, 3}}, 8, map[uint64]uint64{1: 2, 3: 6}},
		{"evenly, with a remainder", []call{{1, 0}, {2, 0}, {3, 0}}, 10, map[uint64]uint64{1: 3, 2: 3, 3: 4}},
		{"too little for all", []call{{1, 5}, {2, 5}}, 1, map[uint64]uint64{2: 1}},
		{"the sum of nearby weights overflows", []call{{1, most}, {2, most}}, most, map[uint64]uint64{1: most}},
	} {
		if got := maps.Collect(share(tt.calls, tt.weight)); !maps.Equal(got, tt.want) {
			t.Errorf("%s: share(%v, %d) = %v, want %v", tt.name, tt.calls, tt.weight, got, tt.want)
		}
	}
}
