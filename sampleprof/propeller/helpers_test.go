package propeller_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/propeller"
)

// fixture opens a binary of testdata, with the exact counts of its run.
func fixture(t testing.TB, name string) (*lbr.Counts, *elfload.File) {
	t.Helper()
	path := filepath.Join("testdata", name)
	counts, err := lbr.ReadFile(path+".counts", nil)
	if err != nil {
		t.Fatal(err)
	}
	return counts, simulate.Open(t, path)
}

// A result is a profile, its two files, and the notes on it with one on each line.
type result struct {
	*propeller.Profile
	clusters, order, notes string
}

func layOut(t testing.TB, counts *lbr.Counts, bin *elfload.File) result {
	t.Helper()
	var clusters, order, notes strings.Builder
	note := func(text string) { notes.WriteString(text + "\n") }
	prof, err := propeller.Layout(t.Context(), counts, bin, &propeller.Options{Note: note})
	if err != nil {
		t.Fatal(err)
	}
	if err := prof.WriteClusters(&clusters); err != nil {
		t.Fatal(err)
	}
	if err := prof.WriteOrder(&order); err != nil {
		t.Fatal(err)
	}
	return result{prof, clusters.String(), order.String(), notes.String()}
}

// blocks returns the ids in each cluster of a file in the syntax v1, by "NAME" or "UNIT:NAME".
func (r result) blocks() map[string]string {
	blocks := map[string]string{}
	var unit, names string
	for line := range strings.Lines(r.clusters) {
		switch kind, rest, _ := strings.Cut(strings.TrimSpace(line), " "); kind {
		case "m":
			unit = rest + ":"
		case "f":
			names = rest
		case "c":
			for name := range strings.FieldsSeq(names) {
				blocks[unit+name] = rest
			}
			unit = ""
		}
	}
	return blocks
}
