package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof"
)

func TestQuickstart(t *testing.T) {
	output := filepath.Join(t.TempDir(), "demo.prof")
	var out, got strings.Builder
	if err := run(t.Context(), []string{"-o", output}, cli.Streams{Out: &out}); err != nil {
		t.Fatal(err)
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
	if diff := cmp.Diff(string(testenv.ReadFile(t, "testdata/llvm-profgen.txt")), got.String()); err != nil || diff != "" {
		t.Errorf("error %v, profile (-llvm-profgen +ours):\n%s", err, diff)
	}
}
