package main

import (
	"context"
	"errors"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
)

func (c command) writePprof(ctx context.Context, path string, counts *lbr.Counts, bin *elfload.File) error {
	return errors.New("--format=pprof is not implemented")
}
