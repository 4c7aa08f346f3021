package elfload_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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

// Go's DWARF reads as LLVM and debug/dwarf read it. With what it leaves out put back,
// it says what the table does, so a newer Go gets the same profile.
func TestGoDWARF(t *testing.T) {
	path := buildGo(t, "amd64")
	byTable := open(t, path, nil)
	data := testenv.ReadFile(t, path)
	setGoVersion(t, data, "go1.99.0")
	byDWARF := open(t, testenv.WriteFile(t, "newer", data), nil)
	checkFuncs(t, byDWARF, path)

	sameFrame := func(table, dwarf elfload.Frame) bool {
		dwarf.File = strings.TrimPrefix(dwarf.File, "./")
		return table == dwarf
	}
	m := mismatches{t: t}
	for i := range byDWARF.Insts(0, everything) {
		got, want := framesAt(t, byTable, i.Addr), framesAt(t, byDWARF, i.Addr)
		if !slices.EqualFunc(got, want, sameFrame) {
			m.errorf("AppendFrames(%#x)\n got %+v\nwant %+v", i.Addr, got, want)
		}
	}
	checkFrames(t, byDWARF, withoutGenerated(t, symbolize(t, byDWARF, path, 10_000)))

	t.Run("in a debug file", func(t *testing.T) {
		stripped := bytes.ReplaceAll(data, []byte(".debug_info\x00"), []byte(".other_info\x00"))
		f := open(t, testenv.WriteFile(t, "stripped", stripped), &elfload.Options{DebugFile: path})
		vaddr := symbol(t, f, "main.main").Addr
		if got, want := framesAt(t, f, vaddr), framesAt(t, byDWARF, vaddr); len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("AppendFrames(%#x) = %+v, want %+v", vaddr, got, want)
		}
	})
}

// withoutGenerated drops llvm-symbolizer's answers for the functions that have no
// start line, or 1. It puts nothing back.
func withoutGenerated(t *testing.T, answers io.Reader) io.Reader {
	t.Helper()
	text, err := io.ReadAll(answers)
	if err != nil {
		t.Fatal(err)
	}
	generated := regexp.MustCompile(`(?m)^.*"StartLine":[01]\b.*\n`)
	return bytes.NewReader(generated.ReplaceAll(text, nil))
}

// setGoVersion rewrites the version in the build information.
func setGoVersion(t *testing.T, data []byte, version string) {
	t.Helper()
	const headerSize = 32
	field := data[sectionOf(t, data, ".go.buildinfo").Offset+headerSize:]
	field[0] = byte(len(version))
	copy(field[1:], version)
}

func TestGoReleases(t *testing.T) {
	const moduleStart, before127, since127 = 2, 40, 43 // in words
	for _, tt := range []struct {
		version      string
		funcDataWord uint64
		damage       func(table []byte)
		refusal      string
	}{
		{"go1.20", before127, nil, ""},
		{"go1.26.8 X:nodwarf5", before127, nil, ""},
		{"go1.27.0", since127, nil, ""},
		{"go1.27rc1", since127, nil, ""},
		{"go1.27-devel_1a2b3c", before127, nil, ""},
		{"go1.27-devel_4d5e6f", since127, nil, ""},
		{"unknown", since127, nil, ""},
		{"go1.19.13", before127, nil, "only the function tables of Go 1.20 to"},
		{"go1.28.0", since127, nil, "only the function tables of Go 1.20 to"},
		{"go1.100", since127, nil, "only the function tables of Go 1.20 to"},
		{"go2.0", since127, nil, "only the function tables of Go 1.20 to"},
		{"devel go1.28-1a2b3c", since127, nil, "only the function tables of Go 1.20 to"},
		{"devel +1a2b3c", since127, nil, "only the function tables of Go 1.20 to"},
		{"go1.26.0", since127, nil, "not laid out"},
		{"go1.27.0", before127, nil, "not laid out"},
		{"go1.27.0", since127, func(table []byte) { table[0] = 0xf2 }, "magic number 0xfffffff2"},
		{"go1.27.0", since127, func(table []byte) { table[len(table)-12]++ }, "name begins inside another"},
		{"go1.27.0", since127, func(table []byte) { table[len(table)-8] = 99 }, "not in its function"},
	} {
		t.Run(tt.version+" "+tt.refusal, func(t *testing.T) {
			data := testenv.ReadFile(t, fixture("gotable"))
			setGoVersion(t, data, tt.version)
			module := data[sectionOf(t, data, ".noptrdata").Offset+8*moduleStart:]
			funcData := relocationOf(t, data, sectionOf(t, data, ".noptrdata").Addr+8*(moduleStart+before127))
			// The word that is not the address leads to other bytes of the binary.
			for _, word := range []int{before127, since127} {
				binary.LittleEndian.PutUint64(module[8*word:], sectionOf(t, data, ".gopclntab").Addr)
			}
			binary.LittleEndian.PutUint64(funcData, binary.LittleEndian.Uint64(funcData)+8*(tt.funcDataWord-before127))
			if table := sectionOf(t, data, ".gopclntab"); tt.damage != nil {
				tt.damage(data[table.Offset:][:table.Size])
			}
			f := open(t, testenv.WriteFile(t, "app", data), nil)
			second := sectionOf(t, data, ".text").Addr + 1
			frames, err := f.AppendFrames(nil, second)
			if !f.IsInstruction(second) {
				t.Error("the instructions are lost")
			}
			if tt.refusal != "" {
				wantError(t, err, elfload.ErrUnsupported, tt.version, tt.refusal, "without -s or -w")
				wantError(t, f.CheckDebugInfo(), elfload.ErrNoDebugInfo)
			} else if err != nil || len(frames) != 2 || frames[1].Func != "main.inner[go.shape.int]" {
				t.Errorf("AppendFrames = %+v, %v; want the inlined call", frames, err)
			}
		})
	}
}

// relocationOf returns the entry of .rela.dyn that fills the word at vaddr.
func relocationOf(t *testing.T, data []byte, vaddr uint64) []byte {
	t.Helper()
	const entrySize = 24
	s := sectionOf(t, data, ".rela.dyn")
	for entry := range slices.Chunk(data[s.Offset:][:s.Size], entrySize) {
		if binary.LittleEndian.Uint64(entry) == vaddr {
			return entry
		}
	}
	t.Fatalf("nothing relocates %#x", vaddr)
	return nil
}
