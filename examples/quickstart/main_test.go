package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof"
)

func TestQuickstart(t *testing.T) {
	output := filepath.Join(t.TempDir(), "demo.prof")
	var out, got strings.Builder
	if status := run(t.Context(), []string{"-o", output}, &out, &out); status != 0 {
		t.Fatalf("status %d: %s", status, &out)
	}
	for _, want := range []string{"demo: used ", "geometry::Square::area(unsigned int) const", output} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
	profile, err := sampleprof.ReadFile(output, nil)
	if err == nil {
		err = profile.Write(&got, &sampleprof.WriteOptions{Format: sampleprof.Text})
	}
	want := string(testenv.ReadFile(t, "testdata/llvm-profgen.txt"))
	if diff := cmp.Diff(want, got.String()); err != nil || diff != "" {
		t.Errorf("error %v, profile (-llvm-profgen +ours):\n%s", err, diff)
	}
}

func TestStatusAndMessage(t *testing.T) {
	for _, tt := range []struct {
		name           string
		args           []string
		status         int
		stdout, stderr string
	}{
		{name: "help", args: []string{"--help"}, stdout: "-o path"},
		{name: "an unknown flag", args: []string{"-x"}, status: 2, stderr: "not defined: -x"},
		{name: "an input", args: []string{"perf.data"}, status: 2, stderr: "takes no input"},
		{name: "no such directory", args: []string{"-o", "absent/demo.prof"}, status: 1, stderr: "absent"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var stdout, stderr strings.Builder
			status := run(t.Context(), tt.args, &stdout, &stderr)
			says := strings.Contains(stdout.String(), tt.stdout) && strings.Contains(stderr.String(), tt.stderr)
			if status != tt.status || !says {
				t.Errorf("got %d, %q, %q; want %d, %q, %q", status, &stdout, &stderr, tt.status, tt.stdout, tt.stderr)
			}
		})
	}
}
