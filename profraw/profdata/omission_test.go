package profdata_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/profdata"
)

func TestOnlyTheOverwrittenFunctionIsLeftOut(t *testing.T) {
	file, err := profraw.ReadFile(path("temporal.profraw"), nil)
	if err != nil {
		t.Fatal(err)
	}
	want, err := profdata.FromRaw(file)
	if err != nil {
		t.Fatal(err)
	}
	want.Functions = slices.DeleteFunc(want.Functions, func(fn profdata.Function) bool { return fn.Name == "main" })
	want.Traces[0].Functions = want.Traces[0].Functions[1:] // main ran first
	for _, fn := range file.Profiles[0].Functions {
		if fn.Name == "main" {
			fn.Counters[1] = profraw.MaxCounter + 1
		}
	}
	var spoiled bytes.Buffer
	if err := file.Write(&spoiled, nil); err != nil {
		t.Fatal(err)
	}
	inputs := []profdata.Input{{Path: testenv.WriteFile(t, "spoiled.profraw", spoiled.Bytes())}}

	if _, _, err := profdata.Merge(t.Context(), inputs, nil); !errors.Is(err, profdata.ErrMalformed) {
		t.Errorf("Merge by default = %v, want ErrMalformed", err)
	}
	opts := &profdata.MergeOptions{Read: &profdata.ReadOptions{SkipOverwritten: true}}
	got, report, err := profdata.Merge(t.Context(), inputs, opts)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, sameCounts); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if len(report.Omissions) != 1 {
		t.Fatalf("the omissions are %v, want one", report.Omissions)
	}
	omission := report.Omissions[0]
	says := inputs[0].Path + `: counter 1 of "main"`
	if omission.Kind != profdata.OverwrittenFunction || omission.Function != "main" || !strings.HasPrefix(omission.String(), says) {
		t.Errorf("the omission is %#v", omission)
	}
}
