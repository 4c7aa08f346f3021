package main

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
)

func blendWorkspace(t *testing.T) {
	t.Helper()
	workspace(t)
	create(t, "small", "f:40:4\n 1: 40\n")
	create(t, "large", "g:8000000:4\n 1: 8000000\n")
	create(t, "two", "hot:90:1\n 1: 90\ncold:10:1\n 1: 10\n")
	create(t, "old-build", "f:2:0\n 1: 2\n !CFGChecksum: 7\n")
	create(t, "new-build", "f:1:0\n 1: 1\n !CFGChecksum: 8\n")
	create(t, "weights", "0.25,small\n1@2d,small\n")
}

func TestBlending(t *testing.T) {
	blendWorkspace(t)
	for _, tt := range []struct {
		args, want string
		says       string // if empty, nothing is said
	}{
		{"--weighted-input=0.5,small", "f:20:2\n 1: 20\n", ""},
		{"--weighted-input=1e2,small", "f:4000:400\n 1: 4000\n", ""},
		{"-f weights --half-life=24h", "f:20:2\n 1: 20\n", ""},
		{"-f weights --dump-input-file-list", "0.25,small\n1@48h0m0s,small\n", ""},
		{"small large", "g:8000000:4\n 1: 8000000\nf:40:4\n 1: 40\n", "large swamps small, which has 0.0005% of"},
		{
			"--normalize --weighted-input=2,small large",
			"f:1073741824:107374182\n 1: 1073741824\ng:536870912:268\n 1: 536870912\n", "",
		},
		{"--weighted-input=1000,large", "g:8000000000:4000\n 1: 8000000000\n", "pass --fit-32-bits"},
		{"--weighted-input=1000,large --fit-32-bits", "g:1073741824:537\n 1: 1073741824\n", "by 0.1342"},
		{"--weighted-input=1e15,large --fit-32-bits", "g:1073741824:232831\n 1: 1073741824\n", "limit of 64 bits"},
		{"--weighted-input=1e20,small", "f:18446744073709551615:18446744073709551615\n 1: 18446744073709551615\n", "64 bits"},
		{"--weighted-input=1e15,large --normalize", "g:1073741824:537\n 1: 1073741824\n", ""},
		{"small --fit-32-bits", "f:40:4\n 1: 40\n", ""},
		{"two --output-size-limit=20", "hot:90:1\n 1: 90\n", "1 of 2 functions, with 10% of the samples"},
		{"small --output-size-limit=14", "f:40:4\n 1: 40\n", ""},
		{"small --output-size-limit=0", "f:40:4\n 1: 40\n", ""},
		{"--weighted-input=1@1d,old-build new-build", "f:1:0\n 1: 1\n !CFGChecksum: 8\n", "f has checksum 8"},
		{"small --function=absent", "", "holds no function"},
		{"--weighted-input=0.001,small --failure-mode=warn", "", "holds no function"},
	} {
		t.Run(tt.args, func(t *testing.T) {
			var out strings.Builder
			status, stderr := execute(t.Context(), "", &out, strings.Fields("merge --sample --text "+tt.args)...)
			if status != 0 || out.String() != tt.want || !strings.Contains(stderr, tt.says) || tt.says == "" && stderr != "" {
				t.Errorf("status %d, with the output\n%s\nand the messages\n%s", status, &out, stderr)
			}
		})
	}
}

func TestSwampingOfThousandsIsOneLine(t *testing.T) {
	blendWorkspace(t)
	create(t, "list", "large\n"+strings.Repeat("small\n", 3000))
	status, stderr := execute(t.Context(), "", io.Discard, "merge", "--sample", "--text", "-f", "list")
	if status != 0 || strings.Count(stderr, "\n") != 1 || strings.Count(stderr, "small") != 1 ||
		!strings.Contains(stderr, "2999 more") {
		t.Errorf("status %d, with the messages\n%s", status, stderr)
	}
}

