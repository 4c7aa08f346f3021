package perf

import (
	"io"

	"github.com/pgokit/pgokit/lbr"
)

const recordHeaderSize = 8

type attr struct{}

func (*attr) decodeSample([]byte, *Sample) (int, bool)              { return 0, false }
func appendEntries(b []lbr.Branch, _ []byte) ([]lbr.Branch, []byte) { return b, nil }
func (r *Reader) start(io.Reader) error                             { return ErrUnsupported }
func (r *Reader) startDirectory(string) error                       { return ErrUnsupported }
