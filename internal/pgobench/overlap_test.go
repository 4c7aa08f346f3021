package main

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/sampleprof"
)

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestOverlapAndMissed(t *testing.T) {
	type counts = map[string]uint64
	for _, tt := range []struct {
		name            string
		exact, measured counts
		overlap, missed float64
	}{
		{"in proportion", counts{"a": 30, "b": 10}, counts{"a": 3, "b": 1}, 1, 0},
		{"nothing in common", counts{"a": 1}, counts{"b": 1}, 0, 1},
		{"shares swapped", counts{"a": 3, "b": 1}, counts{"a": 1, "b": 3}, 0.5, 0},
		{"a count of zero is missed", counts{"a": 3, "b": 1}, counts{"a": 5, "b": 0}, 0.75, 0.25},
		{"a count on what never ran", counts{"a": 1}, counts{"a": 4, "b": 1}, 0.8, 0},
		{"nothing measured", counts{"a": 1}, nil, 0, 1},
		{"nothing ran", counts{"a": 0}, counts{"a": 1}, 0, 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := overlap(tt.exact, tt.measured)
			if !near(got, tt.overlap) {
				t.Errorf("overlap(%v, %v) = %v, want %v", tt.exact, tt.measured, got, tt.overlap)
			}
			got = missed(tt.exact, tt.measured)
			if !near(got, tt.missed) {
				t.Errorf("missed(%v, %v) = %v, want %v", tt.exact, tt.measured, got, tt.missed)
			}
		})
	}
}

func TestFlatten(t *testing.T) {
	at := func(function string, line, discriminator uint32) place {
		return place{function, sampleprof.Location{Line: line, Discriminator: discriminator}}
	}
	want := &flatProfile{
		lines: map[place]uint64{at("main", 1, 0): 5, at("main", 1, 2): 6, at("f", 3, 0): 30},
		calls: map[call]uint64{{at("f", 3, 0), "g"}: 24, {at("f", 3, 0), "h"}: 6},
	}
	for _, tt := range []struct{ name, profile string }{
		{"an inlined copy", "main:21:1\n 1: 5\n 1.2: 6\n 2: f:10\n  3: 10 g:4 h:6\nf:20:1\n 3: 20 g:20\n"},
		{"calling contexts", "[main]:11:1\n 1: 5\n 1.2: 6\n[main:2 @ f]:10:1\n 3: 10 g:4 h:6\n[f]:20:1\n 3: 20 g:20\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			profile, err := sampleprof.Read(strings.NewReader(tt.profile), nil)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, flatten(profile), cmp.AllowUnexported(flatProfile{})); diff != "" {
				t.Errorf("flatten(%q) (-want +got):\n%s", tt.profile, diff)
			}
		})
	}
}
