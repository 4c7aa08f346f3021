package elfload_test

import (
	"bytes"
	"debug/elf"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

const everything = math.MaxUint64

func fixture(name string) string { return filepath.Join("testdata", name) }

// open opens a binary that has to read without error until the test ends.
func open(t testing.TB, path string, opts *elfload.Options) *elfload.File {
	t.Helper()
	f, err := elfload.Open(path, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := f.Err(); err != nil {
			t.Errorf("Err() = %v", err)
		}
		if err := f.Close(); err != nil {
			t.Errorf("Close() = %v", err)
		}
	})
	return f
}

// fromBytes opens a binary that can find no other file.
func fromBytes(data []byte, opts elfload.Options) (*elfload.File, error) {
	if opts.Resolver == nil {
		opts.Resolver = func(elfload.Request) (elfload.Source, error) { return elfload.Source{}, nil }
	}
	return elfload.NewFile(bytes.NewReader(data), int64(len(data)), &opts)
}

// install copies fixtures into a new directory, from pairs of a fixture's name
// and its path there, and returns the directory.
func install(t *testing.T, pairs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(pairs); i += 2 {
		path := filepath.Join(dir, pairs[i+1])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, testenv.ReadFile(t, fixture(pairs[i])), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// build runs commands, whose words are apart by spaces, in a new copy of the
// sources. It returns the path of "out" there.
func build(t *testing.T, commands ...string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(fixture("src"))); err != nil {
		t.Fatal(err)
	}
	for _, command := range commands {
		words := strings.Fields(command)
		cmd := exec.Command(testenv.Tool(t, words[0]), words[1:]...)
		cmd.Dir = dir
		testenv.RunCmd(t, cmd)
	}
	return filepath.Join(dir, "out")
}

func symbol(t testing.TB, f *elfload.File, name string) elfload.Symbol {
	t.Helper()
	sym, ok := f.Symbol(name)
	if !ok {
		t.Fatalf("%s has no symbol %s (Err() = %v)", f.Name(), name, f.Err())
	}
	return sym
}

func framesAt(t testing.TB, f *elfload.File, vaddr uint64) []elfload.Frame {
	t.Helper()
	frames, err := f.AppendFrames(nil, vaddr)
	if err != nil {
		t.Fatalf("AppendFrames(%#x): %v", vaddr, err)
	}
	return frames
}

func allFuncs(t testing.TB, f *elfload.File) (funcs []*elfload.Func) {
	t.Helper()
	for fn, err := range f.Funcs() {
		if err != nil {
			t.Fatal(err)
		}
		funcs = append(funcs, fn)
	}
	return funcs
}

// sectionOf returns the header of a section, as debug/elf reads it.
func sectionOf(t testing.TB, data []byte, name string) elf.SectionHeader {
	t.Helper()
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	if s := f.Section(name); s != nil {
		return s.SectionHeader
	}
	t.Fatalf("no section %s", name)
	return elf.SectionHeader{}
}

// listedInst parses a line of a disassembly, such as "  1470:\tmovl %edi, %eax".
func listedInst(line string) (vaddr uint64, text string, ok bool) {
	addr, text, _ := strings.Cut(line, ":")
	vaddr, err := strconv.ParseUint(strings.TrimSpace(addr), 16, 64)
	return vaddr, strings.TrimSpace(text), err == nil
}

// A mismatches fails a test with the first few of many differences.
type mismatches struct {
	t *testing.T
	n int
}

func (m *mismatches) errorf(format string, args ...any) {
	m.t.Helper()
	m.t.Errorf(format, args...)
	m.n++
	if m.n == 10 {
		m.t.FailNow()
	}
}
