package profdata_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/profdata"
)

func inMemory(name string, weight uint64, data []byte) profdata.Input {
	return profdata.Input{
		Path:   name,
		Weight: weight,
		Open:   func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
}

// lines makes a text profile of words.
func lines(words string) []byte {
	return []byte(strings.ReplaceAll(strings.ReplaceAll(words, " ", "\n"), "?", "** External Symbol **"))
}

func merge(t testing.TB, opts *profdata.MergeOptions, inputs ...profdata.Input) (*profdata.Profile, *profdata.Report) {
	t.Helper()
	p, report, err := profdata.Merge(t.Context(), inputs, opts)
	if err != nil {
		t.Fatalf("Merge: %v", err)
	}
	return p, report
}

func TestMerge(t *testing.T) {
	const top, hot, warm = "18446744073709551613", "18446744073709551615", "18446744073709551614"
	for _, tt := range []struct {
		name, a, b string
		weight     uint64 // of b
		want       string
		conflicts  []profdata.ConflictKind
		saturated  []string
	}{
		{name: "counters add", a: "f 1 2 3 4", b: "f 1 2 10 0 g 2 1 1", weight: 3, want: "f 1 2 33 4 g 2 1 3"},
		{
			name: "bitmaps are ORed", a: "f 1 1 1 $2 0x1 0x3", b: "f 1 1 1 $2 0x4 0x1", weight: 2,
			want: "f 1 1 3 $2 0x5 0x3",
		},
		{
			name: "new values are weighed too", a: "f 1 1 1 1 1 1 1 8:5", b: "f 1 1 1 1 1 1 2 8:1 4:10", weight: 2,
			want: "f 1 1 3 1 1 1 2 4:20 8:7",
		},
		{
			name: "equal counts go by value", a: "f 1 1 1 1 1 1 1 9:1", b: "f 1 1 1 1 1 1 1 2:1",
			want: "f 1 1 2 1 1 1 2 2:1 9:1",
		},
		{
			name: "a repeated size is one", a: "f 1 1 1 1 1 1 2 8:1 8:2", b: "g 1 1 1",
			want: "f 1 1 1 1 1 1 1 8:3 g 1 1 1",
		},
		{
			name: "unknown targets stay apart", a: "f 1 1 1 1 0 1 2 ?:1 ?:5", b: "f 1 1 1 1 0 1 1 ?:7",
			want: "f 1 1 2 1 0 1 2 ?:12 ?:1",
		},
		{
			name: "a sum saturates", a: "f 1 2 " + top + " 1", b: "f 1 2 5 1", want: "f 1 2 " + top + " 2",
			saturated: []string{"f"},
		},
		{
			name: "a product saturates", a: "f 1 1 0", b: "g 1 1 4", weight: 1 << 62, want: "f 1 1 0 g 1 1 " + top,
			saturated: []string{"g"},
		},
		{
			name: "hot beats warm", a: "f 1 1 " + warm, b: "f 1 1 " + hot + " g 1 1 " + warm, weight: 2,
			want: "f 1 1 " + hot + " g 1 1 " + warm,
		},
		{
			name: "other hash", a: "f 1 1 1", b: "f 2 1 5", want: "f 1 1 1 f 2 1 5",
			conflicts: []profdata.ConflictKind{profdata.HashConflict},
		},
		{
			name: "other counters", a: "f 1 1 1", b: "f 1 2 5 5", want: "f 1 1 1",
			conflicts: []profdata.ConflictKind{profdata.CounterConflict},
		},
		{
			name: "counts and a pseudo count", a: "f 1 1 1", b: "f 1 1 " + hot, want: "f 1 1 1",
			conflicts: []profdata.ConflictKind{profdata.CounterConflict},
		},
		{
			name: "other bitmap", a: "f 1 1 1", b: "f 1 1 5 $1 0x1", want: "f 1 1 1",
			conflicts: []profdata.ConflictKind{profdata.BitmapConflict},
		},
		{
			name: "other sites", a: "f 1 1 1", b: "f 1 1 5 1 1 1 0", want: "f 1 1 1",
			conflicts: []profdata.ConflictKind{profdata.SiteConflict},
		},
		{
			name: "a context-sensitive twin", a: ":ir f 1 1 1", b: ":csir f 0x1000000000000001 1 5",
			want: ":csir f 1 1 1 f 0x1000000000000001 1 5",
		},
		{name: "no functions, so no say", a: ":fe", b: ":ir f 1 1 1", want: ":ir f 1 1 1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, report := merge(t, nil, inMemory("a", 0, lines(tt.a)), inMemory("b", tt.weight, lines(tt.b)))
			if diff := cmp.Diff(read(t, lines(tt.want)), got, sameCounts); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			var kinds []profdata.ConflictKind
			for _, c := range report.Conflicts {
				kinds = append(kinds, c.Kind)
				if c.Name != "f" || c.FirstPath != "a" || c.Path != "b" {
					t.Errorf("conflict %v is not of f, between a and b", c)
				}
			}
			if report.Merged != 2 || !slices.Equal(kinds, tt.conflicts) ||
				!slices.Equal(report.Saturated, tt.saturated) {
				t.Errorf("report = %+v, want conflicts %v and saturated %v", report, tt.conflicts, tt.saturated)
			}
		})
	}
}

