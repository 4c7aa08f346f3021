package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
)

// A directory may well hold binaries that were not built for the optimizer.
func TestUnfitBinariesOfADirectoryAreSkipped(t *testing.T) {
	const fixtures = "../../sampleprof/propeller/testdata/"
	binaries := t.TempDir()
	for name, path := range map[string]string{"mapped": fixtures + "app", "plain": "../../sampleprof/profgen/testdata/pie/app"} {
		if err := os.WriteFile(filepath.Join(binaries, name), testenv.ReadFile(t, path), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	plainCounts := filepath.Join(t.TempDir(), "plain.counts")
	succeed(t, "--binary=../../sampleprof/profgen/testdata/pie/app", perfData(t, processes(t, "pie/app")),
		"--format=counts", "-o", plainCounts)

	out := filepath.Join(t.TempDir(), "layouts")
	got := succeed(t, "--binary-dir="+binaries, "--unsymbolized-profile="+fixtures+"app.counts",
		"--unsymbolized-profile="+plainCounts, "--format=propeller", "-o", out)
	written, _ := filepath.Glob(filepath.Join(out, "*.propeller", "*_profile.txt"))
	if len(written) != 2 || !strings.Contains(got.err, "skipped") || !strings.Contains(got.err, "-fbasic-block-address-map") {
		t.Errorf("wrote %q and printed %q; want one layout, and the other binary skipped", written, got.err)
	}
}
