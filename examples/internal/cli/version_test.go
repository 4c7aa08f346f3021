package cli

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
)

func TestVersionFlag(t *testing.T) {
	for _, tt := range []struct {
		args        string
		runsProgram bool
		status      int
		out, says   string
	}{
		{"--version", false, 0, "tool version ", ""},
		{"file -version", false, 0, "tool version ", ""},
		{"--version app", true, 0, "tool version ", ""},
		{"--help", false, 0, "  -version\n", ""},
		{"-- app --version", true, 1, "", "ran app --version"},
		{"app --version", true, 2, "", "put -- before app"},
	} {
		program := func(_ context.Context, cmd *Command, args []string) error {
			cmd.RunsProgram = tt.runsProgram
			others, err := cmd.Parse("", args)
			if err != nil {
				return err
			}
			return errors.New("ran " + strings.Join(others, " "))
		}
		var out, stderr strings.Builder
		status := Run(t.Context(), "tool", program, strings.Fields(tt.args), Streams{Out: &out, Err: &stderr})
		has := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
		if status != tt.status || !has(out.String(), tt.out) || !has(stderr.String(), tt.says) {
			t.Errorf("tool %s = %d, %q, %q; want %d, %q, %q", tt.args, status, &out, &stderr, tt.status, tt.out, tt.says)
		}
	}
}

func TestDescribeBuild(t *testing.T) {
	got := describeBuild(&debug.BuildInfo{GoVersion: "go1.26.0", Main: debug.Module{Version: "v1.2.3"}})
	if want := "version v1.2.3 go1.26.0 " + runtime.GOOS + "/" + runtime.GOARCH; got != want {
		t.Errorf("describeBuild = %q, want %q", got, want)
	}
}