func TestMergeMixedFormatsEqualsLLVM(t *testing.T) {
	var inputs []profdata.Input
	args := []string{"merge", "--text", "-j", "1"}
	for i, name := range []string{
		"ir.profraw", "ir14.profdata", "ir.proftext", "context.profraw", "temporal.profraw", "temporal.profdata",
		"vtables.profraw",
	} {
		inputs = append(inputs, profdata.Input{Path: path(name), Weight: uint64(1 + i/2*2)})
		if name == "ir14.profdata" {
			inputs[i].Weight = 1 // LLVM does not weigh a target that is new to a site
		}
		args = append(args, fmt.Sprintf("--weighted-input=%d,%s", inputs[i].Weight, inputs[i].Path))
	}
	p, _ := merge(t, nil, inputs...)
	got := write(t, p, &profdata.WriteOptions{Format: profdata.Text, OmitVTableNames: true})
	if diff := cmp.Diff(testenv.Run(t, "llvm-profdata-22", args...), string(got)); diff != "" {
		t.Errorf("(-LLVM +ours):\n%s", diff)
	}
}

func TestMergeIgnoresOrderAndWorkers(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var inputs []profdata.Input
	for i := range 40 {
		site := profraw.Site{{Count: r.Uint64N(9)}, {Count: r.Uint64N(9)}}
		for range 20 { // more than a file can hold, in the end
			site = append(site, profraw.Value{Name: fmt.Sprint("callee", r.IntN(500)), Count: r.Uint64N(3)})
		}
		p := &profdata.Profile{
			Functions: []profdata.Function{
				{Name: "f", Counters: []uint64{r.Uint64N(99)}, Sites: profraw.Sites{Calls: []profraw.Site{site}}},
			},
		}
		inputs = append(inputs, inMemory(fmt.Sprint(i), r.Uint64N(4), write(t, p, asText)))
	}
	want, _ := merge(t, &profdata.MergeOptions{Workers: 1}, inputs...)
	if n := len(want.Functions[0].Sites.Calls[0]); n != 255 {
		t.Errorf("the site has %d values, want 255", n)
	}
	for _, workers := range []int{2, 3, 64} {
		r.Shuffle(len(inputs), func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
		got, _ := merge(t, &profdata.MergeOptions{Workers: workers}, inputs...)
		if !bytes.Equal(write(t, got, nil), write(t, want, nil)) {
			t.Errorf("%d workers and another order give other bytes", workers)
		}
	}
}

func TestBadInputs(t *testing.T) {
	raw := fixture(t, "ir.profraw")
	var overwritten bytes.Buffer
	f, _ := profraw.Read(bytes.NewReader(raw), nil)
	f.Profiles[0].Functions[5].Counters[0] = profraw.MaxCounter + 1
	if err := f.Write(&overwritten, nil); err != nil {
		t.Fatal(err)
	}
	good := profdata.Input{Path: path("ir.profraw")}
	twice, _ := merge(t, nil, good, good)
	for _, tt := range []struct {
		bad  profdata.Input
		want error
		says string
	}{
		{profdata.Input{Path: path("absent")}, fs.ErrNotExist, "absent"},
		{inMemory("cut", 1, raw[:len(raw)-8]), profdata.ErrTruncated, "offset"},
		{inMemory("overwritten", 1, overwritten.Bytes()), profdata.ErrMalformed, "overwritten"},
		{profdata.Input{Path: path("counters-only.profraw")}, profdata.ErrUnsupported, "-profile-correlate"},
		{profdata.Input{Path: path("mcdc.profraw")}, profdata.ErrKindMismatch, "ir.profraw"},
		{inMemory("entry first", 1, lines(":ir :entry_first f 1 1 1")), profdata.ErrKindMismatch, "entry first"},
		{
			inMemory("two kinds of module", 1, slices.Concat(raw, fixture(t, "mcdc.profraw"))),
			profdata.ErrKindMismatch, "module",
		},
	} {
		inputs := []profdata.Input{good, tt.bad, inMemory("killed", 1, nil), good}
		_, _, err := profdata.Merge(t.Context(), inputs, nil)
		bad, ok := errors.AsType[*profdata.InputError](err)
		if !ok || bad.Path != tt.bad.Path || !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.says) {
			t.Errorf("Merge = %v, want %v for %s, saying %q", err, tt.want, tt.bad.Path, tt.says)
		}
		got, report := merge(t, &profdata.MergeOptions{SkipBadInputs: true}, inputs...)
		if diff := cmp.Diff(twice, got); diff != "" {
			t.Errorf("%s left a trace (-want +got):\n%s", tt.bad.Path, diff)
		}
		if report.Merged != 2 || len(report.Failed) != 1 || report.Failed[0].Path != tt.bad.Path ||
			!slices.Equal(report.Empty, []string{"killed"}) {
			t.Errorf("with %s, report = %+v", tt.bad.Path, report)
		}
	}
}

