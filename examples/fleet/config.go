package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const usageText = `Usage:
  fleet --input=GLOB --binary-dir=DIR --output=DIR [Beam's flags]

`

// A config is the command line. Beam sends it to the workers as JSON.
type config struct {
	Inputs    []string
	BinaryDir string
	DebugDirs []string
	Output    string
	// Services gives the service of a build, or of a binary's name.
	Services     map[string]string
	Format       sampleprof.Format
	IgnoreProbes bool
	Fit32Bits    bool
}

// flags returns the pipeline's own flags, which fill in c.
func (c *config) flags() *flag.FlagSet {
	f := flag.NewFlagSet("fleet", flag.ContinueOnError)
	f.Func("input", "read the recordings and stored counts that this `glob` matches; may be repeated", c.addInput)
	f.StringVar(&c.BinaryDir, "binary-dir", "",
		"the `directory` of the binaries, with debug information; every worker must see it")
	f.Func("debug-file-directory", "also look for debug files in this `directory`; may be repeated", c.addDebugDir)
	f.StringVar(&c.Output, "output", "", "the `directory` that gets SERVICE.prof for each service")
	f.Func("service", "`KEY=SERVICE` gives a service the binaries of a name, or a build id; may be repeated",
		c.addService)
	f.Func("format", "the profiles' `format`: extbinary (default), text or binary", c.setFormat)
	f.BoolVar(&c.IgnoreProbes, "use-dwarf-correlation", false, "go by source lines even if a binary has pseudo probes")
	f.BoolVar(&c.Fit32Bits, "fit-32-bits", false, "scale a profile down if its counts exceed what compilers keep")
	return f
}

// printUsage lists the pipeline's own flags, and then the many others.
func printUsage(own *flag.FlagSet) {
	fmt.Fprint(os.Stderr, usageText)
	own.PrintDefaults()
	others := flag.NewFlagSet("beam", flag.ContinueOnError)
	flag.VisitAll(func(f *flag.Flag) {
		if own.Lookup(f.Name) == nil {
			others.Var(f.Value, f.Name, f.Usage)
		}
	})
	fmt.Fprint(os.Stderr, "\nFlags for Beam:\n")
	others.PrintDefaults()
}

func (c *config) addInput(glob string) error {
	if strings.TrimSpace(glob) == "" {
		return errors.New("the glob is empty")
	}
	c.Inputs = append(c.Inputs, glob)
	return nil
}

func (c *config) addDebugDir(dir string) error {
	if dir == "" || !isLocal(dir) {
		return errors.New("want a path on the workers")
	}
	c.DebugDirs = append(c.DebugDirs, dir)
	return nil
}

func (c *config) addService(value string) error {
	key, service, ok := strings.Cut(value, "=")
	if !ok || key == "" {
		return errors.New("want NAME=SERVICE or BUILD-ID=SERVICE")
	}
	if earlier, ok := c.Services[key]; ok && earlier != service {
		return fmt.Errorf("%s already belongs to %s", key, earlier)
	}
	if c.Services == nil {
		c.Services = make(map[string]string)
	}
	c.Services[key] = service
	return checkServiceName(service)
}

func (c *config) setFormat(name string) error {
	formats := map[string]sampleprof.Format{
		"extbinary": sampleprof.ExtBinary, "text": sampleprof.Text, "binary": sampleprof.Binary,
	}
	format, ok := formats[name]
	if !ok {
		return errors.New("want extbinary, text or binary")
	}
	c.Format = format
	return nil
}

// check returns what is wrong with the command line as a whole. It opens nothing.
func (c *config) check() error {
	switch {
	case len(c.Inputs) == 0 || c.BinaryDir == "" || strings.TrimSpace(c.Output) == "":
		return errors.New("--input, --binary-dir and --output are required; see --help")
	case !isLocal(c.BinaryDir):
		return errors.New("--binary-dir must be a path on the workers; mount the store, or put it in their image")
	}
	errs := []error{checkScheme(c.Output)}
	for _, glob := range c.Inputs {
		errs = append(errs, checkScheme(glob))
	}
	return errors.Join(errs...)
}

func (c *config) profileOptions() *profgen.ProfileOptions {
	return &profgen.ProfileOptions{IgnoreProbes: c.IgnoreProbes}
}
