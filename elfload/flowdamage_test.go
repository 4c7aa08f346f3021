package elfload_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

var flowFixtures = []string{"flow", "flow-arm64"}

// dumpFlow asks everything about the flow of control.
func dumpFlow(f *elfload.File) (string, error) {
	var text strings.Builder
	check := f.Watch()
	parts := functions(f)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		for range f.JumpTables(parts[name]) {
			fmt.Fprintln(&text, "table in", name)
		}
	}
	for i := range f.Insts(0, everything) {
		if pad, ok := f.LandingPad(i.Addr); ok {
			fmt.Fprintln(&text, "pad", i.Addr, pad)
		}
		if f.NeverReturns(i.Addr) {
			fmt.Fprintln(&text, "dead end", i.Addr)
		}
		if i.Kind == elfload.Call && !f.MayReturnTo(i.Addr, i.Addr) {
			fmt.Fprintln(&text, "no way back", i.Addr)
		}
	}
	return text.String(), check()
}

// flowError returns the first error that dumpFlow meets in a binary.
func flowError(data []byte, opts elfload.Options) error {
	f, err := fromBytes(data, opts)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = dumpFlow(f)
	return err
}

func TestDamagedFlowTables(t *testing.T) {
	for _, name := range flowFixtures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data := testenv.ReadFile(t, fixture(name))
			for _, section := range []string{".rodata", ".gcc_except_table", ".eh_frame", ".rela.dyn", ".dynsym", ".plt"} {
				const places = 23
				s := sectionOf(t, data, section)
				for n := range uint64(places) {
					damaged := slices.Clone(data)
					damaged[s.Offset+n*s.Size/places] ^= []byte{0xff, 0x80, 0x04}[n%3]
					err := flowError(damaged, elfload.Options{})
					if err != nil && !errors.Is(err, elfload.ErrMalformed) && !errors.Is(err, elfload.ErrUnsupported) {
						t.Errorf("with damage in %s: got error %v, want none or a fault of the format", section, err)
					}
				}
			}
		})
	}
}

func TestDamagedLSDAIsLocated(t *testing.T) {
	data := testenv.ReadFile(t, fixture("flow"))
	data[sectionOf(t, data, ".gcc_except_table").Offset] = 0x07 // the encoding of LPStart
	err := flowError(data, elfload.Options{})
	wantError(t, err, elfload.ErrMalformed, "section .gcc_except_table, offset 0x1", "pointer encoding")
}

func TestFlowAfterAFailedRead(t *testing.T) {
	for _, name := range flowFixtures {
		store := &flakyStore{binary: testenv.ReadFile(t, fixture(name)), failure: errDisk}
		want, err := dumpFlow(store.open(t, 0))
		for _, fact := range []string{"table", "pad", "dead end"} {
			if err != nil || !strings.Contains(want, fact) {
				t.Fatalf("%s has no %s; the error is %v", name, fact, err)
			}
		}
		for n := range store.operations.Load() {
			f := store.open(t, n+1)
			if _, err := dumpFlow(f); !errors.Is(err, errDisk) {
				t.Errorf("%s: operation %d failed, but the error is %v", name, n+1, err)
			}
			if got, err := dumpFlow(f); got != want || err != nil {
				t.Errorf("%s: after operation %d failed, the answers differ; the error is %v", name, n+1, err)
			}
		}
	}
}

func TestFlowConcurrently(t *testing.T) {
	want, _ := dumpFlow(open(t, fixture("flow"), nil))
	f := open(t, fixture("flow"), nil)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if got, _ := dumpFlow(f); got != want {
				t.Error("the answers differ from those to one goroutine")
			}
		})
	}
	wg.Wait()
}
