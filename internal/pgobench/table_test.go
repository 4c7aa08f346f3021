package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTables(t *testing.T) {
	for _, tt := range []struct {
		name    string
		results []result
		want    []string
	}{
		{
			// The second program gains too little for shares of its own, but it counts in the means.
			name: "timed",
			results: []result{
				{program: "a", timed: true, instrumented: 1.8, exact: 1.5, ways: []figures{
					{title: "clock", lines: 0.8, calls: 0.6, missed: 0.02, cost: 1.1, speedUp: 1.4, worst: 1.3},
				}},
				{program: "b", timed: true, instrumented: 1.02, exact: 1, ways: []figures{
					{title: "clock", lines: 0.6, calls: 0.2, missed: 0.04, cost: 1.2, speedUp: 0.9, worst: 0.8},
				}},
			},
			want: []string{
				"Means over the programs (a, b):",
				"",
				"| profile | lines | calls | missed | cost | speed-up | worst | gain | of exact |",
				"|---|--:|--:|--:|--:|--:|--:|--:|--:|",
				"| instrumented (`-fprofile-generate`) | – | – | – | – | 1.410× | – | 1.00 | 1.64 |",
				"| exact (valgrind) | – | – | – | – | 1.250× | – | 0.61 | 1.00 |",
				"| clock | 0.700 | 0.400 | 0.030 | 1.15× | 1.150× | 0.800× | 0.37 | 0.60 |",
				"",
				"By program:",
				"",
				"| program | profile | lines | calls | missed | cost | speed-up | worst | gain | of exact |",
				"|---|---|--:|--:|--:|--:|--:|--:|--:|--:|",
				"| a | instrumented (`-fprofile-generate`) | – | – | – | – | 1.800× | – | 1.00 | 1.60 |",
				"| a | exact (valgrind) | – | – | – | – | 1.500× | – | 0.62 | 1.00 |",
				"| a | clock | 0.800 | 0.600 | 0.020 | 1.10× | 1.400× | 1.300× | 0.50 | 0.80 |",
				"| b | instrumented (`-fprofile-generate`) | – | – | – | – | 1.020× | – | – | – |",
				"| b | exact (valgrind) | – | – | – | – | 1.000× | – | – | – |",
				"| b | clock | 0.600 | 0.200 | 0.040 | 1.20× | 0.900× | 0.800× | – | – |",
				"",
			},
		},
		{
			name: "not timed",
			results: []result{{program: "a", ways: []figures{
				{title: "step", lines: 0.9, calls: 0.8, cost: 1.05},
				{title: "clock", lines: 0.5, missed: 0.1, cost: 1},
			}}},
			want: []string{
				"Means over the programs (a):",
				"",
				"| profile | lines | calls | missed | cost |",
				"|---|--:|--:|--:|--:|",
				"| step | 0.900 | 0.800 | 0.000 | 1.05× |",
				"| clock | 0.500 | 0.000 | 0.100 | 1.00× |",
				"",
				"By program:",
				"",
				"| program | profile | lines | calls | missed | cost |",
				"|---|---|--:|--:|--:|--:|",
				"| a | step | 0.900 | 0.800 | 0.000 | 1.05× |",
				"| a | clock | 0.500 | 0.000 | 0.100 | 1.00× |",
				"",
			},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := strings.Split(tables(tt.results), "\n")
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("tables(%+v) (-want +got):\n%s", tt.results, diff)
			}
		})
	}
}
