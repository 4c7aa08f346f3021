package profgen_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func TestEqualEventsAreOne(t *testing.T) {
	a := load(t, "pie/app")
	records := a.Maps()
	for part := range slices.Chunk(a.samples, 50) {
		eventOfOneCPU := *branches
		records = append(records, a.Samples(&eventOfOneCPU, part)...)
	}
	source := script(records)
	got, report := generate(t, a.Bin, []profgen.Recording{{Source: &source}}, nil)
	if diff := cmp.Diff(a.plain(t, branches, a.samples), text(t, got)); diff != "" || report.Used != numSamples {
		t.Errorf("%sprofile (-want +got):\n%s", report, diff)
	}
}

// Two events of one name, with equally many samples, must not be told apart by chance.
func TestTiedEventsAreChosenAlike(t *testing.T) {
	a := load(t, "pie/app")
	for range 10 {
		source := script(slices.Concat(a.record(branches), a.Samples(hybrid, a.samples)))
		if _, report := generate(t, a.Bin, []profgen.Recording{{Source: &source}}, nil); report.Method != profgen.Contexts {
			t.Fatalf("want the event with call stacks:\n%s", report)
		}
	}
}

// failingScript is a Source that ends with an error.
type failingScript struct {
	script
	err error
}

func (f *failingScript) ReadBatch(b *perf.Batch) error {
	if len(f.script) == 0 {
		return f.err
	}
	return f.script.ReadBatch(b)
}

// pprofOf returns a pprof profile of the app's samples.
func pprofOf(t *testing.T, a app, compressed bool) []byte {
	t.Helper()
	m := a.Maps()[0].(*perf.Mmap).Mapping
	prof := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "cpu", Unit: "nanoseconds"}},
		Mapping: []*profile.Mapping{
			{ID: 1, Start: uint64(m.Start), Limit: uint64(m.End()), Offset: uint64(m.Offset), File: m.Path},
		},
	}
	for i, s := range slices.Repeat(a.samples, 10) {
		loc := &profile.Location{ID: uint64(i + 1), Mapping: prof.Mapping[0], Address: s.Stack[0] + a.Bias}
		prof.Location = append(prof.Location, loc)
		prof.Sample = append(prof.Sample, &profile.Sample{Location: []*profile.Location{loc}, Value: []int64{int64(i + 1)}})
	}
	write := prof.WriteUncompressed
	if compressed {
		write = prof.Write
	}
	var data bytes.Buffer
	if err := write(&data); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

// A failure of the input is passed on as it is. It is neither an end nor bad input,
// even if it wraps the error that would mean so.
func TestFailingInputs(t *testing.T) {
	a := load(t, "pie/app")
	inputs := map[string][]byte{
		"perf.data":     simulate.Data(t, a.record(branches)),
		"text":          simulate.Text(a.record(branches)),
		"pprof":         pprofOf(t, a, false),
		"gzipped pprof": pprofOf(t, a, true),
	}
	for _, failure := range []error{
		errors.New("the disk failed"),
		fmt.Errorf("connection lost: %w", io.EOF),
		fmt.Errorf("connection lost: %w", io.ErrUnexpectedEOF),
	} {
		recordings := map[string]profgen.Recording{"a Source": {Source: &failingScript{a.record(branches), failure}}}
		for name, data := range inputs {
			for _, size := range []int{10, len(data) - 10, len(data)} {
				reader := io.MultiReader(bytes.NewReader(data[:size]), iotest.ErrReader(failure))
				recordings[fmt.Sprintf("%d bytes of %s", size, name)] = profgen.Recording{Reader: reader}
			}
		}
		for name, recording := range recordings {
			_, _, err := profgen.Generate(t.Context(), a.Bin, []profgen.Recording{recording}, nil)
			if !errors.Is(err, failure) || errors.Is(err, pgokit.ErrMalformed) || errors.Is(err, pgokit.ErrTruncated) {
				t.Errorf("%s, then %q: Generate = %v, want that failure", name, failure, err)
			}
		}
	}
}

func TestBadPprof(t *testing.T) {
	a := load(t, "pie/app")
	plain, gzipped := pprofOf(t, a, false), pprofOf(t, a, true)
	for _, tt := range []struct {
		name    string
		data    []byte
		maxSize int64
		want    error
	}{
		{"whole", gzipped, int64(len(plain)), nil},
		{"cut", plain[:len(plain)-1], 0, pgokit.ErrMalformed},
		{"cut inside the gzip stream", gzipped[:len(gzipped)-20], 0, pgokit.ErrTruncated},
		{"too large", plain, int64(len(plain) - 1), pgokit.ErrLimit},
		{"too large when decompressed", gzipped, int64(len(plain) - 1), pgokit.ErrLimit},
	} {
		opts := &profgen.CountOptions{Read: perf.ReadOptions{MaxDecompressedSize: tt.maxSize}}
		if _, _, err := profgen.Count(t.Context(), a.Bin, recording(tt.data), opts); !errors.Is(err, tt.want) {
			t.Errorf("%s: Count = %v, want %v", tt.name, err, tt.want)
		}
	}
}

// flakyFile fails one read: the one that finds readsLeft at 0.
type flakyFile struct {
	io.ReaderAt
	readsLeft atomic.Int64
}

var errFlaky = errors.New("the network file system timed out")