func TestBlendingAndViewsRefuse(t *testing.T) {
	blendWorkspace(t)
	for _, tt := range []struct {
		args   string
		status int
		says   string
	}{
		{"merge --weighted-input=0.5,ir.profraw", 2, "needs --sample"},
		{"merge --weighted-input=1@1d,ir.profraw", 2, "needs --sample"},
		{"merge --normalize ir.profraw", 2, "needs --sample"},
		{"merge --sample --weighted-input=0.0,small", 2, "positive"},
		{"merge --sample --weighted-input=-0.5,small", 2, "positive"},
		{"merge --sample --weighted-input=NaN,small", 2, "positive"},
		{"merge --sample --weighted-input=Inf,small", 2, "positive"},
		{"merge --sample --weighted-input=1@-1d,small", 2, "an age"},
		{"merge --sample --weighted-input=1@1e9d,small", 2, "an age"},
		{"merge --sample --half-life=0d small", 2, "positive duration"},
		{"merge --sample --half-life=7d small", 2, "needs ages"},
		{"merge --sample --age-from-mtime -", 2, "standard input"},
		{"merge --sample --output-size-limit=-1 small", 2, "output-size-limit"},
		{"merge --sample --output-size-limit=9 small", 1, "bytes, which is over 9"},
		{"merge --sample --output-size-limit=9 --prof-sym-list=symbols small", 1, "--drop-profile-symbol-list"},
		{"merge --sample --weighted-input=0.001,small", 1, "round every count to 0"},
		{"show --overview ir.profraw", 2, "needs --sample"},
		{"show --show-format=pprof ir.profraw", 2, "needs --sample"},
		{"show --sample --overview --json small", 2, "no other"},
		{"show --sample --infer-callers small", 2, "needs --show-format=pprof"},
		{"show --sample --overview --prof-sym-list=- -", 2, "only once"},
	} {
		t.Run(tt.args, func(t *testing.T) {
			create(t, "out", "old")
			status, stderr := execute(t.Context(), "", io.Discard, strings.Fields(tt.args+" -o out")...)
			if status != tt.status || !strings.Contains(stderr, tt.says) || content(t, "out") != "old" {
				t.Errorf("status %d, want %d, the old output, and %q in:\n%s", status, tt.status, tt.says, stderr)
			}
		})
	}
}

func TestAgesFromFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	written := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for i, name := range []string{"monday", "tuesday"} {
		create(t, "days/"+name, name+":40:0\n 1: 40\n")
		if err := os.Chtimes("days/"+name, time.Time{}, written.AddDate(0, 0, i)); err != nil {
			t.Fatal(err)
		}
	}
	got := succeed(t, "merge", "--sample", "--text", "--half-life=1d", "--age-from-mtime", "days")
	if want := "tuesday:40:0\n 1: 40\nmonday:20:0\n 1: 20\n"; got != want {
		t.Errorf("the blend is %q, want %q", got, want)
	}
}

func TestViews(t *testing.T) {
	workspace(t)
	succeed(t, "merge", "--sample", "--use-md5", "a.prof", "-o", "hashed")
	create(t, "names", "main\nf\n")
	got := succeed(t, "show", "--sample", "--overview", "--topn=1", "--prof-sym-list=names", "hashed")
	if !strings.HasSuffix(got, " 300  main -> f\n") || strings.Count(got, "%") != 3 {
		t.Errorf("the overview is:\n%s", got)
	}

	succeed(t, "show", "--sample", "--show-format=pprof", "--infer-callers", "a.prof", "-o", "out")
	converted, err := profile.ParseData([]byte(content(t, "out")))
	if err != nil {
		t.Fatal(err)
	}
	if first := converted.Sample[0]; first.Value[0] != 300 || len(first.Location) != 2 {
		t.Errorf("the first sample is not that of f, called by main:\n%v", converted)
	}
}
