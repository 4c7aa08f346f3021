package ctxtree

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/sampleprof"
)

func TestSamplesKeepInlineesAndVTables(t *testing.T) {
	f := sampleprof.NewFunction("f")
	f.Total = 12
	f.AddSamples(sampleprof.Location{Line: 2}, 5)
	f.AddCall(sampleprof.Location{Line: 2}, "callee", 4)
	f.AddVTable(sampleprof.Location{Line: 2}, "vtable", 3)
	inlinee := f.AddInlinee(sampleprof.Location{Line: 1}, "inlinee")
	inlinee.Total = 7
	inlinee.AddSamples(sampleprof.Location{Line: 1}, 7)

	var names Names
	node := new(Node).Child(sampleprof.Location{}, names.Of("f"))
	for range 2 {
		if err := AddSamples(node, f, &names); err != nil {
			t.Fatal(err)
		}
	}
	if got := node.Value.EntryEstimate(); got != 14 {
		t.Errorf("EntryEstimate = %d, want the inlinee's 14, since it comes before the first line", got)
	}

	var got, want sampleprof.Profile
	if err := node.Value.CopyTo(got.AddFunction("f")); err != nil {
		t.Fatal(err)
	}
	if err := want.AddFunction("f").Merge(f, 2); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(textOf(t, &want), textOf(t, &got)); diff != "" {
		t.Errorf("the samples, added twice (-want +got):\n%s", diff)
	}
}

func textOf(t *testing.T, profile *sampleprof.Profile) string {
	t.Helper()
	var text strings.Builder
	if err := profile.Write(&text, &sampleprof.WriteOptions{Format: sampleprof.Text}); err != nil {
		t.Fatal(err)
	}
	return text.String()
}
