package sampleprof_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof"
)

var (
	asText   = &sampleprof.WriteOptions{Format: sampleprof.Text}
	asBinary = &sampleprof.WriteOptions{Format: sampleprof.Binary}
)

func line(n uint32) sampleprof.Location { return sampleprof.Location{Line: n} }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse[T string | []byte](t testing.TB, data T) *sampleprof.Profile {
	t.Helper()
	p, err := sampleprof.Read(bytes.NewReader([]byte(data)), nil)
	if err != nil {
		t.Fatalf("Read(%.2000q): %v", data, err)
	}
	return p
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	return testenv.ReadFile(t, filepath.Join("testdata", name))
}

// llvmFixtures returns the names of the fixtures that LLVM wrote.
func llvmFixtures(t testing.TB) (names []string) {
	t.Helper()
	paths, err := filepath.Glob("testdata/llvm/*")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, path := range paths {
		names = append(names, "llvm/"+filepath.Base(path))
	}
	return names
}

func encode(t testing.TB, p *sampleprof.Profile, opts *sampleprof.WriteOptions) []byte {
	t.Helper()
	var b bytes.Buffer
	must(t, p.Write(&b, opts))
	return b.Bytes()
}

// hashed returns a copy of p with MD5 names.
func hashed(t testing.TB, p *sampleprof.Profile) *sampleprof.Profile {
	t.Helper()
	h := &sampleprof.Profile{Flags: sampleprof.MD5Names}
	must(t, h.Merge(p, 1))
	return h
}

// dump lists all that a profile holds, without the help of a writer.
func dump(p *sampleprof.Profile) []string {
	out := []string{fmt.Sprintf("flags %v, %d functions, symbols %q", p.Flags, p.Len(), slices.Collect(p.Symbols()))}
	for f := range p.Functions() {
		out = dumpFunction(out, fmt.Sprintf("%q", f.Context()), f)
	}
	return out
}

func dumpFunction(out []string, path string, f *sampleprof.Function) []string {
	out = append(out, fmt.Sprintf("%s: total %d, head %d, checksum %d, attributes %v", path, f.Total, f.Head,
		f.Checksum, f.Attributes))
	for loc, n := range f.Lines() {
		out = append(out, fmt.Sprintf("%s %v: %d", path, loc, n))
		for name, n := range f.Calls(loc) {
			out = append(out, fmt.Sprintf("%s %v: call %q %d", path, loc, name, n))
		}
	}
	for loc := range f.VTableSites() {
		for name, n := range f.VTables(loc) {
			out = append(out, fmt.Sprintf("%s %v: vtable %q %d", path, loc, name, n))
		}
	}
	for loc, in := range f.Inlinees() {
		out = dumpFunction(out, fmt.Sprintf("%s %v %q", path, loc, in.Name()), in)
	}
	return out
}

func checkEqual(t testing.TB, got, want *sampleprof.Profile) {
	t.Helper()
	if got, want := dump(got), dump(want); !slices.Equal(got, want) {
		t.Fatalf("profiles differ (-want +got):\n%s", cmp.Diff(want, got))
	}
}

func checkText(t testing.TB, got *sampleprof.Profile, want string) {
	t.Helper()
	if got, want := string(encode(t, got, asText)), strings.TrimPrefix(want, "\n"); got != want {
		t.Fatalf("text differs (-want +got):\n%s", cmp.Diff(want, got))
	}
}

// A kind is a kind of profile to make at random.
type kind struct {
	name    string
	flags   sampleprof.Flags
	vtables bool
}

var (
	lines         = kind{name: "lines"}
	probes        = kind{name: "probes", flags: sampleprof.ProbeBased}
	contexts      = kind{name: "contexts", flags: sampleprof.ContextSensitive}
	probeContexts = kind{
		name:  "probe contexts",
		flags: sampleprof.ContextSensitive | sampleprof.ProbeBased | sampleprof.PreInlined,
	}
	preInlined    = kind{name: "pre-inlined", flags: sampleprof.ProbeBased | sampleprof.PreInlined}
	vtables       = kind{name: "vtables", vtables: true}
	flowSensitive = kind{name: "flow-sensitive", flags: sampleprof.FlowSensitive}

	allKinds = []kind{lines, probes, contexts, probeContexts, preInlined, vtables, flowSensitive}
)

// forEach runs test on a few seeds of each kind.
func forEach(t *testing.T, kinds []kind, seeds uint64, test func(t *testing.T, g generator)) {
	for _, k := range kinds {
		for seed := range seeds {
			t.Run(fmt.Sprint(k.name, "/", seed), func(t *testing.T) {
				t.Parallel()
				test(t, generator{k, rand.New(rand.NewPCG(seed, 0))})
			})
		}
	}
}

// A generator makes profiles from so few names and places that they often meet.
type generator struct {
	kind
	*rand.Rand
}

func (g generator) funcName() string {
	names := [...]string{"main", "a", "ab", "_Z1bv", "c.__uniq.77", "d.cold", "e<int, 2>", "f"}
	return names[g.IntN(len(names))]
}

func (g generator) location() sampleprof.Location {
	return sampleprof.Location{Line: g.Uint32N(4), Discriminator: g.Uint32N(3) / 2 * 300}
}

func (g generator) count() uint64 { return g.Uint64N(1 << g.IntN(18)) }

func (g generator) profile() *sampleprof.Profile {
	p := &sampleprof.Profile{Flags: g.flags}
	if g.flags&sampleprof.ContextSensitive == 0 {
		for range 7 {
			g.fill(p.AddFunction(g.funcName()), 3)
		}
	} else {
		for range 25 {
			var frames []sampleprof.Frame
			for range 1 + g.IntN(4) {
				frames = append(frames, sampleprof.Frame{Func: g.funcName(), Location: g.location()})
				if g.IntN(4) > 0 {
					g.fill(p.AddContext(frames), 0)
				}
			}
		}
	}
	for f := range p.Functions() {
		f.Head = g.count()
	}
	return p
}

func (g generator) fill(f *sampleprof.Function, depth int) {
	for range g.IntN(4) {
		loc := g.location()
		n := g.count()
		f.AddSamples(loc, n)
		f.Total += 2 * n
		for range g.IntN(5) {
			f.AddCall(loc, g.funcName(), n>>g.IntN(3))
		}
		if g.vtables && g.IntN(2) == 0 {
			f.AddVTable(loc, "_ZTV"+g.funcName(), g.count())
		}
	}
	for range g.IntN(depth + 1) {
		in := f.AddInlinee(g.location(), g.funcName())
		g.fill(in, depth-1)
		f.Total += in.Total
	}
	if g.flags&sampleprof.ProbeBased != 0 {
		f.Checksum = sampleprof.GUID(f.Name())
	}
	if g.flags&sampleprof.PreInlined != 0 {
		f.Attributes = sampleprof.Attributes(g.IntN(4))
	} else if g.flags&sampleprof.ContextSensitive != 0 {
		f.Attributes = sampleprof.Attributes(g.IntN(2))
	}
}