// endless is a text profile that never ends, and counts how many are open.
type endless struct {
	open   *atomic.Int32
	cancel func()
}

func (e endless) Read(p []byte) (int, error) {
	e.cancel()
	return copy(p, "# more\n"), nil
}
func (e endless) Close() error {
	e.open.Add(-1)
	return nil
}

func TestMergeStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var open, opened atomic.Int32
	in := profdata.Input{Open: func() (io.ReadCloser, error) {
		open.Add(1)
		opened.Add(1)
		return endless{&open, cancel}, nil
	}}
	_, _, err := profdata.Merge(ctx, slices.Repeat([]profdata.Input{in}, 100), &profdata.MergeOptions{
		Workers:       3,
		SkipBadInputs: true,
	})
	if !errors.Is(err, context.Canceled) || open.Load() != 0 || opened.Load() > 3 {
		t.Errorf("Merge = %v, with %d inputs opened and %d still open", err, opened.Load(), open.Load())
	}
}

func TestTracesAreSampledEvenly(t *testing.T) {
	var inputs []profdata.Input
	for i := range 1000 {
		inputs = append(inputs, inMemory("", 1, lines(fmt.Sprintf(":temporal_prof_traces 1 1 %d f,f,f f 1 1 1", i))))
	}
	opts := &profdata.MergeOptions{MaxTraceLength: 2}
	p, _ := merge(t, opts, inputs...)
	early := 0
	for _, trace := range p.Traces {
		if trace.Weight < 500 {
			early++
		}
	}
	if len(p.Traces) != 100 || p.TracesSeen != 1000 || len(p.Traces[0].Functions) != 2 || early < 35 || early > 65 {
		t.Errorf("%d traces of %d seen, %d from the first half; the first is %v",
			len(p.Traces), p.TracesSeen, early, p.Traces[0])
	}
	if again, _ := merge(t, opts, inputs...); !cmp.Equal(p, again) {
		t.Error("a second merge drew another sample")
	}
}

func TestWeightGoesOnlyToTheTraceOfARawProfile(t *testing.T) {
	for name, want := range map[string]uint64{"temporal.profraw": 5, "temporal.profdata": 1} {
		p, _ := merge(t, nil, profdata.Input{Path: path(name), Weight: 5})
		if got := p.Traces[0].Weight; got != want {
			t.Errorf("the trace of %s with weight 5 has the weight %d, want %d", name, got, want)
		}
	}
}

