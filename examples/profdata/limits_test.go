package main

import (
	"context"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/correlate"
	"github.com/pgokit/pgokit/profraw/profdata"
	"github.com/pgokit/pgokit/sampleprof"
)

// An error names a limit by its field, so a new field needs a flag.
func TestEveryLimitHasAFlag(t *testing.T) {
	var flags *cli.FlagSet
	cli.Run(t.Context(), "profdata", func(ctx context.Context, cmd *cli.Command, args []string) error {
		flags = cmd.Flags
		return run(ctx, cmd, args)
	}, []string{"merge", "--help"}, cli.Streams{Out: io.Discard})
	for _, options := range []reflect.Type{
		reflect.TypeFor[profraw.ReadOptions](), reflect.TypeFor[profraw.WriteOptions](),
		reflect.TypeFor[profdata.ReadOptions](), reflect.TypeFor[profdata.WriteOptions](),
		reflect.TypeFor[sampleprof.ReadOptions](), reflect.TypeFor[sampleprof.WriteOptions](),
		reflect.TypeFor[correlate.Options](),
	} {
		for field := range options.Fields() {
			name := options.Name() + "." + field.Name
			if strings.HasPrefix(field.Name, "Max") && !strings.HasPrefix(flags.Reword(name), "--max-") {
				t.Errorf("no flag sets %v.%s", options, field.Name)
			}
		}
	}
}

func TestEachCommandNamesAndHeedsItsLimits(t *testing.T) {
	workspace(t)
	succeed(t, "merge", "--sample", "a.prof", "--compress-all-sections", "-o", "packed.prof")
	succeed(t, "merge", "--sample", "a.prof", "--gcc", "--for-gcc=13", "-o", "a.afdo")
	onSamples := func(file string) []string {
		return []string{
			"show --sample " + file, "show --sample --overview " + file, "show --sample --json " + file,
			"show --sample --show-format=pprof -o out " + file,
			"merge --sample -o out " + file, "overlap --sample " + file + " " + file,
		}
	}
	for flag, commands := range map[string][]string{
		"--max-depth": append(onSamples("a.prof"), onSamples("a.afdo")...),
		"--max-line-length": append(onSamples("a.prof"),
			"show ir.proftext", "merge -o out ir.proftext", "overlap ir.proftext ir.proftext",
			"show --text --all-functions ir.profraw", "merge --text ir.profraw", "merge --sample --text packed.prof"),
		"--max-decompressed-size": append(onSamples("packed.prof"),
			"show ir.profraw", "show vtables.profdata", "check ir.profraw", "rewrite -o out ir.profraw",
			"merge -o out ir.profraw", "merge -o out vtables.proftext", "overlap ir.profraw ir.profraw",
			"extract -o out board.elf board.dump"),
		"--output-size-limit": {"merge --sample -o out a.prof"},
	} {
		for _, command := range commands {
			var out strings.Builder
			status, stderr := execute(t.Context(), "", &out, strings.Fields(command+" "+flag+"=1")...)
			said := out.String() + stderr
			if status != 1 || !strings.Contains(stderr, flag) || strings.Contains(said, "Options.") {
				t.Errorf("profdata %s %s=1: status %d, %s; want an error that names the flag", command, flag, status, said)
			}
			succeed(t, strings.Fields(command+" "+flag+"=100000")...)
		}
	}
}

func TestVersion(t *testing.T) {
	for _, command := range []string{"", "merge", "show", "overlap", "check", "rewrite", "extract"} {
		if got := succeed(t, strings.Fields(command+" --version")...); !strings.HasPrefix(got, "profdata version ") {
			t.Errorf("profdata %s --version prints %q", command, got)
		}
		if help := succeed(t, strings.Fields(command+" --help")...); !strings.Contains(help, "-version") {
			t.Errorf("profdata %s --help does not list --version", command)
		}
	}
}
