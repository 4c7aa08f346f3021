// Stepprof profiles a program on any Linux machine, with no perf and no branch
// hardware, and writes a profile for clang, GCC, rustc, Go, BOLT or Propeller:
//
//	stepprof -o app.prof -- ./app ARG...
//	stepprof -binary app -- make test
//	stepprof -p PID -duration 30s
//
// Run it with -help for the rest. It exits with 0, with 1 for a failure, or with 2
// for bad usage, and replaces an output only with a whole new one.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/examples/internal/output"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func main() { cli.Main("stepprof", run) }

// A command is one invocation.
type command struct {
	*cli.Command
	*settings
	bins []*elfload.File
	// hasRecording is whether a recording of more than a start-up has been read to its end.
	hasRecording bool
}

func run(ctx context.Context, cmd *cli.Command, args []string) error {
	settings, err := parseFlags(cmd, args)
	if err != nil {
		return err
	}
	c := &command{Command: cmd, settings: settings}
	defer c.closeBinaries()

	// What can fail does so now, and not after a long run.
	if err := c.openBinaries(ctx); err != nil {
		return err
	}
	if err := c.checkOutput(ctx); err != nil {
		return err
	}
	if c.perfdata == "" {
		return c.profile(ctx, nil)
	}
	var profileErr error
	saveErr := c.WriteFile(ctx, c.perfdata, func(perfdata io.Writer) error {
		profileErr = c.profile(ctx, perfdata)
		if c.hasRecording {
			return nil // It may serve for another binary.
		}
		return profileErr
	})
	return cmp.Or(profileErr, saveErr)
}

// profile makes the recording, and writes each binary's profile. It also writes the
// recording to perfdata, unless that is nil.
func (c *command) profile(ctx context.Context, perfdata io.Writer) error {
	session, err := c.beginRecording(ctx)
	if err != nil {
		return err
	}
	recording := profgen.Recording{Name: "the recording", Source: session.recorder}
	if perfdata != nil {
		recording.Source = newSavingSource(session.recorder, perfdata)
	}
	results, err := c.generate(ctx, recording)
	if err != nil {
		session.abort()
		return err
	}
	session.finish()
	if err := ctx.Err(); err != nil {
		return err
	}
	report := session.recorder.Report()
	fmt.Fprint(c.Err, report)
	c.hasRecording = report.Samples > 0 && !report.StartUpOnly

	var failures []error
	for i, name := range c.format.Names(results) {
		failures = append(failures, c.writeResult(ctx, name, results[i]))
	}
	return errors.Join(failures...)
}

// generate counts the samples as they are recorded, and returns when the recording ends.
func (c *command) generate(ctx context.Context, recording profgen.Recording) ([]*profgen.Result, error) {
	recordings := []profgen.Recording{recording}
	opts := new(profgen.Options)
	opts.Count.Workers = 1 // More would only take processors from the program.
	c.format.Configure(&opts.Count, &opts.Profile)
	if c.format.From == output.Counts {
		return profgen.CountAll(ctx, c.bins, recordings, &opts.Count)
	}
	return profgen.GenerateAll(ctx, c.bins, recordings, opts)
}

// writeResult writes a binary's profile, under the given name if there are several.
func (c *command) writeResult(ctx context.Context, name string, r *profgen.Result) error {
	if errors.Is(r.Err, profgen.ErrNoSamples) {
		return fmt.Errorf("%w\n%s", r.Err, c.adviceForNoSamples())
	}
	if r.Err != nil {
		return r.Err
	}
	path := c.output
	if len(c.bins) > 1 {
		if err := os.MkdirAll(c.output, 0o777); err != nil {
			return err
		}
		path = filepath.Join(c.output, name)
	}
	job := output.NewJob(path, r)
	job.Command = c.Command
	if err := c.format.Write(ctx, job); err != nil {
		return err
	}
	fmt.Fprint(c.Err, c.Flags.Reword(r.Report.String()))
	return nil
}

func (c *command) adviceForNoSamples() string {
	switch {
	case c.record.EveryInstruction:
		return "Check -binary"
	case len(c.pids) > 0:
		return "Check -binary, or record for longer while the process is busy"
	}
	return "Check -binary, or record for longer; -interval 0 misses nothing of a short run"
}