func TestProfileWithoutFunctionsBringsItsTraces(t *testing.T) {
	counts := inMemory("counts", 1, lines(":ir f 1 1 1"))
	traces := inMemory("traces", 1, lines(":temporal_prof_traces 1 1 1 f"))
	for _, inputs := range [][]profdata.Input{{counts, traces}, {traces, counts}} {
		p, _ := merge(t, nil, inputs...)
		if p.Flags != profraw.IR|profraw.Temporal || len(p.Traces) != 1 {
			t.Errorf("with %s first, the sum is [%v] with %d traces; want IR, temporal with 1",
				inputs[0].Path, p.Flags, len(p.Traces))
		}
	}
}

func TestConflictsAreReportedOnce(t *testing.T) {
	// The two hashes of g in one program are no conflict between builds.
	first := inMemory("first", 1, lines("f 1 1 1 g 1 1 1 g 2 1 1"))
	rebuilt := lines("f 1 2 5 5")
	_, report := merge(t, nil, first, inMemory("second", 1, rebuilt), inMemory("third", 1, rebuilt))
	want := []profdata.Conflict{
		{Kind: profdata.CounterConflict, Name: "f", Hash: 1, FirstPath: "first", Path: "second", LeftOut: 2},
	}
	if diff := cmp.Diff(want, report.Conflicts); diff != "" {
		t.Errorf("conflicts (-want +got):\n%s", diff)
	}
}

func TestMergerSharesNothing(t *testing.T) {
	raw, err := profraw.ReadFile(path("ir.profraw"), nil)
	if err != nil {
		t.Fatal(err)
	}
	p, err := profdata.FromRaw(raw)
	if err != nil {
		t.Fatal(err)
	}
	if v := raw.Profiles[0].Functions[5].Sites.Calls[0][0]; v.Value == 0 {
		t.Errorf("FromRaw cleared the address of %s in its argument", v.Name)
	}
	var m profdata.Merger
	var snapshots []*profdata.Profile
	for range 3 {
		if err := m.Add("run", p, 1); err != nil {
			t.Fatal(err)
		}
		snapshots = append(snapshots, m.Profile())
	}
	for i, got := range snapshots {
		want, _ := merge(t, nil, slices.Repeat([]profdata.Input{{Path: path("ir.profraw")}}, i+1)...)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("after %d profiles (-want +got):\n%s", i+1, diff)
		}
	}
}

