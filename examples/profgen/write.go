package main

import (
	"cmp"
	"context"
	"encoding/json"
	"io"

	"github.com/pgokit/pgokit/examples/internal/output"
	"github.com/pgokit/pgokit/sampleprof/fit"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// writeReport writes the JSON of --report, if that was asked for.
func writeReport[R *profgen.Report | []*profgen.Report | *fit.Report](ctx context.Context, c command, report R) error {
	if c.report == "" {
		return nil
	}
	return c.WriteFile(ctx, c.report, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	})
}

// writeResult writes what the recordings gave for one binary, and prints its report.
func (c command) writeResult(ctx context.Context, path string, r *profgen.Result) error {
	job := output.NewJob(path, r)
	job.Event = cmp.Or(job.Event, cmp.Or(c.count.Events...))
	if err := c.writeOutput(ctx, job); err != nil {
		return err
	}
	c.showReport(r.Report)
	return nil
}

// writeOutput adds the command's settings to a job, and writes it in the chosen format.
func (c command) writeOutput(ctx context.Context, job *output.Job) error {
	job.Command = c.Command
	job.Options = output.Options{
		Sample: c.write, SymbolList: c.profile.SymbolList, Text: c.text, RawWeights: c.profile.RawWeights,
	}
	if err := c.format.Write(ctx, job); err != nil {
		return err
	}
	if c.format.From == output.SampleProfile {
		c.adviseOnDensity(job)
	}
	return nil
}
