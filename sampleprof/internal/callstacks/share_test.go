package callstacks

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
		{"by nearby weight", []call{{1, nil, 1}, {2, nil, 0}, {3, nil, 3}}, 8, map[uint64]uint64{1: 2, 3: 6}},
		{"evenly, with a remainder", []call{{1, nil, 0}, {2, nil, 0}, {3, nil, 0}}, 10, map[uint64]uint64{1: 3, 2: 3, 3: 4}},
		{"too little for all", []call{{1, nil, 5}, {2, nil, 5}}, 1, map[uint64]uint64{2: 1}},
		{"the sum of nearby weights overflows", []call{{1, nil, most}, {2, nil, most}}, most, map[uint64]uint64{1: most}},
	} {
		if got := maps.Collect(share(tt.calls, tt.weight)); !maps.Equal(got, tt.want) {
			t.Errorf("%s: share(%v, %d) = %v, want %v", tt.name, tt.calls, tt.weight, got, tt.want)
		}
	}
}
