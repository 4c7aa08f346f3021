package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestGainTables(t *testing.T) {
	gains := []gain{
		{optimizer: "GCC", program: "a", profile: "clock", instructions: 0.9, jumps: 0.5, speedUp: 1.3},
		{optimizer: "GCC", program: "b", profile: "clock", instructions: 1.02, jumps: 0.7, speedUp: 0.9},
		{optimizer: "Go", program: "c", profile: "clock", instructions: 0.95, jumps: 1, speedUp: 1.05},
	}
	const want = `Means over the programs:

| optimizer | profile | instructions | jumps | speed-up |
|---|---|--:|--:|--:|
| GCC | clock | -4.0% | -40.0% | 1.100× |
| Go | clock | -5.0% | +0.0% | 1.050× |

By program:

| optimizer | program | profile | instructions | jumps | speed-up |
|---|---|---|--:|--:|--:|
| GCC | a | clock | -10.0% | -50.0% | 1.300× |
| GCC | b | clock | +2.0% | -30.0% | 0.900× |
| Go | c | clock | -5.0% | +0.0% | 1.050× |
`
	if diff := cmp.Diff(want, gainTables(gains)); diff != "" {
		t.Errorf("gainTables (-want +got):\n%s", diff)
	}
}
