package x86

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the random instructions")
	cases = flag.Int("cases", 24, "try about this many random instructions of each row")
)

func rowNames() []string { return slices.Sorted(maps.Keys(table())) }

// casesFor gives more to the rows that programs use most.
func casesFor(name string) int {
	n := *cases
	if testing.Short() {
		n /= 8
	}
	if table()[name].shortcuts != nil || strings.Contains(name, "str") {
		n *= 8
	}
	return n
}

func TestEveryRowHasAnEncoding(t *testing.T) {
	for _, name := range rowNames() {
		if len(opcodes()[name]) == 0 {
			t.Errorf("no bytes decode to %s", name)
		}
	}
	var missing []string
	for name := range opcodes() {
		if table()[name] == nil {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	t.Logf("without a row: %s", missing)
}

func TestNoMnemonicHasTwoRows(t *testing.T) {
	seen := make(map[string]bool)
	for _, r := range allRows() {
		for name := range strings.FieldsSeq(r.name) {
			if seen[name] {
				t.Errorf("%s has two rows", name)
			}
			seen[name] = true
		}
	}
}
