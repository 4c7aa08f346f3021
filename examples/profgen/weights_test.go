package main

import (
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
)

func TestWeightedRecordings(t *testing.T) {
	app := fixtures + "pie/app"
	records := simulated(t, app, withBranches)
	whole := testenv.WriteFile(t, "with,comma.data", simulate.Data(t, records))
	part := testenv.WriteFile(t, "part.data", simulate.Data(t, records[:len(records)/3]))
	profile := func(inputs ...string) string {
		return succeed(t, append(inputs, "--binary="+app, "--format=text", "--output=-")...).out
	}
	want := profile("--perfdata="+part, "--perfdata="+whole, "--perfdata="+whole, "--perfdata="+whole)
	if got := profile("--perfdata="+part, "--weighted-input=3,"+whole); got != want {
		t.Errorf("a weight of 3 gives\n%s\nand three copies\n%s", got, want)
	}
	if got := profile("--weighted-input=3.0,"+whole, "--perfdata="+part); got != want {
		t.Errorf("in the other order, a weight of 3 gives\n%s\nand three copies\n%s", got, want)
	}
	if half := profile("--weighted-input=0.5," + whole); half == profile("--perfdata="+whole) {
		t.Error("a weight of 0.5 changes nothing")
	}

	for _, value := range []string{whole, "2", "2,", "0," + whole, "-1," + whole, "NaN," + whole, "Inf," + whole} {
		got := invoke(t.Context(), nil, "--binary="+app, "--output=-", "--weighted-input="+value)
		if got.status != 2 || !strings.Contains(got.err, "a weight above 0") {
			t.Errorf("--weighted-input=%s: got %+v", value, got)
		}
	}
}
