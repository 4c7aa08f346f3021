package main

import "testing"

func TestGrowthPercent(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 650, 10: 200, 20: 50, 28: 25, 4096: 25} {
		if got := growthPercent(liveMiB << 20); got != want {
			t.Errorf("growthPercent(%d MiB) = %d, want %d", liveMiB, got, want)
		}
	}
}
