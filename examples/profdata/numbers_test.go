package main

import (
	"math"
	"testing"
)

func TestAddCounts(t *testing.T) {
	for _, tt := range []struct{ a, b, want uint64 }{{2, 3, 5}, {math.MaxUint64 - 1, 3, math.MaxUint64}} {
		if got := addCounts(tt.a, tt.b); got != tt.want {
			t.Errorf("addCounts(%d, %d) = %d, want %d", tt.a, tt.b, got, tt.want)
		}
	}
}
