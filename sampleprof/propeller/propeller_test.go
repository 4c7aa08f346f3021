package propeller_test

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/propeller"
)

// record returns an entry of the map for a function at addr, with blocks of some sizes.
func record(addr uint64, sizes ...byte) []byte {
	data := append(binary.LittleEndian.AppendUint64([]byte{3, 0}, addr), byte(len(sizes)))
	for id, size := range sizes {
		data = append(data, byte(id), 0, size, 0)
	}
	return data
}

// twoBlocks returns the map of a toy's first function, {"jcc 1", "ret"}, with other ids.
func twoBlocks(first, second byte) []byte {
	const fallsThrough = 8
	return append(binary.LittleEndian.AppendUint64([]byte{3, 0}, toyBase), 2, first, 0, 10, fallsThrough, second, 0, 5, 0)
}

func TestBadInput(t *testing.T) {
	y := newToy(toyFunc{"f", []string{"jcc 1", "ret"}}, toyFunc{"g", []string{"ret"}})
	g := y.starts["g"][0]
	inF := new(lbr.Counts)
	y.run(inF, 100, "f", 0, 1)
	afterEntry := new(lbr.Counts)
	y.run(afterEntry, 100, "f", 1)
	ofApp, _ := fixture(t, "app")
	const noBlocks = 0x10
	withoutBlocks := append(binary.LittleEndian.AppendUint64([]byte{3, noBlocks}, toyBase), 2)
	for _, tt := range []struct {
		name     string
		counts   *lbr.Counts
		blockMap []byte
		want     error
		says     string
	}{
		{"no map", inF, nil, elfload.ErrNoBlockMap, "-fbasic-block-address-map"},
		{"a map without blocks", inF, withoutBlocks, elfload.ErrNoBlockMap, "skip-bb-entries"},
		{"a later version", inF, []byte{6, 0, 0}, elfload.ErrUnsupported, "version 6"},
		{"no counts", new(lbr.Counts), y.blockMap(), propeller.ErrNoSamples, "nothing was counted"},
		{"counts outside the map", inF, record(g, 5), propeller.ErrNoSamples, "-fbasic-block-address-map"},
		{"a block that begins within an instruction", inF, record(toyBase, 6, 9), propeller.ErrNoSamples, "does not match"},
		{"a function that overlaps the next", inF, append(record(toyBase, 10, 7), record(g, 5)...), propeller.ErrNoSamples, "does not match"},
		{"no block 0", inF, twoBlocks(7, 1), propeller.ErrNoSamples, "does not match"},
		{"several maps of one address", inF, slices.Repeat(y.blockMap(), 2), propeller.ErrNoSamples, "--icf"},
		{"a function without a symbol", afterEntry, record(toyBase+1, 9, 5), propeller.ErrNoSamples, "without a symbol"},
		{"counts of another build", ofApp, y.blockMap(), lbr.ErrOtherBuild, "another build"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := propeller.Layout(t.Context(), tt.counts, y.openWithMap(t, tt.blockMap), nil)
			if !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.says) {
				t.Errorf("Layout: %v; want %v, saying %q", err, tt.want, tt.says)
			}
		})
	}
}

func TestCodeOutsideTheMapIsNoted(t *testing.T) {
	y := newToy(toyFunc{"f", []string{"ret"}}, toyFunc{"g", []string{"ret"}})
	counts := new(lbr.Counts)
	y.run(counts, 70, "f", 0)
	y.run(counts, 30, "g", 0)
	r := layOut(t, counts, y.openWithMap(t, record(toyBase, 5)))
	if !strings.Contains(r.notes, "30%") || r.order != "f\n" {
		t.Errorf("got the notes %q and the order %q", r.notes, r.order)
	}
}

// With -fsplit-stack the compiler puts a block before its first.
func TestEntryNeedNotBeBlock0(t *testing.T) {
	y := newToy(toyFunc{"f", []string{"jcc 1", "ret"}})
	counts := new(lbr.Counts)
	y.run(counts, 100, "f", 0, 1)
	blockMap := twoBlocks(1, 0)
	if got := layOut(t, counts, y.openWithMap(t, blockMap)).clusters; got != "v1\nf f\nc 1 0\n" {
		t.Errorf("the file is %q", got)
	}
}

