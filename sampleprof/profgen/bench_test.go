package profgen_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/gopgo"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// long writes a recording of the app's samples, many times over.
func long(b *testing.B, a app, event *perf.Event, times int) string {
	f, err := os.Create(filepath.Join(b.TempDir(), "perf.data"))
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	w, records := perf.NewWriter(f, nil), a.record(event)
	for range times {
		for _, r := range records {
			_ = w.Write(r) // Close reports it
		}
		records = records[len(records)-numSamples:]
	}
	if err := w.Close(); err != nil {
		b.Fatal(err)
	}
	return f.Name()
}

// BenchmarkGrowth shows that time follows the number of samples, and that the
// memory allocated does not.
func BenchmarkGrowth(b *testing.B) {
	a := load(b, "pie/app")
	for _, times := range []int{100, 1000} {
		path := long(b, a, hybrid, times)
		b.Run(fmt.Sprintf("file/samples=%d", times*numSamples), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				generate(b, a.Bin, profgen.Files(path), nil)
			}
		})
		data := testenv.ReadFile(b, path)
		b.Run(fmt.Sprintf("pipe/samples=%d", times*numSamples), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				generate(b, a.Bin, []profgen.Recording{{Reader: struct{ io.Reader }{bytes.NewReader(data)}}}, nil)
			}
		})
	}
}

// BenchmarkDepth shows that the time grows no faster than the depth of call stacks
// that mostly differ.
func BenchmarkDepth(b *testing.B) {
	for _, depth := range []int{100, 1000} {
		for _, build := range []string{"pie/app", "probes/app"} {
			a := load(b, build).deepened(depth)
			data := simulate.Data(b, a.record(hybrid))
			b.Run(fmt.Sprintf("%s/llvm/depth=%d", filepath.Dir(build), depth), func(b *testing.B) {
				for b.Loop() {
					generate(b, a.Bin, recording(data), nil)
				}
			})
			b.Run(fmt.Sprintf("%s/pprof/depth=%d", filepath.Dir(build), depth), func(b *testing.B) {
				for b.Loop() {
					if err := writePprof(b, a.Bin, data); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// deepened puts each sample under more callers, which are drawn from all of the app's calls.
func (a app) deepened(depth int) app {
	var returnAddrs []uint64
	for inst := range a.Bin.Insts(0, math.MaxUint64) {
		if after := inst.Addr + uint64(inst.Size); a.Bin.IsCall(inst.Addr) && a.Bin.IsInstruction(after) {
			returnAddrs = append(returnAddrs, after)
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range a.samples {
		stack := slices.DeleteFunc(slices.Clone(a.samples[i].Stack), func(addr uint64) bool { return !a.Bin.IsInstruction(addr) })
		for len(stack) > 0 && len(stack) < depth {
			stack = append(stack, returnAddrs[random.IntN(len(returnAddrs))])
		}
		a.samples[i].Stack = stack
	}
	return a
}

func writePprof(b *testing.B, bin *elfload.File, data []byte) error {
	counts, _, err := profgen.Count(b.Context(), bin, recording(data), nil)
	if err != nil {
		return err
	}
	profile, err := gopgo.Symbolize(b.Context(), counts, bin, nil)
	if err != nil {
		return err
	}
	return gopgo.Write(io.Discard, profile, nil)
}

// BenchmarkWorkers shows what a second core gains on the work per sample.
func BenchmarkWorkers(b *testing.B) {
	a := load(b, "pie/app")
	data := long(b, a, hybrid, 1000)
	text := testenv.WriteFile(b, "perf.txt", bytes.Repeat(simulate.Text(a.record(branches)), 1000))
	for _, path := range []string{data, text} {
		for _, workers := range []int{1, 2} {
			b.Run(fmt.Sprintf("%s/workers=%d", filepath.Base(path), workers), func(b *testing.B) {
				for b.Loop() {
					generate(b, a.Bin, profgen.Files(path), &profgen.Options{Count: profgen.CountOptions{Workers: workers}})
				}
			})
		}
	}
}

// churn is a Source of processes that fork, map 100 files, take a few samples
// and exit, with 50 alive at a time.
type churn struct {
	app
	next, count mmap.PID
	peak        uint64
}

func (c *churn) ReadBatch(b *perf.Batch) error {
	b.Reset()
	if c.next == c.count {
		return io.EOF
	}
	c.next++
	c.PID, c.Bias = c.next, bias+uint64(c.next)<<20
	b.Append(&perf.Fork{PID: c.PID, TID: perf.TID(c.PID), Parent: 1})
	for i := range 99 {
		b.Append(&perf.Mmap{PID: c.PID, Mapping: mmap.Mapping{Start: mmap.Addr(i+1) << 20, Size: 1 << 16, Perm: mmap.Exec, Path: "/lib/other.so"}})
	}
	for _, r := range c.Record(branches, c.samples[:4]) {
		b.Append(r)
	}
	if gone := c.PID - 50; gone > 1 {
		b.Append(&perf.Exit{PID: gone, TID: perf.TID(gone)})
	}
	if c.next%500 == 0 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		c.peak = max(c.peak, stats.HeapAlloc)
	}
	return nil
}

// BenchmarkProcesses shows that no step is quadratic, and that processes are freed.
func BenchmarkProcesses(b *testing.B) {
	a := load(b, "pie/app")
	for _, count := range []mmap.PID{1000, 10000} {
		b.Run(fmt.Sprintf("processes=%d/mmaps=%d", count, 100*count), func(b *testing.B) {
			var source *churn
			for b.Loop() {
				source = &churn{app: a, count: count}
				generate(b, a.Bin, []profgen.Recording{{Source: source}}, nil)
			}
			b.ReportMetric(float64(source.peak)/(1<<20), "peak-heap-MiB")
		})
	}
}

// BenchmarkLoads times whole runs on your own recordings: each NAME.data and
// NAME.script, beside its binary NAME, in the directory PGOKIT_LOADS.
func BenchmarkLoads(b *testing.B) {
	dir := os.Getenv("PGOKIT_LOADS")
	if dir == "" {
		b.Skip("PGOKIT_LOADS is not set")
	}
	for _, suffix := range []string{".data", ".script"} {
		paths, _ := filepath.Glob(filepath.Join(dir, "*"+suffix))
		for _, path := range paths {
			b.Run(filepath.Base(path), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					bin, err := elfload.Open(path[:len(path)-len(suffix)], nil)
					if err != nil {
						b.Fatal(err)
					}
					profile, _ := generate(b, bin, profgen.Files(path), nil)
					if err := profile.Write(io.Discard, nil); err != nil {
						b.Fatal(err)
					}
					_ = bin.Close()
				}
			})
		}
	}
}
