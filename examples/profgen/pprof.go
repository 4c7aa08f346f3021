package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/gopgo"
)

// writePprof writes counts for go build -pgo and go tool pprof.
func (c command) writePprof(ctx context.Context, path string, counts *lbr.Counts, bin *elfload.File) error {
	prof, err := gopgo.Symbolize(ctx, counts, bin, &gopgo.Options{Event: c.count.Event})
	if err != nil {
		return err
	}
	if err := c.std.Write(ctx, path, func(w io.Writer) error { return gopgo.Write(w, prof, nil) }); err != nil {
		return err
	}
	if !slices.ContainsFunc(prof.Sample, func(s *profile.Sample) bool { return s.Value[0] > 0 }) {
		fmt.Fprintln(c.std.Err, "profgen: warning: the profile has no calls, so it is for go tool pprof and not for go build -pgo; record for longer, with -g or -b")
	}
	return nil
}
