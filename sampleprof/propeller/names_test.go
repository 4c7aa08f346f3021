package propeller_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
)

func TestNamesakesAreToldApartByUnit(t *testing.T) {
	counts, bin := fixture(t, "app")
	r := layOut(t, counts, bin)
	blocks := r.blocks()
	// One unit was compiled as "./app.c", and the compiler drops that prefix.
	for name, want := range map[string]bool{
		"app.c:helper": true, "other.c:helper": true, "helper": false,
		"app.c:lonely": true, "other.c:lonely": false, "lonely": false,
	} {
		if _, got := blocks[name]; got != want {
			t.Errorf("the profile has %s: %t, want %t", name, got, want)
		}
	}
	if blocks["app.c:helper"] == blocks["other.c:helper"] || r.notes != "" {
		t.Errorf("got the notes %q and\n%s\nwant none, and two layouts of helper", r.notes, r.clusters)
	}
	if got := strings.Count(r.order, "helper\n"); got != 1 {
		t.Errorf("the order has helper %d times, and the linker warns of more than 1", got)
	}
}

func TestNamesakesThatCannotBeToldApart(t *testing.T) {
	for _, tt := range []struct {
		name, fixture string
		dropsDWARF    bool
		advice        string
	}{
		{"no debug information", "app", true, "-funique-internal-linkage-names, or with -g"},
		{"units of one name", "app-one-name", false, "; give the compiler a different path"},
		{"a compiler that knows no units", "app-16", false, "-funique-internal-linkage-names\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			counts, bin := fixture(t, tt.fixture)
			if tt.dropsDWARF {
				bin = fromBytes(t, bytes.ReplaceAll(testenv.ReadFile(t, bin.Name()), []byte(".debug_"), []byte(".other_")))
			}
			r := layOut(t, counts, bin)
			for _, name := range []string{"helper", "lonely"} {
				if strings.Contains(r.clusters, name) || strings.Contains(r.order, name+".cold") || !strings.Contains(r.notes, name) {
					t.Errorf("%s is not left out with a note:\n%s%s%s", name, r.notes, r.clusters, r.order)
				}
			}
			if !strings.Contains(r.notes, tt.advice) || !strings.Contains(r.clusters, "misjudged") {
				t.Errorf("want %q in the notes, and the other functions in the profile:\n%s%s", tt.advice, r.notes, r.clusters)
			}
		})
	}
}

func TestAliasesAndFoldedFunctions(t *testing.T) {
	counts, bin := fixture(t, "app-folded")
	r := layOut(t, counts, bin)
	for name, isOwner := range map[string]bool{"original": true, "alias": false, "twin_a": true, "twin_b": false} {
		hasBlocks, hasColdPart := r.blocks()[name] != "", strings.Contains(r.order, name+".cold")
		if hasBlocks != isOwner || hasColdPart != isOwner || !strings.Contains(r.order, name+"\n") {
			t.Errorf("want %s in the order; with blocks and a cold part: %t\n%s%s", name, isOwner, r.clusters, r.order)
		}
	}
	if !strings.Contains(r.notes, `of "twin_b":`) || !strings.Contains(r.notes, "--icf") {
		t.Errorf("the notes are %q, want one on twin_b alone, which names --icf", r.notes)
	}
}

// The functions of a rebuilt binary are in two parts, and their blocks have moved.
func TestSecondRoundAgreesWithFirst(t *testing.T) {
	counts, bin := fixture(t, "app")
	first := layOut(t, counts, bin).blocks()
	counts, bin = fixture(t, "app-again")
	second := layOut(t, counts, bin).blocks()
	if diff := cmp.Diff(first, second); diff != "" {
		t.Errorf("the blocks (-first +second):\n%s", diff)
	}
}

func TestSyntaxFitsTheCompiler(t *testing.T) {
	for version, want := range map[byte]string{1: "!f\n!!0 2\n", 2: "!f\n!!0 2\n", 3: "v1\nf f\nc 0 2\n"} {
		y := newToy(toyFunc{"f", []string{"jcc 2", "ret", "ret"}})
		y.version = version
		counts := new(lbr.Counts)
		y.run(counts, 100, "f", 0, 2)
		if got := layOut(t, counts, y.open(t)).clusters; got != want {
			t.Errorf("for version %d of the map the file is %q, want %q", version, got, want)
		}
	}
}

func TestNamesThatAFileCannotHold(t *testing.T) {
	for _, name := range []string{"-[Shape area]", "two\nlines", "#comment"} {
		y := newToy(toyFunc{"f", []string{"ret"}}, toyFunc{name, []string{"ret"}})
		counts := new(lbr.Counts)
		y.run(counts, 1, "f", 0)
		y.run(counts, 1, name, 0)
		r := layOut(t, counts, y.open(t))
		if r.clusters != "v1\nf f\nc 0\n" || r.order != "f\n" || !strings.Contains(r.notes, "cannot spell") {
			t.Errorf("with %q, got %q, %q and the notes %q", name, r.clusters, r.order, r.notes)
		}
	}
}
