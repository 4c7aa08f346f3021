package script

import (
	"slices"
	"testing"

	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
)

// Room behind the text decides whether the shortcut for plain entries is taken.
func TestEntriesThatRunTogetherAreBad(t *testing.T) {
	const entry = "0x4005c8/0x4005dc/P/-/-/0"
	for _, before := range []string{"", entry + "  "} {
		text := []byte(before + entry + entry)
		for _, text := range [][]byte{slices.Clip(text), slices.Grow(text, len(entryWindow{}))} {
			if bad := AppendEntries(new(abi.Entries), text); string(bad) != entry+entry {
				t.Errorf("AppendEntries(%q) with the capacity %d = %q, want the last two entries", text, cap(text), bad)
			}
		}
	}
}