func TestContextsAreAddedUp(t *testing.T) {
	flat, bin := fixture(t, "app")
	nested := new(lbr.Counts)
	callers := []uint64{toyBase}
	for r, n := range flat.Total().Ranges() {
		nested.AddRange(nil, r, n/3)
		nested.AddRange(callers, r, n-n/3)
	}
	for b, n := range flat.Total().Branches() {
		nested.AddBranch(callers, b, n)
	}
	got, want := layOut(t, nested, bin), layOut(t, flat, bin)
	if got.clusters != want.clusters || got.order != want.order {
		t.Errorf("with contexts:\n%s%s\nflat:\n%s%s", got.clusters, got.order, want.clusters, want.order)
	}
}

func TestCanceled(t *testing.T) {
	counts, bin := fixture(t, "app")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := propeller.Layout(ctx, counts, bin, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("Layout: %v, want %v", err, context.Canceled)
	}
}

func TestWriteDir(t *testing.T) {
	counts, bin := fixture(t, "app")
	r := layOut(t, counts, bin)
	dir := filepath.Join(t.TempDir(), "new", "profiles")
	clusters, order := filepath.Join(dir, propeller.ClustersFile), filepath.Join(dir, propeller.OrderFile)
	if err := r.WriteDir(dir); err != nil {
		t.Fatal(err)
	}
	if string(testenv.ReadFile(t, clusters)) != r.clusters || string(testenv.ReadFile(t, order)) != r.order {
		t.Error("the files are not what the writers give")
	}

	// If one file cannot be written, the other stays as it was.
	if err := errors.Join(os.Remove(order), os.Mkdir(order, 0o755), os.WriteFile(clusters, []byte("old"), 0o644)); err != nil {
		t.Fatal(err)
	}
	if err := r.WriteDir(dir); err == nil {
		t.Error("WriteDir replaced a directory")
	}
	if got := string(testenv.ReadFile(t, clusters)); got != "old" {
		t.Errorf("after a failure, %s holds %q", propeller.ClustersFile, got)
	}
}

func TestWriteErrors(t *testing.T) {
	counts, bin := fixture(t, "app")
	prof, empty := layOut(t, counts, bin), new(propeller.Profile)
	reader, closed := io.Pipe()
	_ = reader.Close()
	for _, err := range []error{prof.WriteClusters(closed), prof.WriteOrder(closed)} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("a write to a closed pipe gave %v", err)
		}
	}
	for _, err := range []error{empty.WriteClusters(io.Discard), empty.WriteOrder(io.Discard), empty.WriteDir(t.TempDir())} {
		if !errors.Is(err, propeller.ErrNoSamples) {
			t.Errorf("writing the zero Profile gave %v", err)
		}
	}
}

// FuzzLayout holds that no map and no counts give a file at which the compiler would stop.
func FuzzLayout(f *testing.F) {
	y := newToy(
		toyFunc{"f", []string{"jcc 3", "call g", "empty", "jcc 0, jcc 1", "ret", "pad, jmp 2"}},
		toyFunc{"g", []string{"jcc 0", "ret"}},
	)
	f.Add(y.blockMap(), []byte{0, 4, 200, 4, 19, 201, 19, 39, 8, 14, 49, 9}, false)
	f.Add(y.blockMap(), []byte{0, 0, 200, 19, 19, 20}, true)
	f.Fuzz(func(t *testing.T, blockMap, entries []byte, addressesOnly bool) {
		bin := y.openWithMap(t, blockMap)
		counter := lbr.NewCounter(bin, &lbr.Options{AddressesOnly: addressesOnly})
		for i := 0; addressesOnly && i < len(entries); i++ {
			counter.Add(lbr.Sample{Stack: []uint64{toyBase + uint64(entries[i])}})
		}
		counts := counter.Drain()
		for ; !addressesOnly && len(entries) >= 3; entries = entries[3:] {
			a, b, n := toyBase+uint64(entries[0]), toyBase+uint64(entries[1]), uint64(1)<<(entries[2]/4)
			if entries[2]%2 == 0 {
				counts.AddRange(nil, lbr.Range{Start: a, End: b}, n)
			} else {
				counts.AddBranch(nil, lbr.Branch{From: a, To: b}, n)
			}
		}
		if _, err := propeller.Layout(t.Context(), counts, bin, nil); err != nil {
			return
		}
		r := layOut(t, counts, bin)
		if strings.Count(r.clusters, "f f\n") > 1 {
			t.Errorf("a function has two entries:\n%s", r.clusters)
		}
		for name, blocks := range r.blocks() {
			ids := slices.Sorted(strings.FieldsSeq(blocks))
			if len(ids) == 0 || len(slices.Compact(slices.Clone(ids))) != len(ids) {
				t.Errorf("the blocks of %s are %q", name, blocks)
			}
		}
	})
}
