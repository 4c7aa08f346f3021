package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	for _, tt := range []struct {
		name   string
		err    error
		status int
		says   string
	}{
		{"success", nil, 0, ""},
		{"a failure", errors.New("raise Options.Size"), 1, "tool: raise --size\n"},
		{"bad usage", Usagef("bad %s", "Options.Size"), 2, "tool: bad --size\nRun 'tool --help' for usage.\n"},
		{"wrapped bad usage", fmt.Errorf("a: %w", Usagef("b")), 2, "tool: a: b\nRun 'tool --help' for usage.\n"},
		{"an interrupt", fmt.Errorf("reading: %w", context.Canceled), 1, "tool: interrupted\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			program := func(_ context.Context, cmd *Command, _ []string) error {
				cmd.Flags.Int("size", 0, "")
				cmd.Flags.Sets("size", "Options.Size")
				cmd.Warnf("%s is small", "Options.Size")
				return tt.err
			}
			var stderr strings.Builder
			status := Run(t.Context(), "tool", program, nil, Streams{Err: &stderr})
			want := "tool: warning: --size is small\n" + tt.says
			if status != tt.status || stderr.String() != want {
				t.Errorf("Run = %d, %q; want %d, %q", status, &stderr, tt.status, want)
			}
		})
	}
}

func TestParse(t *testing.T) {
	for _, tt := range []struct {
		args   string
		others []string
		size   int
	}{
		{"a --size 3 b", []string{"a", "b"}, 3},
		{"- b -size=3", []string{"-", "b"}, 3},
		{"a -- b --size=3", []string{"a", "b", "--size=3"}, 0},
		{"--size=3 --", nil, 3},
	} {
		cmd := &Command{Flags: newFlagSet("tool")}
		size := cmd.Flags.Int("size", 0, "")
		others, err := cmd.Parse("", strings.Fields(tt.args))
		if err != nil || !slices.Equal(others, tt.others) || *size != tt.size {
			t.Errorf("Parse(%q) = %q, %v with size %d; want %q and %d", tt.args, others, err, *size, tt.others, tt.size)
		}
	}
}
