package groundtruth_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pgokit/pgokit/lbr"
)

// testExternalCode spells out what external.c must give. It takes the whole run
// as one sample, so that all of its contexts come from unwinding.
func testExternalCode(t *testing.T, r run) {
	comparator, _ := r.bin.Symbol("by_weight")
	if call, ok := r.bin.CallBefore(comparator.Addr); !ok || r.FuncName(call) != "give_up" {
		t.Fatal("by_weight does not directly follow give_up's call of abort")
	}
	hops := r.Replay(false)
	counter := lbr.NewCounter(r.bin, &lbr.Options{Contexts: true, ExactStacks: true, Bridges: true})
	counter.Add(lbr.Sample{Branches: branchesOf(hops), Stack: hops[len(hops)-1].Stack})
	var counted []string
	for _, e := range eventsOf(counter.Snapshot()) {
		counted = append(counted, r.named(e))
	}

	// The numbers of comparisons are those of glibc's merge sort.
	for _, tt := range []struct {
		name, suffix string
		want         map[string]int // by context
	}{
		{
			"main is entered from libc, and three tail calls return to it", "branch external main",
			map[string]int{"[]": 4},
		},
		{"printf comes back", "branch external report", map[string]int{"[]": 1}},
		{"no range spans printf", "range report report", map[string]int{"[main]": 2}},
		{"a bridge spans printf", "bridge report report", map[string]int{"[main]": 1}},
		{"a bridge spans a tail call out", "bridge farewell main", map[string]int{"[main]": 1}},
		{"qsort calls twice", "branch external by_weight", map[string]int{"[]": 2}},
		{"no frame from the call before a comparator", "branch by_weight weigh", map[string]int{"[]": 4}},
		{"no edge spans qsort", "branch sort by_weight", nil},
		{"a bridge spans qsort", "bridge sort by_weight", map[string]int{"[main]": 1}},
		{"no bridge from a return to an entry", "bridge by_weight by_weight", nil},
		{"no bridge from a return to the caller", "bridge by_weight sort", nil},
		{"a comparator that makes a tail call", "range by_name by_name", map[string]int{"[]": 4}},
		{"contexts are cut at libc", "branch weigh spin", map[string]int{"[by_weight]": 4, "[by_sorting]": 6}},
		{"and count again outside it", "range sort sort", map[string]int{"[main]": 6, "[by_sorting]": 6}},
	} {
		var got map[string]int
		for _, name := range counted {
			if !strings.HasSuffix(name, " "+tt.suffix) {
				continue
			}
			if got == nil {
				got = make(map[string]int)
			}
			got[strings.TrimSuffix(name, " "+tt.suffix)]++
		}
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("%s: %s (-want +got):\n%s", tt.name, tt.suffix, diff)
		}
	}
}
