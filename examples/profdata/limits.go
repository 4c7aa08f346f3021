package main

import (
	"math"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/profdata"
	"github.com/pgokit/pgokit/sampleprof"
)

// limits apply to both the inputs and the output. 0 means the library's default.
type limits struct {
	lineLength, depth int
	decompressedSize  int64
}

// declareSize declares the limit that every command has.
func (l *limits) declareSize(f *cli.FlagSet) {
	cli.Number(f, &l.decompressedSize, "max-decompressed-size",
		"the most `bytes` that a file's sections or names may expand to", cli.Range{Min: 1, Max: math.MaxInt64})
	f.Sets("max-decompressed-size",
		"ReadOptions.MaxDecompressedSize", "WriteOptions.MaxDecompressedSize", "Options.MaxDecompressedSize")
}

// declareLineLength is for the commands that read text.
func (l *limits) declareLineLength(f *cli.FlagSet) {
	cli.Number(f, &l.lineLength, "max-line-length",
		"the most `bytes` in a line of text, or a name (default 16 MiB)", cli.AtLeast(1))
	f.Sets("max-line-length", "ReadOptions.MaxLineLength", "WriteOptions.MaxLineLength")
}

// declareDepth is for the commands that read sample profiles.
func (l *limits) declareDepth(f *cli.FlagSet) {
	cli.Number(f, &l.depth, "max-depth",
		"the deepest nesting of `frames` in a sample profile (default 10000)", cli.AtLeast(1))
	f.Sets("max-depth", "ReadOptions.MaxDepth", "WriteOptions.MaxDepth")
}

func (l *limits) ofSamples() *sampleprof.ReadOptions {
	return &sampleprof.ReadOptions{
		MaxLineLength:       l.lineLength,
		MaxDepth:            l.depth,
		MaxDecompressedSize: l.decompressedSize,
	}
}

func (l *limits) ofCounters() *profdata.ReadOptions {
	return &profdata.ReadOptions{MaxLineLength: l.lineLength, MaxDecompressedSize: l.decompressedSize}
}

func (l *limits) ofRaw() *profraw.ReadOptions {
	return &profraw.ReadOptions{MaxDecompressedSize: l.decompressedSize}
}
