package sat

import (
	"math"
	"testing"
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
	} {
		if tt.got != tt.want {
			t.Errorf("%s: got %d, want %d", tt.name, tt.got, tt.want)
		}
	}
}
