package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReadCallgrind(t *testing.T) {
	for _, tt := range []struct {
		name  string
		input string
		want  string // as unsymbolized text
	}{
		{
			"headers and names are skipped",
			"positions: instr\nsummary: 9\n\nob=/x/app\nfl=???\nfn=operator=(T)\n0x14 2\n0x10 7\n\ntotals: 9\n",
			"2\n10-10:7\n14-14:2\n0\n",
		},
		{
			"the depths of a recursion add up",
			"ob=/x/app\nfn=f\n0x10 1\ncalls=1 0x10 \n0x10 9\nfn=f'2\n0x10 4\ncalls=3 0x10 \n0x10 6\n",
			"1\n10-10:5\n1\n10->10:4\n",
		},
		{
			"a callee's cost is not the call instruction's count",
			"ob=/x/app\n0x10 3\ncfn=g\ncalls=3 0x40 \n0x10 950\n0x15 3\n",
			"2\n10-10:3\n15-15:3\n1\n10->40:3\n",
		},
		{
			"a library at the same addresses is left out",
			"ob=/lib/myapp\n0x10 5\ncalls=5 0x40 \n0x10 50\nob=/x/app\n0x10 1\n",
			"1\n10-10:1\n0\n",
		},
		{
			"a call of a library is left out, but not the call after it",
			"ob=/x/app\n0x10 1\ncob=/lib/c.so\ncalls=1 0x40 \n0x10 8\ncalls=2 0x50 \n0x15 8\n",
			"1\n10-10:1\n1\n15->50:2\n",
		},
		{
			"callbacks come from the external address",
			"ob=/x/app\n0x40 5\nob=/lib/c.so\ncob=/x/app\ncalls=2 0x40 \n0x90 2\ncob=/x/app\ncalls=3 0x40 \n0x98 3\ncalls=1 0x40 \n0x99 1\n",
			"1\n40-40:5\n1\n1->40:5\n",
		},
		{
			"a very long name",
			"ob=/x/app\nfn=" + strings.Repeat("T", 1<<17) + "\n0x10 5000000000\n",
			"1\n10-10:5000000000\n0\n",
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := readCallgrind(strings.NewReader(tt.input), "app")
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tt.want, string(got.unsymbolizedProfile())); diff != "" {
				t.Errorf("readCallgrind(%.200q) (-want +got):\n%s", tt.input, diff)
			}
		})
	}
}

func TestReadCallgrindRefuses(t *testing.T) {
	for _, tt := range []struct{ name, input, want string }{
		{"nothing", "", "no instruction of app"},
		{"another binary", "ob=/x/other\n0x10 1\n", "no instruction of app"},
		{"an instruction without a count", "ob=/x/app\n0x10\n", "line 2"},
		{"a compressed position", "ob=/x/app\n0x10 1\ncalls=1 +8\n", "line 3"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := readCallgrind(strings.NewReader(tt.input), "app")
			if err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("readCallgrind(%q) = %v, want an error with %q", tt.input, err, tt.want)
			}
		})
	}
}