func TestTargetKnownByHashGetsItsName(t *testing.T) {
	caller := write(t, read(t, lines("f 1 1 1 1 0 1 1 g:4")), nil)
	got, _ := merge(t, nil, inMemory("caller", 1, caller), inMemory("callee", 1, lines("g 1 1 4")))
	if diff := cmp.Diff(read(t, lines("f 1 1 1 1 0 1 1 g:4 g 1 1 4")), got, sameCounts); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSparsify(t *testing.T) {
	p := read(t, lines("cold 1 1 0 f 1 1 0 f 2 1 3 vector 1 1 0 $1 0x2"))
	p.Sparsify()
	if diff := cmp.Diff(read(t, lines("f 1 1 0 f 2 1 3 vector 1 1 0 $1 0x2")), p); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSummary(t *testing.T) {
	// Bit 60 of a front-end hash does not make a function context-sensitive.
	p := read(t, lines("f 0x1000000000000000 3 10 60 0 g 1 2 20 10"))
	got := p.Summary(&profdata.SummaryOptions{Cutoffs: []uint32{900000, 500000}})
	want := &profdata.Summary{
		Functions: 2, Counters: 5, Total: 100, MaxFirst: 20, MaxOther: 60,
		Cutoffs: []profdata.Cutoff{
			{Share: 500000, MinCount: 60, Counters: 1},
			{Share: 900000, MinCount: 10, Counters: 4},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	huge := read(t, lines("f 1 3 1 18446744073709551613 18446744073709551613")).Summary(nil)
	if huge.Total != math.MaxUint64 || huge.Cutoffs[15].MinCount != profdata.MaxCount {
		t.Errorf("summary of saturated counters = %+v", huge)
	}
}

func TestOverlap(t *testing.T) {
	base := read(t, lines("f 1 2 6 2 g 1 1 8 idle 1 1 0"))
	test := read(t, lines("f 1 2 2 2 g 2 1 2 idle 1 1 0 new 1 1 2"))
	got, err := base.Overlap(test, nil)
	want := &profdata.Overlap{
		Matched: 2, Mismatched: 1, Unique: 1,
		Shares: profdata.Shares{
			Counters: profdata.Share{BaseTotal: 16, TestTotal: 8, Overlap: 0.375, Mismatched: 0.25, Unique: 0.25},
		},
		Functions: []profdata.FunctionOverlap{{
			Name: "f", Hash: 1, NumCounters: 2, MaxCount: 2,
			Shares: profdata.Shares{Counters: profdata.Share{BaseTotal: 8, TestTotal: 4, Overlap: 0.75}},
		}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("Overlap: %v (-want +got):\n%s", err, diff)
	}
}

func TestOverlapOfValues(t *testing.T) {
	base := read(t, lines("f 1 1 1 1 1 1 3 1:4 8:2 16:2"))
	test := read(t, lines("f 1 1 1 1 1 1 3 4:1 8:2 16:1"))
	got, err := base.Overlap(test, nil)
	if err != nil {
		t.Fatal(err)
	}
	// The sizes 8 and 16 are in both, each with at least a quarter of the total.
	if diff := cmp.Diff(profdata.Share{BaseTotal: 8, TestTotal: 4, Overlap: 0.5}, got.Sizes); diff != "" {
		t.Errorf("sizes (-want +got):\n%s", diff)
	}
}

// programRun returns a raw profile like that of a C++ program of 1,000 functions.
func programRun(b *testing.B) []byte {
	p := &profraw.Profile{Flags: profraw.IR}
	for i := range 1000 {
		fn := profraw.Function{
			Name:     fmt.Sprintf("_ZN%s%d", strings.Repeat("9Namespace", 12), i),
			Hash:     uint64(i),
			Counters: slices.Repeat([]uint64{uint64(i)}, 1+i%23),
		}
		if i%3 == 0 {
			fn.Sites.Calls = []profraw.Site{nil, {{Name: fn.Name, Count: 3}}}
			fn.Sites.Sizes = []profraw.Site{{{Value: 8, Count: 5}, {Value: 1, Count: 9}}}
		}
		p.Functions = append(p.Functions, fn)
	}
	var data bytes.Buffer
	err := (&profraw.File{Profiles: []*profraw.Profile{p}}).Write(&data, &profraw.WriteOptions{CompressNames: true})
	if err != nil {
		b.Fatal(err)
	}
	return data.Bytes()
}

// A countedFile keeps track of how many files are open.
type countedFile struct {
	*os.File
	open *atomic.Int64
}

func (f countedFile) Close() error {
	f.open.Add(-1)
	return f.File.Close()
}

// BenchmarkMerge shows that memory and open files do not grow with the inputs.
// live-MiB is the heap that the merge holds as it adds its last input.
func BenchmarkMerge(b *testing.B) {
	data := programRun(b)
	file := testenv.WriteFile(b, "run.profraw", data)
	liveHeap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	for _, n := range []int{200, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var open, mostOpen atomic.Int64
			inputs := slices.Repeat([]profdata.Input{{Open: func() (io.ReadCloser, error) {
				f, err := os.Open(file)
				if now := open.Add(1); now > mostOpen.Load() {
					mostOpen.Store(now)
				}
				return countedFile{f, &open}, err
			}}}, n)
			before := liveHeap()
			live := 0.0
			b.SetBytes(int64(n * len(data)))
			for b.Loop() {
				merge(b, &profdata.MergeOptions{Progress: func(done, total int) {
					if done == total-1 {
						live = liveHeap() - before
					}
				}}, inputs...)
			}
			b.ReportMetric(live, "live-MiB")
			b.ReportMetric(float64(mostOpen.Load()), "open-files")
		})
	}
}
