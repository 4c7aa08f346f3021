// Quickstart makes a sample profile from a small binary and a recording of it,
// both embedded, and prints the report and the hottest functions:
//
//	go run ./examples/quickstart [-o demo.prof]
//
// It needs only the library and the two files that it embeds.
package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

var (
	//go:embed testdata/demo
	binary []byte
	//go:embed testdata/demo.data.gz
	recording []byte
)

// makeProfile writes the profile to path, and tells w about it.
func makeProfile(ctx context.Context, path string, w io.Writer) error {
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
	if err := profile.WriteFile(path, nil); err != nil {
		return err
	}

	fmt.Fprintf(w, "%v\nhottest functions:\n  %10s  %8s\n", report, "samples", "calls")
	hottestFirst := func(a, b *sampleprof.Function) int { return cmp.Compare(b.Total, a.Total) }
	for _, f := range slices.SortedStableFunc(profile.Functions(), hottestFirst) {
		fmt.Fprintf(w, "  %10d  %8d  %s\n", f.Total, f.Head, elfload.Demangle(f.Name()))
	}
	_, err = fmt.Fprintf(w, "\nwrote %s, for clang++ -O2 -fprofile-sample-use=%[1]s\n", path)
	return err
}

func main() {
	signal.Ignore(syscall.SIGPIPE) // a closed pipe is then an error like any other
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// run returns the exit status: 0, 1 for a failure, or 2 for bad usage.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("quickstart", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	path := flags.String("o", filepath.Join(os.TempDir(), "pgokit-demo.prof"), "the profile's `path`")
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprint(stdout, "Usage: quickstart [-o FILE]\n\nFlags (-x, --x=v or --x v; switches take =0 or =1):\n")
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return 0
	}
	if flags.NArg() > 0 && err == nil {
		err = errors.New("quickstart takes no input; examples/profgen reads your own")
	}
	if err != nil {
		fmt.Fprintf(stderr, "quickstart: %v\nRun 'quickstart --help' for usage.\n", err)
		return 2
	}
	if err := makeProfile(ctx, *path, stdout); err != nil {
		fmt.Fprintf(stderr, "quickstart: %v\n", err)
		return 1
	}
	return 0
}
