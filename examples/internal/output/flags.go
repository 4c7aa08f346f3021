package output

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

// A Selection is what a command line says of the format.
type Selection struct {
	named    string // by --format
	switched string // by a format's own switch, or ""

	flags    *cli.FlagSet
	settings settings
	ownFlags map[string][]string // by the name of the format that has them
}

// DeclareFlags declares --format, and the switches and flags that some formats
// have. The selection is ready once the flags are parsed.
func DeclareFlags(flags *cli.FlagSet) *Selection {
	s := &Selection{named: formats[0].Name, flags: flags, ownFlags: make(map[string][]string)}
	var names []string
	for _, f := range formats {
		if f.switchName == "" {
			names = append(names, f.Name)
		} else {
			flags.Switch(f.switchName, f.switchHelp, func(on bool) { s.setSwitch(f.Name, on) })
		}
	}
	last := len(names) - 1
	listed := slices.Concat([]string{names[0] + " (default)"}, names[1:last])
	help := "the profile's `format`: " + strings.Join(listed, ", ") + " or " + names[last]
	slices.Sort(names)
	cli.Choice(flags, &s.named, "format", help, names...)
	for _, f := range formats {
		if f.declareFlags != nil {
			declare := func(flags *cli.FlagSet) { f.declareFlags(flags, &s.settings) }
			s.ownFlags[f.Name] = flags.Group("("+f.Flag()+")", declare)
		}
	}
	return s
}

func (s *Selection) setSwitch(name string, on bool) {
	if on {
		s.switched = name
	} else if s.switched == name {
		s.switched = ""
	}
}

// Format returns the chosen format. A switch overrides --format, as in
// llvm-profgen, whose users pass --format=text along with --skip-symbolization.
func (s *Selection) Format() Format {
	format := s.row(cmp.Or(s.switched, s.named))
	format.settings = s.settings
	return format
}

func (s *Selection) row(name string) Format {
	return formats[slices.IndexFunc(formats, func(f Format) bool { return f.Name == name })]
}

// FlagsNeedingRecording returns the flags that choose a format with
// NeedsRecording, for a message.
func (s *Selection) FlagsNeedingRecording() []string {
	return s.flagsOf(func(f Format) bool { return f.NeedsRecording })
}

func (s *Selection) flagsOf(include func(Format) bool) []string {
	var flags []string
	for _, f := range formats {
		if include(f) {
			flags = append(flags, f.Flag())
		}
	}
	return flags
}

// Check returns a usage error if the chosen format cannot be made from the
// command's input, or cannot be written to path. hasCounts is false if the input
// is a sample profile. profileFlags are the command's flags for such an input,
// if it has any, and go into the message.
func (s *Selection) Check(path string, hasCounts bool, profileFlags ...string) error {
	// A switch overrides only a format of sample profiles.
	named := s.row(s.named)
	if named.From == Counts && (s.switched != "" || !hasCounts) {
		excluded := append(s.flagsOf(func(f Format) bool { return f.switchName != "" }), profileFlags...)
		if len(excluded) == 1 {
			return cli.Usagef("%s does not go with %s", named.Flag(), excluded[0])
		}
		return cli.Usagef("%s goes with neither %s", named.Flag(), strings.Join(excluded, " nor "))
	}
	if chosen := s.Format(); chosen.Directory && path == cli.Stdio {
		return cli.Usagef("%s writes a directory, and cannot write to standard output", chosen.Flag())
	}
	return s.checkOwnFlags()
}

// checkOwnFlags refuses the flags of formats other than the chosen one.
func (s *Selection) checkOwnFlags() error {
	for _, f := range formats {
		for _, name := range s.ownFlags[f.Name] {
			if f.Name != s.Format().Name && s.flags.Given(name) {
				return cli.Usagef("--%s needs %s", name, f.Flag())
			}
		}
	}
	return nil
}
