package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// listRecordings prints what the recordings hold, for --list.
func (c command) listRecordings(ctx context.Context) error {
	inventory, err := profgen.List(ctx, c.sources(), &c.count)
	c.endProgress()
	if err != nil {
		return err
	}
	c.rewordNotes(inventory.Notes)
	_, err = io.WriteString(c.Out, inventory.String())
	return err
}

// listCounts prints what stored counts are of, for --list.
func (c command) listCounts() error {
	out := bufio.NewWriter(c.Out)
	err := c.readEach(c.unsymbolized, func(r io.Reader) error {
		for counts, err := range lbr.ReadEach(r) {
			if err != nil {
				return err
			}
			origin := counts.Origin()
			sampling := counts.Sampling()
			fmt.Fprintf(out, "%q, build %q: %d samples of %q in %v, counted in %q\n",
				origin.Binary, origin.Build, sampling.Samples, strings.Join(origin.Events, ", "),
				sampling.CPUTime, origin.Unit)
		}
		return nil
	})
	return errors.Join(err, out.Flush())
}

// listMmaps prints the recordings' mappings, for --show-mmap-events.
func (c command) listMmaps() error {
	out := bufio.NewWriter(c.Out)
	err := c.readEach(c.recordings, func(r io.Reader) error {
		reader, err := perf.NewReader(r, &c.count.Read)
		if err != nil {
			return err
		}
		defer reader.Close()
		for {
			record, err := reader.Next()
			if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failed read.
				return nil
			}
			if err != nil {
				return err
			}
			if m, ok := record.(*perf.Mmap); ok {
				fmt.Fprintf(out, "mmap: pid %d: %v\n", m.PID, m.Mapping)
			}
		}
	})
	return errors.Join(err, out.Flush())
}
