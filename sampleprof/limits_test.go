package sampleprof_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/sampleprof"
)

// repetitive returns a profile whose names, and whose symbols, shrink several
// hundred times.
func repetitive() *sampleprof.Profile {
	p := new(sampleprof.Profile)
	for i := range 300 {
		name := fmt.Sprint(strings.Repeat("N4rule8sequence", 2000), i)
		p.AddFunction(name).AddSamples(line(1), 100)
		p.AddSymbols(name)
	}
	return p
}

func TestCompressedOutputIsRead(t *testing.T) {
	contexts := new(sampleprof.Profile)
	frames := slices.Repeat([]sampleprof.Frame{{Func: "f", Location: line(1)}}, 2500)
	for n := range frames {
		contexts.AddContext(frames[:n+1])
	}
	for name, p := range map[string]*sampleprof.Profile{"names": repetitive(), "contexts": contexts} {
		plain := encode(t, p, nil)
		packed := encode(t, p, &sampleprof.WriteOptions{Compress: true})
		if len(plain) < 8<<20 || len(packed) > len(plain)/80 {
			t.Errorf("%s: %d bytes shrink to %d, want over 8 MiB to shrink nearly 100 times", name, len(plain), len(packed))
		}
		if !bytes.Equal(encode(t, parse(t, packed), nil), plain) {
			t.Errorf("%s: the compressed file reads as another profile", name)
		}
	}
}

func TestBombIsRefused(t *testing.T) {
	const size = 16 << 20
	bomb := deflated(size, strings.Repeat("\x00", size))
	for _, kind := range []uint64{nameSection, symbolSection, functionSection} {
		checkRefused(t, extFile(section{kind, compressed, bomb}), sampleprof.ErrLimit, "MaxDecompressedSize")
	}
}

func inlined(depth int) *sampleprof.Profile {
	p := new(sampleprof.Profile)
	f := p.AddFunction("f")
	for range depth - 1 {
		f = f.AddInlinee(line(1), "f")
	}
	return p
}

func inContext(depth int, name string) *sampleprof.Profile {
	p := new(sampleprof.Profile)
	p.AddContext(slices.Repeat([]sampleprof.Frame{{Func: name, Location: line(1)}}, depth))
	return p
}

// With equal limits, a profile is written if and only if it is then read.
func TestWriteKeepsToTheLimitsOfRead(t *testing.T) {
	calls := parse(t, "f:1:1\n 1: 1 callee_one:1 callee_two:1\n")
	vtables := parse(t, "f:1:1\n 1: vtables _ZTV1A:1 _ZTV1B:1\n")
	for _, p := range []*sampleprof.Profile{inlined(5), inContext(5, "f"), calls, vtables} {
		for _, format := range []sampleprof.Format{sampleprof.Text, sampleprof.ExtBinary} {
			file := encode(t, p, &sampleprof.WriteOptions{Format: format})
			for n := 1; n < 40; n++ {
				for _, l := range []struct{ depth, length int }{{depth: n}, {length: n}} {
					var out bytes.Buffer
					writeErr := p.Write(&out, &sampleprof.WriteOptions{Format: format, MaxDepth: l.depth, MaxLineLength: l.length})
					_, readErr := sampleprof.Read(bytes.NewReader(file), &sampleprof.ReadOptions{MaxDepth: l.depth, MaxLineLength: l.length})
					refused := errors.Is(writeErr, sampleprof.ErrLimit) && out.Len() == 0
					if refused != (readErr != nil) {
						t.Errorf("%q with %+v: Write = %v, but Read = %v", file, l, writeErr, readErr)
					}
				}
			}
		}
	}
}

func TestDefaultLimitsOfWrite(t *testing.T) {
	longContext := inContext(5000, strings.Repeat("f", 4000))
	for _, tt := range []struct {
		name    string
		profile *sampleprof.Profile
		opts    *sampleprof.WriteOptions
		want    error
	}{
		{"deepest inlining", inlined(10_000), asBinary, nil},
		{"too deep inlining", inlined(10_001), nil, sampleprof.ErrLimit},
		{"deepest context", inContext(10_000, "f"), asText, nil},
		{"too deep a context", inContext(10_001, "f"), nil, sampleprof.ErrLimit},
		{"long context in text", longContext, asText, sampleprof.ErrLimit},
		{"long context in extbinary", longContext, nil, nil},
	} {
		var out bytes.Buffer
		err := tt.profile.Write(&out, tt.opts)
		if !errors.Is(err, tt.want) {
			t.Errorf("%s: Write = %v, want %v", tt.name, err, tt.want)
		}
		if err == nil {
			parse(t, out.Bytes())
		}
	}
}
