package output

import (
	"context"
	"io"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/bolt"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// A Source is what a format is made from.
type Source int

const (
	// SampleProfile is [Job.Profile]: the command symbolizes the counts first.
	SampleProfile Source = iota
	// Counts is [Job.Counts], with the binary and the event.
	Counts
)

// A Format is a row of the table.
type Format struct {
	// Name is the value of --format that chooses it.
	Name string
	// Suffix ends its name in a directory with an output for each binary.
	Suffix string
	// From says which fields of a [Job] it reads.
	From Source

	// Directory says that the output is a directory of files, which is made if need be.
	Directory bool
	// NeedsRecording says that it cannot be made from counts that were stored.
	NeedsRecording bool

	// needsBranches says that it has no place for sampled addresses.
	needsBranches bool

	// A format with a switch is chosen by that, and is no value of --format.
	switchName, switchHelp string

	// ignoresContexts says that the optimizer has no use for the callers of branch stacks.
	ignoresContexts bool
	// isForGCC says that its sample profile is made by GCC's rules, and not by LLVM's.
	// The library then ignores contexts by itself.
	isForGCC bool

	// declareFlags, if set, declares the flags that only this format has.
	declareFlags func(*cli.FlagSet, *settings)
	settings     settings

	// check, if set, fails for a binary from which the format cannot be made.
	check func(bin *elfload.File, s *settings) error
	// write writes job.Path, or the files in it if that is a directory.
	write func(ctx context.Context, job *Job) error
}

// A Job is one output to write.
type Job struct {
	// Command has the standard output, and prints warnings.
	Command *cli.Command
	Path    string

	// Profile is for formats that are made from a [SampleProfile]. Writing
	// removes its symbol list if the format has no place for one.
	Profile *sampleprof.Profile
	// FromTime says that the profile or the counts come from time samples.
	FromTime bool

	// These are for formats that are made from [Counts]. Event is the name of
	// the event that was sampled, or "" if that is unknown.
	Counts *lbr.Counts
	Binary *elfload.File
	Event  string

	Options
	settings settings
}

// settings are what the formats' own flags say.
type settings struct {
	bolt   bolt.Options
	forGCC int
}

// NewJob returns the job of writing what recordings gave for a binary.
func NewJob(path string, r *profgen.Result) *Job {
	job := &Job{Path: path, Profile: r.Profile, Counts: r.Counts, Binary: r.Binary}
	job.FromTime = r.Report.Method == profgen.Addresses
	if len(r.Report.Events) > 0 {
		job.Event = r.Report.Events[0]
	}
	return job
}

// Options are the settings of all formats. Each format reads its own.
type Options struct {
	// Sample is for LLVM's sample profiles. Its Format is ignored.
	Sample sampleprof.WriteOptions
	// RawWeights is for pprof, whose calls then keep the weights with which they were counted.
	RawWeights bool
	// SymbolList says that the user asked for a symbol list.
	SymbolList bool
	// Text is for unsymbolized text.
	Text profgen.TextOptions
}

// Configure sets the options of counting and symbolizing that the format needs.
func (f Format) Configure(count *profgen.CountOptions, profile *profgen.ProfileOptions) {
	count.RequireBranches = count.RequireBranches || f.needsBranches
	count.FlatBranches = f.ignoresContexts
	profile.GCC = f.isForGCC
	profile.ForGCC = f.settings.forGCC
}

// CheckBinary fails if the format's optimizer cannot use the binary as it was built.
// Writing would fail too, but only after all has been recorded or read.
func (f Format) CheckBinary(bin *elfload.File) error {
	if f.check == nil {
		return nil
	}
	return f.check(bin, &f.settings)
}

// Write writes a job in this format. Each file is replaced whole or not at all.
func (f Format) Write(ctx context.Context, job *Job) error {
	job.settings = f.settings
	return f.write(ctx, job)
}

// Flag returns the flag that chooses the format, as a user would type it.
func (f Format) Flag() string {
	if f.switchName != "" {
		return "--" + f.switchName
	}
	return "--format=" + f.Name
}

func (job *Job) writeFile(ctx context.Context, fill func(io.Writer) error) error {
	return job.Command.WriteFile(ctx, job.Path, fill)
}

// warn prints one of the library's notes.
func (job *Job) warn(note string) { job.Command.Warnf("%s", note) }
