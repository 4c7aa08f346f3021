package elfload_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

// dump asks f everything, and returns the answers and the first error.
func dump(f *elfload.File) (string, error) {
	var text strings.Builder
	var frames []elfload.Frame
	check := f.Watch()
	first := f.CheckDebugInfo()
	note := func(err error) {
		if first == nil {
			first = err
		}
	}
	for sym := range f.SymbolsIn(0, everything) {
		fmt.Fprintln(&text, sym, len(slices.Collect(f.Variants(sym.Name))))
	}
	for fn, err := range f.Funcs() {
		note(err)
		if err == nil {
			trees, err := f.Probes(fn)
			note(err)
			fmt.Fprintln(&text, fn.Name, fn.Spans, len(trees))
			for _, tree := range trees {
				fmt.Fprintln(&text, tree.Func, len(tree.Probes), len(tree.Children))
			}
		}
	}
	for i := range f.Insts(0, everything) {
		var err error
		frames, err = f.AppendFrames(frames[:0], i.Addr)
		note(err)
		if i.Kind != elfload.Plain {
			fmt.Fprintln(&text, i, f.InstText(i), frames)
		}
	}
	note(check())
	return text.String(), first
}

func dumpBytes(data []byte, opts elfload.Options) (string, error) {
	f, err := fromBytes(data, opts)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return dump(f)
}

func TestHeaders(t *testing.T) {
	for _, name := range []string{"app", "app-arm64"} {
		f := open(t, fixture(name), nil)
		data := testenv.ReadFile(t, f.Name())
		want, err := elf.NewFile(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		if f.Machine() != want.Machine || f.Type() != want.Type ||
			!slices.EqualFunc(f.Progs(), want.Progs,
				func(a elf.ProgHeader, b *elf.Prog) bool { return a == b.ProgHeader }) {
			t.Errorf("%s: got %v %v %+v", name, f.Machine(), f.Type(), f.Progs())
		}
		f.BuildID()[0]++ // a copy
		if id := data[sectionOf(t, data, ".note.gnu.build-id").Offset+16:][:20]; !bytes.Equal(f.BuildID(), id) {
			t.Errorf("%s: BuildID() = %x, want %x", name, f.BuildID(), id)
		}
	}
}

func TestShrinkingFile(t *testing.T) {
	path := testenv.WriteFile(t, "app", testenv.ReadFile(t, fixture("app")))
	f, err := elfload.Open(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	vaddr := symbol(t, f, "work").Addr
	if err := os.Truncate(path, 100); err != nil {
		t.Fatal(err)
	}
	if f.IsInstruction(vaddr) || f.FallsThrough(vaddr, vaddr+1) {
		t.Error("there is an instruction in code that is gone")
	}
	wantError(t, f.Err(), elfload.ErrTruncated, path, "shrunk")
	_, err = f.FuncAt(vaddr)
	wantError(t, err, elfload.ErrTruncated, path, "shrunk")
}

// A meter counts what is read.
type meter struct {
	io.ReaderAt
	bytes atomic.Int64
}

func (m *meter) ReadAt(p []byte, offset int64) (int, error) {
	m.bytes.Add(int64(len(p)))
	return m.ReaderAt.ReadAt(p, offset)
}

func TestReadsFollowQuestions(t *testing.T) {
	path := buildGo(t, "amd64")
	vaddr := symbol(t, open(t, path, nil), "main.main").Addr
	data := testenv.ReadFile(t, path)
	m := &meter{ReaderAt: bytes.NewReader(data)}
	f, err := elfload.NewFile(m, int64(len(data)), nil)
	if err != nil {
		t.Fatal(err)
	}
	if n := m.bytes.Load(); n > 16<<10 {
		t.Errorf("NewFile read %d bytes", n)
	}
	if !f.IsInstruction(vaddr) || len(framesAt(t, f, vaddr)) != 1 {
		t.Error("main.main is not there")
	}
	if n := m.bytes.Load(); n > int64(len(data))/4 {
		t.Errorf("one address cost %d bytes of %d", n, len(data))
	}
}

func TestUseAfterClose(t *testing.T) {
	f, err := elfload.Open(fixture("app-probes"), nil)
	if err != nil {
		t.Fatal(err)
	}
	sym := symbol(t, f, "work")
	frames := framesAt(t, f, sym.Addr)
	if err := errors.Join(f.Close(), f.Close()); err != nil {
		t.Fatal(err)
	}
	if sym.Name != "work" || frames[0].Func != "work" || frames[0].File != "/src/app.cpp" {
		t.Errorf("after Close the results are %+v and %+v", sym, frames)
	}
	_, err = dump(f)
	wantError(t, err, fs.ErrClosed)

	// Nor does a closed File open another.
	f, err = elfload.Open(fixture("app-stripped"), nil)
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, f.Close(), nil)
	wantError(t, f.CheckDebugInfo(), fs.ErrClosed)
	checkLines(t, f.FilesRead(), []string{f.Name()})
}

func TestConcurrentUse(t *testing.T) {
	for _, name := range append([]string{"app-stripped", "app-split"}, selfContained...) {
		want, err := dump(open(t, fixture(name), nil))
		if err != nil {
			t.Fatal(err)
		}
		f := open(t, fixture(name), nil)
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				if got, err := dump(f); got != want || err != nil {
					t.Errorf("%s: the answers differ (error %v)", name, err)
				}
			})
		}
		wg.Wait()
	}
}

func TestWarmQuestionsAllocateNothing(t *testing.T) {
	for _, name := range selfContained {
		f := open(t, fixture(name), nil)
		insts := slices.Collect(f.Insts(0, everything))
		frames := make([]elfload.Frame, 0, 8)
		if n := testing.AllocsPerRun(3, func() {
			for _, i := range insts {
				frames, _ = f.AppendFrames(frames[:0], i.Addr)
				_, _ = f.FuncAt(i.Addr)
				f.InstAt(i.Addr)
				f.CallBefore(i.Addr)
				f.FallsThrough(i.Addr, i.Addr+9)
			}
		}); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}
