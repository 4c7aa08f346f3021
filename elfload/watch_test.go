package elfload_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

var errDisk = errors.New("disk failure")

// A flakyStore holds a binary and its debug files. It counts reads and calls of
// the resolver as operations, and fails one of them.
type flakyStore struct {
	binary  []byte
	others  map[string][]byte // by the base of a request's path
	failure error

	operations atomic.Int64
	failAt     int64
}

func (s *flakyStore) fails() bool  { return s.operations.Add(1) == s.failAt }
func (s *flakyStore) failed() bool { return s.operations.Load() >= s.failAt }

type flakyFile struct {
	store *flakyStore
	data  []byte
}

func (f flakyFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.store.fails() {
		return 0, f.store.failure
	}
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

func (s *flakyStore) resolve(req elfload.Request) (elfload.Source, error) {
	if s.fails() {
		return elfload.Source{}, s.failure
	}
	data := s.others[path.Base(req.Path)]
	if data == nil {
		return elfload.Source{}, nil
	}
	return elfload.Source{Name: req.Path, Reader: flakyFile{s, data}, Size: int64(len(data))}, nil
}

// open returns a File whose n-th operation after opening fails.
func (s *flakyStore) open(t *testing.T, n int64) *elfload.File {
	t.Helper()
	s.failAt = 0
	opts := &elfload.Options{Name: "app", Resolver: s.resolve}
	f, err := elfload.NewFile(flakyFile{s, s.binary}, int64(len(s.binary)), opts)
	if err != nil {
		t.Fatal(err)
	}
	s.operations.Store(0)
	s.failAt = n
	return f
}

// forEachStore tests with each kind of binary and of debug file.
func forEachStore(t *testing.T, test func(*testing.T, *flakyStore)) {
	read := func(name string) []byte { return testenv.ReadFile(t, fixture(name)) }
	stores := map[string]*flakyStore{
		"debug file": {binary: read("app-stripped"), others: map[string][]byte{"app.debug": read("app.debug")}},
		"package":    {binary: read("app-split"), others: map[string][]byte{"app.dwp": read("package.dwp")}},
		"dwo files": {
			binary: read("app-split"),
			others: map[string][]byte{"app.dwo": read("app.dwo"), "util.dwo": read("util.dwo")},
		},
	}
	for _, name := range selfContained {
		stores[name] = &flakyStore{binary: read(name)}
	}
	for name, store := range stores {
		store.failure = errDisk
		t.Run(name, func(t *testing.T) { test(t, store) })
	}
}

func TestFailedReadIsReportedAndForgotten(t *testing.T) {
	// An error of a caller's may wrap those that mean something to this package.
	disguised := errors.Join(errDisk, io.EOF, elfload.ErrNoDebugInfo, elfload.ErrWrongDebugFile)
	forEachStore(t, func(t *testing.T, store *flakyStore) {
		want, err := dump(store.open(t, 0))
		if err != nil {
			t.Fatal(err)
		}
		operations := store.operations.Load()
		for _, failure := range []error{errDisk, disguised} {
			store.failure = failure
			for n := int64(1); n <= operations; n++ {
				f := store.open(t, n)
				if _, err := dump(f); !errors.Is(err, errDisk) || isBadInput(err) {
					t.Errorf("operation %d failed, but the error is %v", n, err)
				}
				if got, err := dump(f); got != want || err != nil {
					t.Errorf("after operation %d failed, the answers differ from a fresh File's (error %v)", n, err)
				}
			}
		}
	})
}

func isBadInput(err error) bool {
	for _, shared := range sharedErrors {
		if errors.Is(err, shared) {
			return true
		}
	}
	return false
}

func TestFailedReadWhileOpening(t *testing.T) {
	forEachStore(t, func(t *testing.T, store *flakyStore) {
		for n := int64(1); ; n++ {
			store.failAt = n
			store.operations.Store(0)
			_, err := elfload.NewFile(flakyFile{store, store.binary}, int64(len(store.binary)), nil)
			if !store.failed() {
				break
			}
			if !errors.Is(err, errDisk) || isBadInput(err) {
				t.Errorf("read %d failed, but the error is %v", store.failAt, err)
			}
		}
	})
}

// Each question is the first to a File here, so that it meets the failed read itself.
func TestEachQuestionReportsAFailedRead(t *testing.T) {
	type question func(f *elfload.File, vaddr uint64) string
	questions := map[string]question{
		"InstAt":       func(f *elfload.File, a uint64) string { return fmt.Sprint(f.InstAt(a)) },
		"SymbolAt":     func(f *elfload.File, a uint64) string { return fmt.Sprint(f.SymbolAt(a)) },
		"Symbol":       func(f *elfload.File, _ uint64) string { return fmt.Sprint(f.Symbol("work")) },
		"IsEntry":      func(f *elfload.File, a uint64) string { return fmt.Sprint(f.IsEntry(a)) },
		"HasProbes":    func(f *elfload.File, _ uint64) string { return fmt.Sprint(f.HasProbes()) },
		"FallsThrough": func(f *elfload.File, a uint64) string { return fmt.Sprint(f.FallsThrough(a, a+1)) },
		"MayReturnTo":  func(f *elfload.File, a uint64) string { return fmt.Sprint(f.MayReturnTo(a, a)) },
		"InPrologue":   func(f *elfload.File, a uint64) string { return fmt.Sprint(f.InPrologueOrEpilogue(a)) },
		"CheckDebug":   func(f *elfload.File, _ uint64) string { return fmt.Sprint(f.CheckDebugInfo() == nil) },
	}
	forEachStore(t, func(t *testing.T, store *flakyStore) {
		vaddr := allFuncs(t, store.open(t, 0))[0].Spans[0].Start
		for name, ask := range questions {
			want := ask(store.open(t, 0), vaddr)
			for n := range store.operations.Load() {
				f := store.open(t, n+1)
				check := f.Watch()
				ask(f, vaddr)
				checkAgain := f.Watch()
				got := ask(f, vaddr)
				if !errors.Is(check(), errDisk) {
					t.Errorf("%s: operation %d failed, but the error is %v", name, n+1, check())
				}
				if got != want || checkAgain() != nil {
					t.Errorf("%s after operation %d failed = %s, %v, want %s", name, n+1, got, checkAgain(), want)
				}
			}
		}
	})
}

// Probes tells functions of one name apart by their symbols and instructions.
func TestProbesReturnsAFailedRead(t *testing.T) {
	store := &flakyStore{binary: testenv.ReadFile(t, fixture("app-probes-namesakes")), failure: errDisk}
	for _, fn := range allFuncs(t, store.open(t, 0)) {
		for n := int64(1); ; n++ {
			_, err := store.open(t, n).Probes(fn)
			if !store.failed() {
				break
			}
			if !errors.Is(err, errDisk) {
				t.Errorf("Probes(%s): read %d failed, but the error is %v", fn.Name, n, err)
			}
		}
	}
}

func TestConcurrentRunsAreRightOrFail(t *testing.T) {
	forEachStore(t, func(t *testing.T, store *flakyStore) {
		want, _ := dump(store.open(t, 0))
		for n := range store.operations.Load() {
			f := store.open(t, n+1)
			var wg sync.WaitGroup
			var failures atomic.Int32
			for range 4 {
				wg.Go(func() {
					got, err := dump(f)
					if err != nil {
						failures.Add(1)
					} else if got != want {
						t.Errorf("operation %d failed, and a run is wrong with no error", n+1)
					}
				})
			}
			wg.Wait()
			if failures.Load() == 0 {
				t.Errorf("operation %d failed, and no run did", n+1)
			}
		}
	})
}

func TestWatchSeesAKeptFaultAgain(t *testing.T) {
	store := &flakyStore{binary: testenv.ReadFile(t, fixture("app"))}
	vaddr := symbol(t, store.open(t, 0), "work").Addr
	const linkAfterOffset = 16
	symtab := offsetField(store.binary, sectionOf(t, store.binary, ".symtab"))
	store.binary[symtab+linkAfterOffset] = 0xff // the section of the names
	f := store.open(t, 0)

	first := f.Watch()
	f.IsInstruction(vaddr)
	operations := store.operations.Load()
	second := f.Watch()
	wantError(t, second(), nil)
	f.IsInstruction(vaddr)
	third := f.Watch()

	wantError(t, first(), elfload.ErrMalformed)
	wantError(t, second(), elfload.ErrMalformed)
	wantError(t, third(), nil)
	wantError(t, f.Err(), elfload.ErrMalformed)
	if got := store.operations.Load(); got != operations {
		t.Errorf("meeting the fault again cost %d reads", got-operations)
	}
}

func TestMissingFileIsAskedForOnce(t *testing.T) {
	store := &flakyStore{binary: testenv.ReadFile(t, fixture("app-stripped"))}
	f := store.open(t, 0)
	wantError(t, f.CheckDebugInfo(), elfload.ErrNoDebugInfo)
	operations := store.operations.Load()
	wantError(t, f.CheckDebugInfo(), elfload.ErrNoDebugInfo)
	if got := store.operations.Load(); got != operations {
		t.Errorf("asking again cost %d operations", got-operations)
	}
}
