package lbr

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pgokit/pgokit/internal/atomicfile"
	"github.com/pgokit/pgokit/internal/countstext"
)

// The causes of a [FormatError]. Each also matches the error of its name in
// package pgokit.
var (
	// ErrMalformed reports a line or a field that is not what the format has there.
	ErrMalformed = countstext.ErrMalformed
	// ErrTruncated reports input that ends before its counts do.
	ErrTruncated = countstext.ErrTruncated
	// ErrLimit reports text beyond a limit of [ReadOptions].
	ErrLimit = countstext.ErrLimit
	// ErrUnsupported reports counts that this package has no text for, such as
	// contexts given as function names, which package profgen reads. It also
	// reports stored counts of a later release, and a well-known file of another kind.
	ErrUnsupported = countstext.ErrUnsupported
)

// A FormatError says where counts could not be read, and why.
type FormatError struct {
	_    struct{}
	Line int // of text, from 1; it is 0 for stored counts
	// Offset is the position in bytes, if the input is in the binary form of
	// [Counts.MarshalBinary].
	Offset int64
	Err    error
}

// Error returns the place and the cause.
func (e *FormatError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("offset %d: %v", e.Offset, e.Err)
	}
	return fmt.Sprintf("line %d: %v", e.Line, e.Err)
}

// Unwrap returns the cause.
func (e *FormatError) Unwrap() error { return e.Err }

// ReadOptions configure [Read]. Nil means the zero value.
type ReadOptions struct {
	_ [0]func()

	// Base is added to every address: the writer's [WriteOptions.Base].
	Base uint64

	// MaxLineLength limits a line's bytes; 0 means 16 MiB.
	MaxLineLength int

	// MaxDepth limits a context's frames; 0 means 10,000.
	MaxDepth int
}

// WriteOptions configure [Counts.Write]. Nil means the zero value.
type WriteOptions struct {
	_ [0]func()

	// Stored writes what [Counts.MarshalBinary] returns, in place of text. The other
	// options then do not apply.
	Stored bool

	// Base is taken off every address. The text does not record it.
	Base uint64

	// MaxLineLength and MaxDepth are the limits in the [ReadOptions] with which
	// the text is to be read, and have the same defaults. Counts beyond them
	// give [ErrLimit], and nothing is written.
	MaxLineLength, MaxDepth int
}

// Read reads LLVM's unsymbolized-profile text, flat or with contexts as
// addresses, or what [Counts.MarshalBinary] wrote. The content tells which, and the
// options apply only to text. Files of one form that were joined end to end add up.
// Every error is a [*FormatError].
func Read(r io.Reader, opts *ReadOptions) (*Counts, error) {
	in := bufio.NewReader(r)
	head, err := in.Peek(len(storedMagic))
	if err != nil && err != io.EOF {
		return nil, &FormatError{Line: 1, Err: err}
	}
	if IsStored(head) {
		return readStored(in)
	}
	return readText(in, cmp.Or(opts, new(ReadOptions)))
}

func readText(r io.Reader, opts *ReadOptions) (*Counts, error) {
	counts := new(Counts)
	limits := countstext.Limits{LineLength: opts.MaxLineLength, Depth: opts.MaxDepth}
	fault := countstext.Read(r, opts.Base, limits, func(block *countstext.Block) error {
		callers, ok := countstext.Callers(block.Label, opts.Base)
		if !ok {
			return fmt.Errorf("%w: the context %.60q is not a chain of addresses", ErrUnsupported, block.Label)
		}
		counts.contextual = counts.contextual || block.Labelled
		for _, e := range block.Ranges {
			counts.AddRange(callers, Range{e.A, e.B}, e.Count)
		}
		for _, e := range block.Branches {
			counts.AddBranch(callers, Branch{e.A, e.B}, e.Count)
		}
		return nil
	})
	if fault != nil {
		return nil, &FormatError{Line: fault.Line, Err: fault.Err}
	}
	return counts, nil
}

// ReadFile is [Read] of a file.
func ReadFile(path string, opts *ReadOptions) (*Counts, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	counts, err := Read(f, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return counts, nil
}

// Write writes the counts as LLVM's unsymbolized-profile text, byte for byte
// as llvm-profgen --skip-symbolization does. Bridges are left out. Counts of
// sampled addresses would read back as executions, and are [ErrUnsupported].
// The text has no [Origin] either, so prefer [WriteOptions.Stored].
func (c *Counts) Write(w io.Writer, opts *WriteOptions) error {
	opts = cmp.Or(opts, new(WriteOptions))
	if opts.Stored {
		_, err := w.Write(c.stored())
		return err
	}
	if c.addressesOnly {
		return fmt.Errorf("%w: the text has no form for sampled addresses; set WriteOptions.Stored", ErrUnsupported)
	}
	var blocks []countstext.Block
	for _, x := range c.contexts.list {
		var callers []string
		for _, call := range x.Callers() {
			callers = append(callers, fmt.Sprintf("%#x", call-opts.Base))
		}
		block := countstext.Block{Labelled: c.contextual, Label: strings.Join(callers, " @ ")}
		for r, n := range x.Ranges() {
			block.Ranges = append(block.Ranges, countstext.Entry{A: r.Start, B: r.End, Count: n})
		}
		for b, n := range x.Branches() {
			block.Branches = append(block.Branches, countstext.Entry{A: b.From, B: b.To, Count: n})
		}
		if len(block.Ranges)+len(block.Branches) > 0 {
			blocks = append(blocks, block)
		}
	}
	if len(blocks) == 0 {
		blocks = []countstext.Block{{Labelled: c.contextual}}
	}
	limits := countstext.Limits{LineLength: opts.MaxLineLength, Depth: opts.MaxDepth, Options: "WriteOptions"}
	return countstext.Write(w, blocks, opts.Base, limits)
}

// WriteFile is [Counts.Write] to a file, which is replaced whole or not at all.
func (c *Counts) WriteFile(path string, opts *WriteOptions) error {
	return atomicfile.Write(context.Background(), path, func(w io.Writer) error { return c.Write(w, opts) })
}
