package sat

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestSaturation(t *testing.T) {
	const top = math.MaxUint64
	for _, tt := range []struct {
		name      string
		got, want uint64
	}{
		{"small sum", Add(2, 3), 5},
		{"sum overflows", Add(top-1, 2), top},
		{"small product", Mul(2, 3), 6},
		{"product overflows", Mul(1<<32, 1<<32), top},
		{"small difference", Sub(3, 2), 1},
		{"difference underflows", Sub(2, 3), 0},
		{"a share whose product overflows", Scale(top, 2, 4), top / 2},
		{"small series", Sum(slices.All([]uint64{2, 3, 4})), 9},
		{"series overflows", Sum(slices.All([]uint64{top, 1})), top},
		{"short duration", uint64(Duration(3, time.Microsecond)), 3000},
		{"duration overflows", uint64(Duration(1<<62, time.Second)), math.MaxInt64},
	} {
		if tt.got != tt.want {
			t.Errorf("%s: got %d, want %d", tt.name, tt.got, tt.want)
		}
	}
}
