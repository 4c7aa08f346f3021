package perf_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

const rx = mmap.Read | mmap.Exec

// pipe returns a reader of data that cannot seek.
func pipe(data []byte) io.Reader { return struct{ io.Reader }{bytes.NewReader(data)} }

// sources are the two ways for a recording to arrive.
var sources = map[string]func([]byte) io.Reader{
	"file": func(data []byte) io.Reader { return bytes.NewReader(data) },
	"pipe": pipe,
}

// A recording is all that a Reader delivered.
type recording struct {
	records []perf.Record
	perf.Info
}

func tryRead(src io.Reader, opts *perf.ReadOptions) (recording, error) {
	r, err := perf.NewReader(src, opts)
	if err != nil {
		return recording{}, err
	}
	return drain(r)
}

func drain(r *perf.Reader) (rec recording, err error) {
	defer r.Close()
	for {
		record, err := r.Next()
		if err != nil {
			rec.Info = r.Info()
			if err == io.EOF { //nolint:errorlint // a wrapped one is a failure
				return rec, nil
			}
			return rec, err
		}
		if s, ok := record.(*perf.Sample); ok {
			s = new(*s)
			s.Stack = slices.Clone(s.Stack)
			s.StackFiles = slices.Clone(s.StackFiles)
			s.Branches = slices.Clone(s.Branches)
			record = s
		}
		rec.records = append(rec.records, record)
	}
}

func read[T string | []byte](t testing.TB, data T) recording {
	t.Helper()
	return readFrom(t, bytes.NewReader([]byte(data)), nil)
}

func readFrom(t testing.TB, src io.Reader, opts *perf.ReadOptions) recording {
	t.Helper()
	rec, err := tryRead(src, opts)
	if err != nil {
		t.Fatalf("reading: %v", err)
	}
	return rec
}

func readPath(t testing.TB, path string) recording {
	t.Helper()
	r, err := perf.Open(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	rec, err := drain(r)
	if err != nil {
		t.Fatal(err)
	}
	return rec
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	return testenv.ReadFile(t, filepath.Join("testdata", name))
}

// only returns the records of one type.
func only[T perf.Record](records []perf.Record) []T {
	var found []T
	for _, r := range records {
		if r, ok := r.(T); ok {
			found = append(found, r)
		}
	}
	return found
}

// ignore leaves the fields of these names out of a comparison, in any type.
func ignore(names ...string) cmp.Option {
	return cmp.FilterPath(func(p cmp.Path) bool {
		field, ok := p.Last().(cmp.StructField)
		return ok && slices.Contains(names, field.Name())
	}, cmp.Ignore())
}

// quickBranches spares comparisons a walk through each branch.
var quickBranches = cmp.FilterValues(func(a, b []lbr.Branch) bool { return len(a)+len(b) > 0 },
	cmp.Comparer(slices.Equal[[]lbr.Branch]))

func check[T any](t testing.TB, what string, got, want T, opts ...cmp.Option) {
	t.Helper()
	opts = append(opts, ignore("_"), cmpopts.EquateEmpty(), quickBranches)
	if !cmp.Equal(want, got, opts...) {
		t.Errorf("%s (-want +got):\n%.3000s", what, cmp.Diff(want, got, opts...))
	}
}

// checkRecords compares long lists of records, but for their events.
func checkRecords(t testing.TB, what string, got, want []perf.Record) {
	t.Helper()
	same := func(a, b perf.Record) bool {
		x, _ := a.(*perf.Sample)
		y, _ := b.(*perf.Sample)
		if x == nil || y == nil {
			return reflect.DeepEqual(a, b)
		}
		return x.PID == y.PID && x.TID == y.TID && x.Time == y.Time && x.IP == y.IP &&
			x.Period == y.Period && x.Repeat == y.Repeat && slices.Equal(x.Stack, y.Stack) &&
			slices.Equal(x.StackFiles, y.StackFiles) && slices.Equal(x.Branches, y.Branches)
	}
	if !slices.EqualFunc(got, want, same) {
		check(t, what, got, want, ignore("Event"))
	}
}

func checkError(t testing.TB, err, want error, mention string) {
	t.Helper()
	if !errors.Is(err, want) || !bytes.Contains([]byte(err.Error()), []byte(mention)) {
		t.Errorf("got error %v, want %q with %q in it", err, want, mention)
	}
}

// branches pairs up addresses as source and target.
func branches(addrs ...uint64) []lbr.Branch {
	var list []lbr.Branch
	for pair := range slices.Chunk(addrs, 2) {
		list = append(list, lbr.Branch{From: pair[0], To: pair[1]})
	}
	return list
}

// story returns a seeded recording of two processes, in time order.
func story(seed uint64, samples int, stacks bool) []perf.Record {
	rng := rand.New(rand.NewPCG(seed, 0))
	bases := []uint64{0x400000, 0x55d0c0de0000, 0x55d0c0de0000, 0x7f68c5700000, 0xffffffff81000000, 0x1000}
	addr := func() uint64 { return bases[rng.IntN(len(bases))] + rng.Uint64N(0x10000) }
	time := perf.Time(1e9)
	now := func() perf.Time {
		time += 1000
		return time
	}
	records := []perf.Record{
		&perf.Comm{PID: 100, TID: 100, Time: now(), Name: "my app: 2", Exec: true},
		&perf.Mmap{PID: 100, TID: 100, Time: now(),
			Mapping: mmap.Mapping{Start: 0x55d0c0de0000, Size: 0x10000, Offset: 0x1000,
				Perm: rx, Path: "/opt/my (old) app/[1] (deleted)", BuildID: "\x01\x02\x03\x04\x05\x06\x07\x08"}},
		&perf.Fork{PID: 100, TID: 101, Parent: 100, ParentTID: 100, Time: now()},
		&perf.Fork{PID: 2000000, TID: 2000000, Parent: 100, ParentTID: 101, Time: now()},
	}
	for i := range samples {
		s := &perf.Sample{PID: 100, TID: 100 + perf.TID(rng.IntN(2)), Time: now(), IP: addr(),
			Period: 1 + rng.Uint64N(200000), Repeat: 1}
		if i%3 == 2 {
			s.PID, s.TID = 2000000, 2000000
		}
		if stacks {
			s.Stack = []uint64{s.IP, 0x400100, 0x400000 + rng.Uint64N(0x1000)}[:1+rng.IntN(3)]
		}
		for range 1 + rng.IntN(32) {
			s.Branches = append(s.Branches, lbr.Branch{From: addr(), To: addr()})
		}
		records = append(records, s)
		if i%50 == 2 {
			records = append(records, &perf.Mmap{PID: 100, TID: 101, Time: now(),
				Mapping: mmap.Mapping{Start: 0x7e0000000000, Size: 0x2000, Perm: mmap.Perm(i % 8),
					Path: "/lib/libx.so"}})
		}
	}
	return append(records, &perf.Lost{Time: now(), Samples: 7}, &perf.Exit{PID: 100, TID: 101, Time: now()})
}

func gzipped(t testing.TB, data []byte) []byte {
	t.Helper()
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, err := w.Write(data)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func zstded(data []byte) []byte { return zstd.EncodeTo(nil, data) }
