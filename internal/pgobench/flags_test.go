package main

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWaysShareARecorder(t *testing.T) {
	s, err := parseFlags([]string{"-ways", "raw-weights,clock-g,stepprof"}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	var ways, recorders []string
	for _, w := range s.ways {
		ways = append(ways, w.name)
	}
	for _, r := range recordersOf(s.ways) {
		recorders = append(recorders, r.name)
	}
	if diff := cmp.Diff([]string{"stepprof", "clock-g", "raw-weights"}, ways); diff != "" {
		t.Errorf("ways (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]string{"stepprof", "clock-g"}, recorders); diff != "" {
		t.Errorf("recorders (-want +got):\n%s", diff)
	}
}

func TestProgramsFollowTheOptimizers(t *testing.T) {
	for _, tt := range []struct{ args, want string }{
		{"", "app font js query"},
		{"-optimizers=go,rustc", "sheet index"},
		{"-optimizers=all", "app font js query sheet index"},
		{"-optimizers=gcc testdata/sheet.rs", ""},
	} {
		s, err := parseFlags(strings.Fields(tt.args), io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		programs, err := findPrograms(s.sources, "testdata", s.wants)
		var names []string
		for _, p := range programs {
			names = append(names, p.name)
		}
		if got := strings.Join(names, " "); got != tt.want || (err != nil) != (tt.want == "") {
			t.Errorf("with %q, findPrograms = %q, %v; want %q", tt.args, got, err, tt.want)
		}
	}
}

func TestBadFlags(t *testing.T) {
	for _, tt := range []struct{ arg, want string }{
		{"-ways=clock,sundial", `no way to record is called "sundial"`},
		{"-ways=", `no way to record is called ""`},
		{"-recordings=0", "-recordings must be at least 1"},
		{"-optimizers=gcc,icc", `no optimizer is called "icc"`},
		{"-optimizers=all -probes", "no -probes"},
		{"-optimizers=all -recordings=5", "one recording"},
		{"-runs=-1", "-runs must not be negative"},
		{"-training=0s", "-training must be positive"},
	} {
		t.Run(tt.arg, func(t *testing.T) {
			var stderr strings.Builder
			_, err := parseFlags(strings.Fields(tt.arg), &stderr)
			if err == nil || !strings.Contains(stderr.String(), tt.want) {
				t.Errorf("parseFlags(%q) = %v and printed %q, want an error and %q", tt.arg, err, stderr.String(), tt.want)
			}
		})
	}
}
