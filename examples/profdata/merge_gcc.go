package main

import (
	"errors"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/sampleprof"
)

// checkRelease refuses a --for-gcc that cannot be met, before anything is read.
func (m *mergeCommand) checkRelease() error {
	if !m.Flags.Given("for-gcc") {
		return nil
	}
	if _, err := new(sampleprof.Profile).AdaptToGCC(m.sampleOpts.forGCC); err != nil {
		return cli.Usagef("--for-gcc: %v", err)
	}
	if m.Flags.Given("extbinary", "binary") {
		return cli.Usagef("--for-gcc needs --gcc or --text, since GCC reads none of LLVM's formats")
	}
	return nil
}

// chooseFormat settles the output's format once it is known whether the sum is for GCC.
func (m *mergeCommand) chooseFormat(p *sampleprof.Profile) error {
	o := &m.sampleOpts
	switch {
	case p.GCCRelease == 0 && m.format == sampleprof.GCC:
		return errors.New("no input is in GCC's format; if they are profiles of a program that GCC built, " +
			"name its release with --for-gcc")
	case p.GCCRelease == 0 || m.format == sampleprof.GCC:
	case m.format == sampleprof.Text:
		if hasSourceFiles(p) {
			m.Warnf("the text format leaves out the source files of functions")
		}
	case m.Flags.Given("extbinary", "binary"):
		m.Warnf("the inputs are for GCC, which cannot read %v; clang can, but numbers the blocks of a line otherwise",
			m.format)
		p.GCCRelease = 0
	case o.needsExtBinary():
		return cli.Usagef("the output would be in GCC's format, but %s", extBinaryFlags)
	default:
		o.write.Format = sampleprof.GCC
	}
	return nil
}

// adaptAgain mends a profile for GCC whose layout was converted. That turns inlinees into calls
// and functions, and GCC 11 crashes on a call without an inlinee.
func (m *mergeCommand) adaptAgain(p *sampleprof.Profile) error {
	if p.GCCRelease == 0 || m.sampleOpts.layout == "" {
		return nil
	}
	notes, err := p.AdaptToGCC(p.GCCRelease)
	for _, note := range notes {
		m.Warnf("%s", note)
	}
	return err
}

func hasSourceFiles(p *sampleprof.Profile) bool {
	for fn := range p.Functions() {
		if p.SourceFile(fn.Name()) != "" {
			return true
		}
	}
	return false
}