func (f *flakyFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.readsLeft.Add(-1) == -1 {
		return 0, errFlaky
	}
	return f.ReaderAt.ReadAt(p, offset)
}

// openFlaky opens a binary, which then fails one read after some good ones.
func openFlaky(t *testing.T, data []byte, goodReads int64) (*elfload.File, *flakyFile) {
	t.Helper()
	file := &flakyFile{ReaderAt: bytes.NewReader(data)}
	file.readsLeft.Store(-1)
	bin, err := elfload.NewFile(file, int64(len(data)), &elfload.Options{Name: "app"})
	if err != nil {
		t.Fatal(err)
	}
	file.readsLeft.Store(goodReads)
	return bin, file
}

func TestAFailedReadFailsOnlyItsOwnRun(t *testing.T) {
	for _, build := range []string{"pie/app", "probes/app"} {
		a := load(t, build)
		want := a.plain(t, hybrid, a.samples)
		data := testenv.ReadFile(t, a.Bin.Name())
		for goodReads := int64(0); ; goodReads++ {
			bin, file := openFlaky(t, data, goodReads)
			first, _, err := profgen.Generate(t.Context(), bin, asData(t, a.record(hybrid)), nil)
			if file.readsLeft.Load() >= 0 {
				if goodReads == 0 {
					t.Fatalf("%s: the run read nothing", build)
				}
				break
			}
			if !errors.Is(err, errFlaky) && (err != nil || text(t, first) != want) {
				t.Errorf("%s, read %d fails: Generate = %v, want that failure or the right profile", build, goodReads, err)
			}
			second, _ := generate(t, bin, asData(t, a.record(hybrid)), nil)
			if diff := cmp.Diff(want, text(t, second)); diff != "" {
				t.Errorf("%s, after read %d failed (-want +got):\n%s", build, goodReads, diff)
			}
		}
	}
}

// Within Generate, each step's check of the reads could cover for another's.
func TestEveryCallNoticesAFailedRead(t *testing.T) {
	a := load(t, "pie/app")
	data := testenv.ReadFile(t, a.Bin.Name())
	countsOf := func(bin *elfload.File) (string, error) {
		counts, _, err := profgen.Count(t.Context(), bin, asData(t, a.record(branches)), nil)
		if err != nil {
			return "", err
		}
		var b strings.Builder
		err = counts.Write(&b, nil)
		return b.String(), err
	}
	stored, err := countsOf(a.Bin)
	if err != nil {
		t.Fatal(err)
	}
	counts, _, err := profgen.Count(t.Context(), a.Bin, asData(t, a.record(hybrid)), nil)
	if err != nil {
		t.Fatal(err)
	}
	textOf := func(profile *sampleprof.Profile, err error) (string, error) {
		if err != nil {
			return "", err
		}
		return text(t, profile), nil
	}
	contexts, _ := generate(t, a.Bin, asData(t, a.record(hybrid)), allContexts())
	for name, call := range map[string]func(*elfload.File) (string, error){
		"Count": countsOf,
		"Symbolize": func(bin *elfload.File) (string, error) {
			return textOf(profgen.Symbolize(t.Context(), counts, bin, nil))
		},
		"Refine": func(bin *elfload.File) (string, error) {
			return textOf(profgen.Refine(t.Context(), contexts, bin, nil))
		},
		"Unsymbolized.Read": func(bin *elfload.File) (string, error) {
			return "", new(profgen.Unsymbolized).Read(strings.NewReader(stored), bin, &profgen.TextOptions{Base: profgen.NoBase})
		},
	} {
		want, err := call(a.Bin)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for goodReads := int64(0); ; goodReads++ {
			bin, file := openFlaky(t, data, goodReads)
			got, err := call(bin)
			if file.readsLeft.Load() >= 0 {
				break
			}
			if !errors.Is(err, errFlaky) && (err != nil || got != want) {
				t.Errorf("%s, read %d fails: the error is %v, want that failure or the right result", name, goodReads, err)
			}
		}
	}
}

// perf record -e cycles -e cycles samples the same work twice.
func TestARecordingsEqualEventsStayApart(t *testing.T) {
	a := load(t, "pie/app")
	twin := &perf.Event{Name: "cycles:x", HasBranches: true}
	data := simulate.Data(t, slices.Concat(a.record(branches), a.Samples(twin, a.samples[:9])))
	data = bytes.ReplaceAll(data, []byte(twin.Name), []byte(branches.Name))
	if _, report := generate(t, a.Bin, recording(data), nil); report.DroppedFor(profgen.OtherEvent) != 9 {
		t.Errorf("want the second event's 9 samples dropped:\n%s", report)
	}
}

func TestAnUnreadableBinaryIsNoMismatch(t *testing.T) {
	a := load(t, "pie/app")
	call := firstInst(t, a.Bin, a.addr(t, "step"), elfload.IndirectCall)
	closed := simulate.Open(t, a.Bin.Name())
	if err := closed.Close(); err != nil {
		t.Fatal(err)
	}
	stored := strings.NewReader(fmt.Sprintf("0\n1\n%x->%x:1\n", call.Addr, a.addr(t, "op_add")))
	err := new(profgen.Unsymbolized).Read(stored, closed, &profgen.TextOptions{Base: profgen.NoBase})
	if !errors.Is(err, fs.ErrClosed) {
		t.Errorf("Read = %v, want fs.ErrClosed", err)
	}
}
