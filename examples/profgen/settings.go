package main

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/examples/internal/output"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const usage = `Usage:
  profgen --binary=FILE --perfdata=FILE --output=FILE      make a profile
  profgen --binary-dir=DIR --perfdata=FILE --output=DIR    make one for each sampled binary
  profgen --kernel --binary-dir=DIR --perfdata=F -o FILE   make one for a kernel and its modules
  profgen --binary=FILE --check-profile=FILE               tell how much of a profile still fits
  profgen --list --perfdata=FILE                           print what a recording holds
  profgen --binary=FILE --show-disassembly-only            print instructions and their frames

Inputs and --binary may be repeated. "-" is standard input or output.
`

// settings are the parsed command line.
type settings struct {
	// What to read.
	binaries     []string
	binaryDir    string
	recordings   []string
	weights      map[int]float64 // by the index of a recording
	unsymbolized []string
	profiles     []string

	// The library's options.
	load    elfload.Options
	count   profgen.CountOptions
	profile profgen.ProfileOptions
	text    profgen.TextOptions
	write   sampleprof.WriteOptions

	// Flags that become options only once all are known.
	offsetBase  offsetBase
	useOffset   bool
	inferFrames bool

	// What to write.
	output    string
	report    string
	selection *output.Selection
	format    output.Format

	// What to print.
	list             bool
	quiet            bool
	detailed         bool
	showMmaps        bool
	showDensity      bool
	densityThreshold float64
	densityCutoff    uint32

	// The check of a profile.
	checked []string
	minFit  float64

	// The listing of instructions.
	disassemble    bool
	showSource     bool
	showProbes     bool
	canonicalNames bool
	functions      []string
}

// An offsetBase is a value of --offset-base.
type offsetBase string

const (
	fileBase offsetBase = "file"
	pageBase offsetBase = "page"
)

func parseFlags(cmd *cli.Command, args []string) (*settings, error) {
	s := new(settings)
	s.declareInputs(cmd.Flags)
	s.declareLimits(cmd.Flags)
	s.declareCounting(cmd.Flags)
	s.declareProfile(cmd.Flags)
	s.declareContexts(cmd.Flags)
	s.declarePreInliner(cmd.Flags)
	s.declareOutput(cmd.Flags)
	s.declareMessages(cmd.Flags)
	s.declareListing(cmd.Flags)
	s.declareCheck(cmd.Flags)
	rest, err := cmd.Parse(usage, args)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, cli.Usagef("unexpected argument %q; name a recording with --perfdata or --perfscript", rest[0])
	}
	s.completeOptions()
	if err := s.checkConflicts(cmd.Flags); err != nil {
		return nil, err
	}
	return s, nil
}

// completeOptions sets the options that depend on several flags, or that
// several structs share.
func (s *settings) completeOptions() {
	s.format = s.selection.Format()
	s.format.Configure(&s.count, &s.profile)
	if !s.inferFrames {
		s.profile.Contexts.MaxTailCalls = new(0)
	}
	switch {
	case !s.useOffset:
		s.text.Base = profgen.NoBase
	case s.offsetBase == pageBase:
		s.text.Base = profgen.PageBase
	default:
		s.text.Base = profgen.FileBase
	}

	s.load.MaxDepth = s.count.Read.MaxDepth
	s.load.MaxDecompressedSize = s.count.Read.MaxDecompressedSize
	s.text.MaxDepth = s.count.Read.MaxDepth
	s.text.MaxLineLength = s.count.Read.MaxLineLength
	s.text.Kernel = s.count.Kernel
	s.text.AllowMismatch = s.count.AllowMismatch
	s.text.Profile = s.profile
}

// manyBinaries reports whether there may be several. The output is then a directory
// with a profile for each, unless they are joined as a kernel.
func (s *settings) manyBinaries() bool { return len(s.binaries) > 1 || s.binaryDir != "" }
