package elfload_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

func TestGoTable(t *testing.T) {
	f := open(t, fixture("gotable"), nil)
	var got []string
	for i := range f.Insts(0, everything) {
		text := i.Kind.String()
		for _, fr := range framesAt(t, f, i.Addr) {
			text += fmt.Sprintf(" %s@%d %s:%d", fr.Func, fr.StartLine, fr.File, fr.Line)
		}
		got = append(got, text)
	}
	checkLines(t, got, []string{
		"plain main.main@10 main.go:11",
		"plain main.main@10 main.go:12 main.inner[go.shape.int]@20 inner.go:21",
		"plain main.main@10 main.go:12",
		"return main.main@10 main.go:12",
		"return main.(*T).second@30 main.go:31",
	})
}

func buildGo(t *testing.T, arch string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "goapp")
	cmd := exec.Command(testenv.Tool(t, "go"),
		slices.Concat([]string{"build", "-trimpath", "-o", path}, flags, []string{"./testdata/goapp"})...)
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0", "GOFLAGS=")
	testenv.RunCmd(t, cmd)
	return path
}

func TestGoBinaries(t *testing.T) {
	for _, tt := range []struct {
		arch  string
		flags []string
	}{
		{"amd64", nil},
		{"amd64", []string{"-ldflags=-w"}},
		{"amd64", []string{"-ldflags=-s -w"}},
		{"arm64", []string{"-ldflags=-s -w", "-buildmode=pie"}},
	} {
		t.Run(fmt.Sprint(tt.arch, tt.flags), func(t *testing.T) {
			f := open(t, buildGo(t, tt.arch, tt.flags...), nil)
			if err := f.CheckDebugInfo(); err != nil {
				t.Fatal(err)
			}
			traces, err := f.FuncsNamed("main.trace")
			if err != nil || len(traces) != 1 {
				t.Fatalf("FuncsNamed(main.trace) = %v, %v", traces, err)
			}
			var got []string
			for i := range f.Insts(0, everything) {
				if i.Kind == elfload.Call && i.Target == traces[0].Spans[0].Start {
					var text string
					for _, fr := range framesAt(t, f, i.Addr) {
						text += fmt.Sprintf("%s+%d;", fr.Func, fr.LineOffset())
					}
					got = append(got, text)
				}
			}
			slices.Sort(got)
			checkLines(t, got, []string{
				"main.init.func1+1;",
				"main.main+2;main.(*counter).add+1;",
				"main.main+3;main.twice[go.shape.int]+1;",
			})
			if tt.arch == runtime.GOARCH && runtime.GOOS == "linux" {
				checkRuntimeLines(t, f)
			}
		})
	}
}

// checkRuntimeLines runs the binary, and compares with the lines that it reports.
func checkRuntimeLines(t *testing.T, f *elfload.File) {
	t.Helper()
	_, report := testenv.RunCmd(t, exec.Command(f.Name()))
	for line := range strings.Lines(report) {
		var pc uint64
		var want int
		if _, err := fmt.Sscan(line, &pc, &want); err != nil {
			t.Fatal(err)
		}
		if frames := framesAt(t, f, pc); len(frames) == 0 || frames[len(frames)-1].Line != want {
			t.Errorf("AppendFrames(%#x) = %+v, want line %d", pc, frames, want)
		}
	}
}

// sameGoFrame allows for what Go leaves out of DWARF: the start lines of some
// functions, and the rows of a wrapper while it stays on line 1.
func sameGoFrame(table, dwarf elfload.Frame) bool {
	dwarf.File = strings.TrimPrefix(dwarf.File, "./")
	dwarf.StartLine = cmp.Or(dwarf.StartLine, table.StartLine)
	if dwarf.File == "" && table.Line == 1 {
		dwarf.File = table.File
		dwarf.Line = table.Line
	}
	return table == dwarf
}

// Go's DWARF reads as LLVM and debug/dwarf read it, and its table says the same.
func TestGoDWARF(t *testing.T) {
	path := buildGo(t, "amd64")
	byTable := open(t, path, nil)
	data := bytes.ReplaceAll(testenv.ReadFile(t, path), []byte(".go.module\x00"), []byte(".go.hidden\x00"))
	byDWARF := open(t, testenv.WriteFile(t, "hidden", data), nil)
	checkFuncs(t, byDWARF, path)

	m := mismatches{t: t}
	for i := range byDWARF.Insts(0, everything) {
		got, want := framesAt(t, byTable, i.Addr), framesAt(t, byDWARF, i.Addr)
		if !slices.EqualFunc(got, want, sameGoFrame) {
			m.errorf("AppendFrames(%#x)\n got %+v\nwant %+v", i.Addr, got, want)
		}
	}
	checkFrames(t, byDWARF, symbolize(t, byDWARF, path, 10_000))
}
