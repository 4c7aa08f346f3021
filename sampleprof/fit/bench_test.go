package fit_test

import (
	"bytes"
	"flag"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof/fit"
)

var (
	benchBinary  = flag.String("binary", fixtures+"pie/app", "the `file` that BenchmarkCheck checks against")
	benchProfile = flag.String("profile", "", "the `file` that BenchmarkCheck checks")
)

// BenchmarkCheck opens the binary anew each time, as a build does.
func BenchmarkCheck(b *testing.B) {
	profile := []byte("step:9:1\n 1: 9\nold:9:1\n 1: 9\n")
	if *benchProfile != "" {
		profile = testenv.ReadFile(b, *benchProfile)
	}
	for b.Loop() {
		bin := must(elfload.Open(*benchBinary, nil))(b)
		must(fit.CheckReader(b.Context(), bytes.NewReader(profile), []*elfload.File{bin}, nil))(b)
		if err := bin.Close(); err != nil {
			b.Fatal(err)
		}
	}
}
