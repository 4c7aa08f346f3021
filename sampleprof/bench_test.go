package sampleprof_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/pgokit/pgokit/sampleprof"
)

// largeProfile returns about 100,000 contexts of 2,000 functions, with four
// lines and a call each.
func largeProfile() *sampleprof.Profile {
	rng := rand.New(rand.NewPCG(1, 1))
	names := make([]string, 2000)
	for i := range names {
		names[i] = fmt.Sprintf("_ZN7project6module8function%dEPKcm", i)
	}
	p := new(sampleprof.Profile)
	frames := make([]sampleprof.Frame, 0, 12)
	for range 100_000 {
		if len(frames) == cap(frames) || rng.IntN(4) == 0 {
			frames = frames[:max(0, len(frames)-1-rng.IntN(4))]
		}
		frames = append(frames, sampleprof.Frame{Func: names[rng.IntN(len(names))], Location: line(rng.Uint32N(4))})
		f := p.AddContext(frames)
		for i := range uint32(4) {
			f.AddSamples(line(i), rng.Uint64N(1<<rng.IntN(12)))
		}
		f.AddCall(line(1), names[rng.IntN(len(names))], 1)
		f.RecomputeTotal()
	}
	return p
}

func BenchmarkBuild(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		largeProfile()
	}
}

func BenchmarkTrimAndNest(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		p := largeProfile()
		b.StartTimer()
		must(b, p.TrimContexts(&sampleprof.TrimOptions{Threshold: 1500, Merge: true}))
		must(b, p.Nest(nil))
	}
}

func BenchmarkFormats(b *testing.B) {
	p := largeProfile()
	for _, opts := range []*sampleprof.WriteOptions{{}, asText} {
		data := encode(b, p, opts)
		run := func(name string, f func()) {
			b.Run(fmt.Sprint(name, "/", opts.Format), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					f()
				}
			})
		}
		run("write", func() { must(b, p.Write(io.Discard, opts)) })
		run("read", func() { parse(b, data) })
	}
}

func BenchmarkBlend(b *testing.B) {
	p := largeProfile()
	inputs := []sampleprof.Input{{Profile: p}, {Profile: p}, {Profile: p}, {Profile: p}}
	for _, normalize := range []bool{false, true} {
		b.Run(fmt.Sprint("normalize=", normalize), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _, err := sampleprof.Merge(b.Context(), inputs, &sampleprof.MergeOptions{Normalize: normalize})
				must(b, err)
			}
		})
	}
}

func BenchmarkPeakCount(b *testing.B) {
	p := largeProfile()
	for b.Loop() {
		p.PeakCount()
	}
}
