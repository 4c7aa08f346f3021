package main

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/examples/internal/output"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/mmap"
)

const usage = `Usage: stepprof [flags] -- PROGRAM [ARG...]
       stepprof [flags] -p PID

Records the branches of a program, its threads and its children, and writes a profile.
An interrupt ends a PROGRAM and writes nothing; with -p it detaches and writes the profile.
`

// settings are what the command line says.
type settings struct {
	program  []string // and its arguments
	pids     []mmap.PID
	binaries []string
	load     elfload.Options
	record   record.Options

	output   string
	perfdata string
	formats  *output.Selection
	format   output.Format
}

func parseFlags(cmd *cli.Command, args []string) (*settings, error) {
	s := new(settings)
	flags := cmd.Flags
	flags.StringVar(&s.output, "o", "",
		"write the profile to this `file` (default app.prof, or app and its format's suffix), or those of "+
			"several binaries to this directory (default profiles)")
	s.formats = output.DeclareFlags(flags)
	flags.Repeated(&s.binaries, "binary", "profile this `file`, such as a library, in place of the program; repeatable")
	flags.StringVar(&s.load.DebugFile, "debug-binary", "", "the `file` with the debug information of a stripped binary")
	flags.Sets("debug-binary", "Options.DebugFile")
	flags.StringVar(&s.perfdata, "perfdata", "", "also save the recording in this `file`, as perf.data")
	flags.BoolVar(&s.record.Stacks, "g", false, "take call stacks, for contexts; needs frame pointers")
	flags.Func("p", "attach to the running process `PID`, or to several, separated by commas; repeatable", s.addPIDs)
	flags.DurationVar(&s.record.Duration, "duration", 0, "stop after this `time`, and end a PROGRAM that still runs")
	flags.Func("overhead", "the `share` of the program's CPU time that recording may cost, as 2% or 0.02 (default 5%)",
		s.setOverhead)
	flags.DurationVar(&s.record.Interval, "interval", 0,
		"a thread's mean run between bursts, in place of the default budget; 0 steps through every instruction")

	cmd.RunsProgram = true
	var err error
	s.program, err = cmd.Parse(usage, args)
	if err != nil {
		return nil, err
	}
	s.format = s.formats.Format()
	if flags.Given("interval") && s.record.Interval <= 0 {
		s.record.Interval = 0
		s.record.EveryInstruction = true
	}
	return s, s.check()
}

func (s *settings) check() error {
	attaches := len(s.pids) > 0
	switch {
	case len(s.program) == 0 && !attaches:
		return cli.Usagef("no program to run, and no -p")
	case len(s.program) > 0 && attaches:
		return cli.Usagef("-p does not go with a program to run")
	case s.record.EveryInstruction && attaches:
		return cli.Usagef("-interval 0 does not go with -p, since it is not safe for a running process")
	case s.record.EveryInstruction && s.record.Overhead != 0:
		return cli.Usagef("-interval 0 does not go with -overhead")
	case s.load.DebugFile != "" && len(s.binaries) > 1:
		return cli.Usagef("-debug-binary needs a single binary")
	case s.record.Duration < 0:
		return cli.Usagef("-duration must not be negative")
	case s.output == cli.Stdio && s.perfdata == cli.Stdio:
		return cli.Usagef("-o and -perfdata cannot both write to standard output")
	}
	return s.formats.Check(s.output, true)
}

func (s *settings) addPIDs(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		pid, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
		if err != nil || pid <= 0 {
			return errors.New("want a process id")
		}
		s.pids = append(s.pids, mmap.PID(pid))
	}
	return nil
}

func (s *settings) setOverhead(text string) error {
	const minShare = 0.0001
	number, isPercentage := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(number, 64)
	if isPercentage {
		share /= 100
	}
	// A bare 1 could be meant as either 1% or 100%.
	isAmbiguous := share >= 1 && !isPercentage
	if err != nil || math.IsNaN(share) || share < minShare || share > 1 || isAmbiguous {
		return errors.New("want a percentage from 0.01% to 100%, or a fraction such as 0.05")
	}
	s.record.Overhead = share
	return nil
}
