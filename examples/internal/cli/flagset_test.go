package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type values struct {
	Paths    []string
	Off      bool
	Selected string
	Color    string
	Number   int
	Optional *uint32
}

func declareAll(s *FlagSet) *values {
	v := new(values)
	s.Repeated(&v.Paths, "path", "")
	s.Alias("path", "p")
	s.Inverted(&v.Off, "on", "")
	Selector(s, &v.Selected, "a", "a", "")
	Selector(s, &v.Selected, "b", "b", "")
	Choice(s, &v.Color, "color", "", "red", "green")
	Number(s, &v.Number, "number", "", Range{Min: -1, Max: 16})
	OptionalNumber(s, &v.Optional, "optional", "", AtLeast(0))
	return v
}

func TestKindsOfFlag(t *testing.T) {
	for _, tt := range []struct {
		args      string
		want      values
		complaint string
	}{
		{args: ""},
		{args: "--path=x -p y", want: values{Paths: []string{"x", "y"}}},
		{args: "--on=0", want: values{Off: true}},
		{args: "--on=0 --on"},
		{args: "--on=maybe", complaint: "invalid boolean"},
		{args: "-a -b", want: values{Selected: "b"}},
		{args: "-a -b=0", want: values{Selected: "a"}},
		{args: "--color=green", want: values{Color: "green"}},
		{args: "--color=blue", complaint: "want one of red, green"},
		{args: "--number=-1", want: values{Number: -1}},
		{args: "--number=0x10", want: values{Number: 16}},
		{args: "--number=-2", complaint: "want a whole number from -1 to 16"},
		{args: "--number=17", complaint: "from -1 to 16"},
		{args: "--number=1.5", complaint: "from -1 to 16"},
		{args: "--optional=0", want: values{Optional: new(uint32(0))}},
		{args: "--optional=2147483648", complaint: "from 0 to 2147483647"},
	} {
		t.Run(tt.args, func(t *testing.T) {
			s := newFlagSet("tool")
			got := declareAll(s)
			err := s.Parse(strings.Fields(tt.args))
			if (err != nil) != (tt.complaint != "") || (err != nil && !strings.Contains(err.Error(), tt.complaint)) {
				t.Errorf("error %v, want %q", err, tt.complaint)
			}
			if diff := cmp.Diff(tt.want, *got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestGroup(t *testing.T) {
	s := newFlagSet("tool")
	s.Bool("common", false, "for all")
	names := s.Group("(rare)", func(s *FlagSet) {
		s.Bool("z", false, "for some")
		s.Bool("a", false, "for some")
	})
	got := slices.Concat(names, []string{s.Lookup("common").Usage, s.Lookup("z").Usage})
	if want := []string{"a", "z", "for all", "for some (rare)"}; !slices.Equal(got, want) {
		t.Errorf("the names and help are %q, want %q", got, want)
	}
}

func TestReword(t *testing.T) {
	s := newFlagSet("tool")
	for _, name := range []string{"max-depth", "offset-base", "use-offset"} {
		s.String(name, "", "")
	}
	s.Sets("max-depth", "Options.MaxDepth", "ReadOptions.MaxDepth")
	s.Sets("offset-base", "TextOptions.Base")
	s.Sets("use-offset=0", "TextOptions.Base=NoBase")
	for message, want := range map[string]string{
		"raise Options.MaxDepth.":                   "raise --max-depth.",
		"(ReadOptions.MaxDepth, TextOptions.Base)":  "(--max-depth, --offset-base)",
		"try Options.MaxDepth=9, or more":           "try --max-depth=9, or more",
		"TextOptions.Base=NoBase":                   "--use-offset=0",
		"ContextOptions.MaxDepth has no flag":       "ContextOptions.MaxDepth has no flag",
		"TextOptions.BaseOf and myOptions.MaxDepth": "TextOptions.BaseOf and myOptions.MaxDepth",
	} {
		if got := s.Reword(message); got != want {
			t.Errorf("Reword(%q) = %q, want %q", message, got, want)
		}
	}
}

func TestSetsNeedsTheFlag(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("Sets took a flag that was never declared")
		}
	}()
	newFlagSet("tool").Sets("absent", "Options.Size")
}
