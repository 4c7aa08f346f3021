// Quickstart makes a sample profile from a small binary and a recording of it,
// both embedded, and prints the report and the hottest functions:
//
//	go run ./examples/quickstart [-o demo.prof]
package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

var (
	//go:embed testdata/demo
	binary []byte
	//go:embed testdata/demo.data.gz
	recording []byte
)

func main() { cli.Main("quickstart", run) }

func run(ctx context.Context, args []string, std cli.Streams) error {
	flags := flag.NewFlagSet("quickstart", flag.ContinueOnError)
	output := flags.String("o", filepath.Join(os.TempDir(), "pgokit-demo.prof"), "the profile's `path`")
	if rest, err := std.Parse(flags, "Usage: quickstart [-o FILE]\n", args); err != nil {
		return err
	} else if len(rest) > 0 {
		return cli.Usage("quickstart takes no input; examples/profgen reads your own")
	}

	bin, err := elfload.NewFile(bytes.NewReader(binary), int64(len(binary)), &elfload.Options{Name: "demo"})
	if err != nil {
		return err
	}
	defer bin.Close()
	recordings := []profgen.Recording{{Name: "demo.data", Reader: bytes.NewReader(recording)}}
	profile, report, err := profgen.Generate(ctx, bin, recordings, nil)
	if err != nil {
		return err
	}
	if err := profile.WriteFile(*output, nil); err != nil {
		return err
	}

	fmt.Fprintf(std.Out, "%v\nhottest functions:\n  %10s  %8s\n", report, "samples", "calls")
	hottest := slices.SortedStableFunc(profile.Functions(), func(a, b *sampleprof.Function) int { return cmp.Compare(b.Total, a.Total) })
	for _, f := range hottest {
		fmt.Fprintf(std.Out, "  %10d  %8d  %s\n", f.Total, f.Head, elfload.Demangle(f.Name()))
	}
	_, err = fmt.Fprintf(std.Out, "\nwrote %s, for clang++ -O2 -fprofile-sample-use=%[1]s\n", *output)
	return err
}
