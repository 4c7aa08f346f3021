package main

import (
	"context"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
)

// wantFlags checks that a message names some flags, and no field of the library's options.
func wantFlags(t *testing.T, message string, flags ...string) {
	t.Helper()
	for _, flag := range flags {
		if !strings.Contains(message, flag) {
			t.Errorf("the message lacks %s:\n%s", flag, message)
		}
	}
	if strings.Contains(message, "Options.") {
		t.Errorf("the message names a field:\n%s", message)
	}
}

func TestErrorsNameFlags(t *testing.T) {
	app := "--binary=" + fixtures + "pie/app"
	data := perfData(t, simulated(t, fixtures+"pie/app", withBranches))
	file := func(flag, content string) string { return flag + "=" + testenv.WriteFile(t, "input", []byte(content)) }
	script := file("--perfscript", string(simulate.Text(simulated(t, fixtures+"pie/app", withStacks))))
	const nested = "main:3:0\n 1: f:3\n  1: g:3\n   1: h:3\n    1: 3\n"
	profile := file("--llvm-sample-profile", nested)
	compressed := succeed(t, app, data, "--compress-all-sections", "--output=-").out
	contexts := file("--up", succeed(t, app, script, "--skip-symbolization", "--output=-").out)
	for _, tt := range []struct {
		name  string
		args  []string
		flags string
	}{
		{"another build", []string{"--binary=" + fixtures + "rebuilt/app", data}, "--allow-mismatch"},
		{
			"another base", []string{app, file("--up", "0\n1\n10->20:1\n")},
			"--offset-base=page --use-offset --use-first-loadable-segment-as-base",
		},
		{"a long line of a recording", []string{app, script, "--max-line-length=9"}, "--max-line-length"},
		{"a long line of counts", []string{app, contexts, "--max-line-length=2"}, "--max-line-length"},
		{"a long line of a profile", []string{app, profile, "--max-line-length=2"}, "--max-line-length"},
		{"a deep stack", []string{app, script, "--max-depth=1"}, "--max-depth"},
		{"a deep context", []string{app, contexts, "--max-depth=1"}, "--max-depth"},
		{"a deep profile", []string{app, profile, "--max-depth=1"}, "--max-depth"},
		{"deep inlining", []string{app, data, "--max-depth=1"}, "--max-depth"},
		{
			"a large profile", []string{app, file("--llvm-sample-profile", compressed), "--max-decompressed-size=1"},
			"--max-decompressed-size",
		},
		{
			"a large recording",
			[]string{app, "--perfdata=../quickstart/testdata/demo.data.gz", "--max-decompressed-size=1"},
			"--max-decompressed-size",
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := invoke(t.Context(), nil, append(tt.args, "--output=-")...)
			if got.status != 1 {
				t.Fatalf("status %d, want 1: %s", got.status, got.err)
			}
			wantFlags(t, got.err, strings.Fields(tt.flags)...)
		})
	}
}

func TestNotesNameFlags(t *testing.T) {
	app := "--binary=" + fixtures + "pie/app"
	flat := perfData(t, simulated(t, fixtures+"pie/app", withBranches))
	deep := perfData(t, simulated(t, fixtures+"pie/app", withStacks))
	for name, args := range map[string][]string{
		"one binary":       {"--output=" + testenv.WriteFile(t, "app.prof", nil)},
		"several binaries": {"--output=" + t.TempDir(), "--binary-dir=" + t.TempDir()},
	} {
		t.Run(name, func(t *testing.T) {
			got := succeed(t, append(args, app, flat, deep, "--report=-")...)
			wantFlags(t, got.err, "--ignore-stack-samples")
			wantFlags(t, got.out, "--ignore-stack-samples")
		})
	}
}

func TestFieldsHaveFlags(t *testing.T) {
	program := func(_ context.Context, cmd *cli.Command, args []string) error {
		_, err := parseFlags(cmd, args)
		for field, want := range map[string]string{
			"CountOptions.MinUsed":              "--min-used",
			"Options.MaxDecompressedSize":       "--max-decompressed-size",
			"ProfileOptions.IgnoreProbes":       "--use-dwarf-correlation",
			"ReadOptions.BranchFilter=any_call": "--branch-filter=any_call",
			"TextOptions.Base":                  "--offset-base",
			"TextOptions.Base=NoBase":           "--use-offset=0",
		} {
			if got := cmd.Flags.Reword(field); got != want {
				t.Errorf("Reword(%q) = %q, want %q", field, got, want)
			}
		}
		return err
	}
	var stderr strings.Builder
	if cli.Run(t.Context(), "profgen", program, []string{"--list", "--perfdata=x"}, cli.Streams{Err: &stderr}) != 0 {
		t.Error(&stderr)
	}
}
