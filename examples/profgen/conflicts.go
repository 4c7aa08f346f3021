package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

// checkConflicts returns a usage error for the first thing that is wrong with
// the flags as a whole.
func (s *settings) checkConflicts(f *cli.FlagSet) error {
	if len(s.checked) > 0 {
		return s.checkConflictsOfCheck(f)
	}
	if f.Given("min-fit") {
		return cli.Usagef("--min-fit needs --check-profile")
	}
	hasCounts := len(s.profiles) == 0
	return cmp.Or(
		s.checkRequired(),
		s.checkInputs(),
		s.checkModes(),
		s.checkOutputs(),
		s.selection.Check(s.output, hasCounts, "--llvm-sample-profile"),
	)
}

// makesProfile reports whether the run writes --output, rather than only printing.
func (s *settings) makesProfile() bool { return !s.list && !s.disassemble }

func (s *settings) inputs() []string { return slices.Concat(s.recordings, s.unsymbolized, s.profiles) }

func (s *settings) checkRequired() error {
	shapesListing := s.showSource || s.showProbes || s.canonicalNames || len(s.functions) > 0
	switch {
	case shapesListing && !s.disassemble:
		return cli.Usagef("--show-source-locations, --show-pseudo-probe, --show-canonical-fname " +
			"and --disassemble-functions need --show-disassembly-only")
	case !s.list && len(s.binaries) == 0 && s.binaryDir == "":
		return cli.Usagef("--binary is required")
	case !s.disassemble && len(s.inputs()) == 0:
		return cli.Usagef("an input is required: " +
			"--perfdata, --perfscript, --unsymbolized-profile or --llvm-sample-profile")
	case s.makesProfile() && s.output == "":
		return cli.Usagef("--output is required")
	}
	return nil
}

func (s *settings) checkInputs() error {
	inputs := s.inputs()
	allOfOneKind := len(inputs) == max(len(s.recordings), len(s.unsymbolized), len(s.profiles))
	if !allOfOneKind {
		return cli.Usagef("recordings, --unsymbolized-profile and --llvm-sample-profile cannot be used together")
	}
	// --show-mmap-events reads each recording once more.
	stdin := slices.Index(inputs, cli.Stdio)
	if stdin >= 0 && (s.showMmaps || slices.Contains(inputs[stdin+1:], cli.Stdio)) {
		return cli.Usagef("standard input can be read only once, and not for --show-mmap-events")
	}
	return nil
}

// checkModes refuses flags that mean nothing in this kind of run.
func (s *settings) checkModes() error {
	hasRecording := len(s.recordings) > 0
	needsRecording := s.format.NeedsRecording || s.showMmaps || s.report != ""
	selectsSamples := len(s.count.PIDs) > 0 || len(s.count.Events) > 0 || s.count.MinUsed > 0
	namesDebugFile := s.load.DebugFile != "" || s.load.DWP != ""
	needsOneBinary := s.disassemble || s.output == cli.Stdio && !s.joinsKernel() || namesDebugFile
	switch {
	case needsRecording && !hasRecording:
		formats := strings.Join(s.selection.FlagsNeedingRecording(), ", ")
		return cli.Usagef("%s, --show-mmap-events and --report need --perfdata or --perfscript", formats)
	case (s.list || s.manyBinaries()) && !hasRecording && len(s.unsymbolized) == 0:
		return cli.Usagef("--list and several binaries need --perfdata, --perfscript or --unsymbolized-profile")
	case selectsSamples && !hasRecording:
		return cli.Usagef("--pid, --event and --min-used need --perfdata or --perfscript")
	case needsOneBinary && s.manyBinaries():
		return cli.Usagef("--show-disassembly-only, --output=-, --debug-binary and --dwp need a single --binary")
	case selectsSamples && s.list:
		return cli.Usagef("--list shows all that a recording holds, and takes no --pid, --event or --min-used")
	}
	return nil
}

func (s *settings) checkOutputs() error {
	// A sample profile is not among these: the output may replace it, to refine it in place.
	protected := slices.Concat(s.recordings, s.unsymbolized, s.binaries, []string{s.load.DebugFile, s.load.DWP})
	printsMore := s.report == cli.Stdio || s.showMmaps || s.showDensity
	switch {
	case s.makesProfile() && overwrites(s.output, append(protected, s.report)):
		return cli.Usagef("--output names an input, or the report")
	case overwrites(s.report, slices.Concat(protected, s.profiles)):
		return cli.Usagef("--report names an input")
	case s.report != "" && !s.makesProfile():
		return cli.Usagef("--report needs a run that makes a profile")
	case s.output == cli.Stdio && printsMore:
		return cli.Usagef("--output=- leaves no room for other output")
	}
	return nil
}

// overwrites reports whether writing a file would replace one of some others.
func overwrites(path string, others []string) bool {
	if path == "" || path == cli.Stdio {
		return false
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return false // a device such as /dev/null is written, and not replaced
	}
	return slices.ContainsFunc(others, func(other string) bool { return sameFile(path, other) })
}

// sameFile reports whether two paths name one file, which need not exist yet.
func sameFile(a, b string) bool {
	if filepath.Clean(a) == filepath.Clean(b) {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
