// Fleet is an Apache Beam pipeline that turns the recordings and stored counts of
// many hosts into one sample profile for each service:
//
//	fleet --input='hosts/*/*.counts' --binary-dir=releases --output=profiles
//
// It runs on Beam's embedded Prism runner unless --runner names another. Prism
// listens on every network interface; README.md says how to confine it.
//
// It exits with 0 if it wrote a profile, even if some inputs failed, with 1 if it
// wrote none or could not write one, and with 2 for bad usage.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"

	// Each of these registers a file system or a runner. Add others here.
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/gcs"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/flink"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	c := new(config)
	own := c.flags()
	own.VisitAll(func(f *flag.Flag) { flag.Var(f.Value, f.Name, f.Usage) })
	verbose := flag.Bool("verbose", false, "print the log of the embedded runner")
	flag.Usage = func() { printUsage(own) }
	flag.Parse()

	runner := cmp.Or(*runners.Runner, "prism")
	isEmbedded := (runner == "prism" || runner == "PrismRunner") && *jobopts.Endpoint == ""
	beam.Init() // On a worker, this never returns.

	if flag.NArg() > 0 {
		exit(exitUsage, fmt.Errorf("unexpected argument %q; put quotes around the glob of --input", flag.Arg(0)))
	}
	if err := c.check(); err != nil {
		exit(exitUsage, err)
	}
	if isEmbedded && !*verbose {
		slog.SetDefault(slog.New(slog.DiscardHandler)) // The job's error says all that its log would.
	}
	if isEmbedded {
		if err := checkEmbedded(c); err != nil {
			exit(exitFailure, err)
		}
	}
	result, err := beam.Run(context.Background(), runner, newPipeline(c))
	if err != nil {
		exit(exitFailure, rootCause(err))
	}
	if isEmbedded {
		printTotals(c, result.Metrics())
	}
}

func exit(status int, err error) {
	fmt.Fprintln(os.Stderr, "fleet:", err)
	os.Exit(status)
}

// checkEmbedded checks what can be known beforehand when the workers are this process.
func checkEmbedded(c *config) error {
	if *jobopts.Async {
		return errors.New("--async needs another runner, since the embedded one ends with this process")
	}
	if _, err := os.ReadDir(c.BinaryDir); err != nil {
		return fmt.Errorf("cannot read the directory of binaries: %w", err)
	}
	for _, dir := range c.DebugDirs {
		if _, err := os.ReadDir(dir); err != nil {
			return fmt.Errorf("--debug-file-directory: %w", err)
		}
	}
	if info, err := os.Stat(c.Output); err == nil && !info.IsDir() {
		return fmt.Errorf("--output: %s is not a directory", c.Output)
	}
	if err := checkIsolated(); err != nil {
		fmt.Fprintln(os.Stderr, "fleet: warning:", err)
	}
	return nil
}

// rootCause returns a step's own error, without the steps and bundles that Beam
// names around it. The error has crossed a wire, so only its text is left.
func rootCause(err error) error {
	const marker = "] failed:\n"
	text := err.Error()
	if i := strings.LastIndex(text, marker); i >= 0 {
		return errors.New(strings.TrimSpace(text[i+len(marker):]))
	}
	return err
}

func printTotals(c *config, results metrics.Results) {
	totals := make(map[string]int64)
	for _, counter := range results.AllMetrics().Counters() {
		totals[counter.Name()] += counter.Result()
	}
	fmt.Fprintf(os.Stderr, "fleet: inputs: %d, profiles: %d, failures: %d; see %s and %s\n",
		totals[inputsMetric], totals[profilesMetric], totals[failuresMetric],
		join(c.Output, profilesFile), join(c.Output, failuresFile))
}
