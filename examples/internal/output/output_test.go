package output

import (
	"context"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/sampleprof"
)

// choose runs a command that only chooses a format. It returns the format's
// name, and all that was printed.
func choose(t *testing.T, args string) (name, printed string) {
	t.Helper()
	program := func(_ context.Context, cmd *cli.Command, args []string) error {
		selection := DeclareFlags(cmd.Flags)
		path := cmd.Flags.String("o", "out", "")
		fromProfile := cmd.Flags.Bool("profile", false, "")
		if _, err := cmd.Parse("", args); err != nil {
			return err
		}
		if err := selection.Check(*path, !*fromProfile, "--profile"); err != nil {
			return err
		}
		name = selection.Format().Name
		return nil
	}
	var out strings.Builder
	cli.Run(t.Context(), "tool", program, strings.Fields(args), cli.Streams{Out: &out, Err: &out})
	return name, out.String()
}

func TestFlagsFollowTheTable(t *testing.T) {
	for _, tt := range []struct{ args, name, says string }{
		{args: "", name: "extbinary"},
		{args: "--format=propeller", name: "propeller"},
		{args: "--format=text --profile", name: "text"},
		{args: "--format=pprof -o -", name: "pprof"},
		{args: "--skip-symbolization --format=text", name: "unsymbolized"},
		{args: "--skip-symbolization --skip-symbolization=0", name: "extbinary"},

		{args: "--help", says: "extbinary (default), text, binary, "},
		{args: "--help", says: " or propeller\n"},
		{args: "--format=unsymbolized", says: "pprof, propeller"},
		{args: "--format=propeller --profile", says: "--format=propeller goes with neither --skip-symbolization nor --profile"},
		{args: "--format=pprof --skip-symbolization", says: "--format=pprof goes with neither"},
		{args: "--format=propeller -o -", says: "--format=propeller writes a directory"},
		{args: "--format=gcc --for-gcc=16", name: "gcc"},
		{args: "--for-gcc=16", says: "--for-gcc needs --format=gcc"},
		{args: "--format=gcc --without-relocations", says: "--without-relocations needs --format=bolt"},
	} {
		if name, printed := choose(t, tt.args); name != tt.name || !strings.Contains(printed, tt.says) {
			t.Errorf("%q chose %q and printed %q; want %q and %q", tt.args, name, printed, tt.name, tt.says)
		}
	}
}

// write writes a job in the named format, and returns what was printed on each stream.
func write(t *testing.T, name string, job *Job) (stdout, stderr string) {
	t.Helper()
	program := func(ctx context.Context, cmd *cli.Command, _ []string) error {
		job.Command = cmd
		selection := Selection{named: name}
		return selection.Format().Write(ctx, job)
	}
	var out, errOut strings.Builder
	if status := cli.Run(t.Context(), "tool", program, nil, cli.Streams{Out: &out, Err: &errOut}); status != 0 {
		t.Fatalf("writing %s: status %d: %s", name, status, &errOut)
	}
	return out.String(), errOut.String()
}

func TestOnlyExtBinaryHasExtras(t *testing.T) {
	for name, format := range map[string]sampleprof.Format{
		"extbinary": sampleprof.ExtBinary, "text": sampleprof.Text, "binary": sampleprof.Binary,
	} {
		for _, opts := range []Options{
			{},
			{Sample: sampleprof.WriteOptions{MD5: true}},
			{Sample: sampleprof.WriteOptions{Compress: true}},
			{SymbolList: true},
		} {
			profile := new(sampleprof.Profile)
			profile.AddFunction("f").Total = 1
			want := sampleprof.WriteOptions{Format: format}
			if format == sampleprof.ExtBinary {
				want.MD5 = opts.Sample.MD5
				want.Compress = opts.Sample.Compress
			}
			var wantOut strings.Builder
			if err := profile.Write(&wantOut, &want); err != nil {
				t.Fatal(err)
			}
			hasExtras := opts.Sample.MD5 || opts.Sample.Compress || opts.SymbolList
			wantWarning := hasExtras && format != sampleprof.ExtBinary

			stdout, stderr := write(t, name, &Job{Path: cli.Stdio, Profile: profile, Options: opts})
			if stdout != wantOut.String() || strings.Contains(stderr, "only --format=extbinary") != wantWarning {
				t.Errorf("%s with %+v wrote %q and %q; want %q, and a warning: %v",
					name, opts, stdout, stderr, &wantOut, wantWarning)
			}
		}
	}
}
