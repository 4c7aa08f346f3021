package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof/fit"
)

// agedProfile is of app.c, but for a quarter that is of tangle.c.
const agedProfile = "step:75:1\n 1: 75\nping:25:1\n 1: 25\n"

func TestCheckProfile(t *testing.T) {
	app := "--binary=" + fixtures + "pie/app"
	path := testenv.WriteFile(t, "app.prof", []byte(agedProfile))
	profile := "--check-profile=" + path
	const printed = "75.0% of the profile fits, by lines\n   25.0%  ping: gone\n"
	for _, tt := range []struct {
		name     string
		args     []string
		status   int
		out, err string
	}{
		{"no bound", []string{app, profile}, 0, printed, ""},
		{"at the bound", []string{app, profile, "--min-fit=75%"}, 0, printed, ""},
		{"below it", []string{app, profile, "--min-fit=0.8"}, 1, printed, "--min-fit=80%"},
		{"quiet", []string{app, profile, "--min-fit=80%", "--quiet"}, 1, "", "stale"},
		{"standard input", []string{app, "--check-profile=-"}, 0, printed, ""},
		{"two binaries", []string{app, "--binary=" + fixtures + "tangle/lines", profile}, 0, "100.0% of the profile fits, by lines\n", ""},
		{"probes", []string{"--binary=" + fixtures + "probes/app", profile}, 1, "", "pseudo probes"},
		{"stripped", []string{"--binary=" + fixtures + "stripped/app", profile}, 1, "", "no debug information"},
		{"no file", []string{app, profile + ".missing"}, 1, "", "app.prof.missing"},
		{"no binary", []string{profile}, 2, "", "--binary is required"},
		{"no profile", []string{app, "--min-fit=80%"}, 2, "", "--min-fit needs --check-profile"},
		{"two profiles", []string{app, profile, profile}, 2, "", "one profile"},
		{"a bad bound", []string{app, profile, "--min-fit=80"}, 2, "", "share"},
		{"an output", []string{app, profile, "--output=x"}, 2, "", "takes no --output"},
		{"a recording", []string{app, profile, "--perfdata=x"}, 2, "", "takes no --perfdata"},
		{"a report over the profile", []string{app, profile, "--report=" + path}, 2, "", "--report names an input"},
	} {
		got := invoke(t.Context(), []byte(agedProfile), tt.args...)
		if got.status != tt.status || got.out != tt.out || !strings.Contains(got.err, tt.err) {
			t.Errorf("%s: got %+v, want status %d, output %q and a message with %q", tt.name, got, tt.status, tt.out, tt.err)
		}
	}
}

func TestReportOfAFailedCheck(t *testing.T) {
	args := []string{"--binary=" + fixtures + "pie/app", "--check-profile=-", "--min-fit=80%"}
	path := filepath.Join(t.TempDir(), "fit.json")
	invoke(t.Context(), []byte(agedProfile), append(args, "--report="+path)...)
	got := invoke(t.Context(), []byte(agedProfile), append(args, "--report=-")...)
	if saved := string(testenv.ReadFile(t, path)); got.status != 1 || got.out != saved {
		t.Errorf("got %+v, and the file has %s", got, saved)
	}
	var report fit.Report
	if err := json.Unmarshal([]byte(got.out), &report); err != nil {
		t.Fatal(err)
	}
	if report.Share != 0.75 || len(report.Stale) != 1 || report.Stale[0].Reason != fit.Gone {
		t.Errorf("got %+v", report)
	}
}
