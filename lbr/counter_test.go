package lbr_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/lbr"
)

// A program has a function at each multiple of 0x100, of 16 one-byte
// instructions: calls at 4 and 8, a conditional branch at 0xa, a jump at 0xc,
// and a return at 0xf. Function 4 ends in a call that never returns, and has
// function 0x410 right after it.
type program struct{}

const ext = 0x7f00_0000_0000

func (program) IsInstruction(a uint64) bool {
	return a >= 0x100 && a < 0x1000 && (a&0xff < 0x10 || a>>4 == 0x41)
}
func (p program) IsCall(a uint64) bool {
	return p.IsInstruction(a) && (a&0xf == 4 || a&0xf == 8 || a == 0x40f)
}
func (p program) IsReturn(a uint64) bool             { return p.IsInstruction(a) && a&0xf == 0xf && a != 0x40f }
func (p program) CallBefore(a uint64) (uint64, bool) { return a - 1, p.IsCall(a - 1) }

func (p program) FallsThrough(start, end uint64) bool {
	for a := start; a < end; a++ {
		if !p.IsInstruction(a) || p.IsCall(a) || p.IsReturn(a) || a&0xf == 0xc {
			return false
		}
	}
	return true
}

type outlined struct{ program }

func (p outlined) IsBranch(a uint64) bool {
	return p.IsCall(a) || p.IsReturn(a) || p.IsInstruction(a) && (a&0xf == 0xa || a&0xf == 0xc)
}
func (outlined) IsEntry(a uint64) bool              { return a&0xf == 0 }
func (outlined) SameFunction(a, b uint64) bool      { return a>>4 == b>>4 }
func (outlined) MayReturnTo(_, _ uint64) bool       { return true }
func (outlined) InPrologueOrEpilogue(a uint64) bool { return a&0xf == 1 }

// oldestFirst makes a branch stack from sources and targets in the order in
// which they ran.
func oldestFirst(ends ...uint64) []lbr.Branch {
	var branches []lbr.Branch
	for pair := range slices.Chunk(ends, 2) {
		branches = slices.Insert(branches, 0, lbr.Branch{From: pair[0], To: pair[1]})
	}
	return branches
}

// listed returns a line for each context. Counts of 1 are left out.
func listed(counts *lbr.Counts) []string {
	var lines []string
	for x := range counts.Contexts() {
		line := fmt.Sprintf("%x", x.Callers())
		item := func(a uint64, separator string, b, n uint64) {
			line += strings.TrimSuffix(fmt.Sprintf(" %x%s%x*%d", a, separator, b, n), "*1")
		}
		for r, n := range x.Ranges() {
			item(r.Start, "-", r.End, n)
		}
		for b, n := range x.Branches() {
			item(b.From, ">", b.To, n)
		}
		for b, n := range x.Bridges() {
			item(b.From, "~", b.To, n)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestCounter(t *testing.T) {
	contexts := lbr.Options{Contexts: true}
	for _, tt := range []struct {
		name     string
		opts     lbr.Options
		branches []lbr.Branch
		stack    []uint64
		outcome  lbr.Outcome
		want     []string
	}{
		{name: "one branch bounds nothing", branches: oldestFirst(0x10a, 0x109), want: []string{"[] 10a>109"}},
		{
			name: "loop body", branches: oldestFirst(0x10a, 0x109, 0x10a, 0x109, 0x10a, 0x109),
			want: []string{"[] 109-10a*2 10a>109*3"},
		},
		{
			name: "empty entries", branches: oldestFirst(0, 0, 0x10a, 0x109, 0, 0, 0x10a, 0x109),
			want: []string{"[] 109-10a 10a>109*2"},
		},
		{name: "all outside", branches: oldestFirst(ext, ext+9, ext+20, ext), outcome: lbr.Outside},
		{
			name: "range through a call", branches: oldestFirst(0x10a, 0x102, 0x10a, 0x102), outcome: lbr.BadRanges,
			want: []string{"[] 10a>102*2"},
		},
		{
			name: "range backwards", branches: oldestFirst(0x10a, 0x10b, 0x10a, 0x10b), outcome: lbr.BadRanges,
			want: []string{"[] 10a>10b*2"},
		},
		{
			name:     "no range spans a trip outside",
			branches: oldestFirst(0x10a, 0x102, 0x104, ext, ext+1, ext+2, ext+3, 0x105, 0x108, 0x200),
			want:     []string{"[] 102-104 105-108 1>105 108>200 10a>102"},
		},
		{
			name: "bridges, but none from a return", opts: lbr.Options{Bridges: true},
			branches: oldestFirst(0x104, ext, ext, 0x20d, 0x20f, ext, ext, 0x300),
			want:     []string{"[] 20d-20f 1>20d 1>300 104~20d"},
		},
		{
			name: "call and return", opts: contexts, stack: []uint64{0x106, 0x905},
			branches: oldestFirst(0x10a, 0x102, 0x104, 0x20d, 0x20f, 0x105),
			want:     []string{"[904] 102-104 104>20d 10a>102", "[904 104] 20d-20f 20f>105"},
		},
		{
			name: "tail call", opts: contexts, stack: []uint64{0x302, 0x105},
			branches: oldestFirst(0x10a, 0x102, 0x104, 0x209, 0x20c, 0x300),
			want:     []string{"[] 102-104 104>209 10a>102", "[104] 209-20c 20c>300"},
		},
		{
			name: "in a prologue", opts: contexts, stack: []uint64{0x201, 0x905}, branches: oldestFirst(0x104, 0x200),
			outcome: lbr.InPrologue,
		},
		{
			name: "exact stacks hold in a prologue", opts: lbr.Options{Contexts: true, ExactStacks: true},
			stack: []uint64{0x201, 0x105, 0x905}, branches: oldestFirst(0x104, 0x200), want: []string{"[904] 104>200"},
		},
		{
			name: "a stack that skips a frame", opts: contexts, stack: []uint64{ext, 0x905},
			branches: oldestFirst(0x10a, 0x102, 0x104, ext), want: []string{"[904] 102-104 10a>102"},
		},
		{
			name: "a leaf that disagrees with the newest branch", opts: contexts, stack: []uint64{0x707, 0x905},
			branches: oldestFirst(0x10a, 0x109, 0x10a, 0x109), want: []string{"[904] 109-10a 10a>109*2"},
		},
		{
			name: "a frame that follows no call ends the stack", opts: contexts,
			stack:    []uint64{0x109, 0x205, 0x303, 0x905},
			branches: oldestFirst(0x10a, 0x109), want: []string{"[204] 10a>109"},
		},
		{
			name: "external frames cut, until they are undone", opts: contexts,
			stack:    []uint64{0x209, ext, ext + 8, 0x105, 0x905},
			branches: oldestFirst(0x10a, 0x102, 0x104, ext, ext, 0x200, 0x204, 0x30d, 0x30f, 0x205),
			want:     []string{"[] 200-204 1>200 204>30d", "[204] 30d-30f 30f>205", "[904] 102-104 10a>102"},
		},
		{
			name: "a callback that follows a call makes no frame", opts: contexts, stack: []uint64{0x412, ext, 0x105},
			branches: oldestFirst(0x41a, 0x41d, 0x41f, ext, ext, 0x410),
			want:     []string{"[] 41d-41f 1>410 41a>41d"},
		},
		{
			name: "a gap loses the callers", opts: contexts, stack: []uint64{0x109, 0x905},
			branches: oldestFirst(0x20a, 0x209, 0x20a, 0x209, 0x10a, 0x109),
			want:     []string{"[] 209-20a 20a>209*2", "[904] 10a>109"},
		},
		{
			name: "a throw from frames that are gone", opts: contexts, stack: []uint64{0x107, 0x905},
			branches: oldestFirst(0x30a, 0x302, 0x304, ext, ext, 0x107),
			want:     []string{"[] 302-304 1>107 30a>302"},
		},
		{
			name: "an interrupt changes nothing", opts: contexts, stack: []uint64{0x107, 0x905},
			branches: oldestFirst(0x10a, 0x105, 0x105, ext, ext, 0x105),
			want:     []string{"[] 1>105", "[904] 105-105 10a>105"},
		},
		{
			name: "addresses only", opts: lbr.Options{Contexts: true, AddressesOnly: true},
			stack:    []uint64{0x107, 0x905},
			branches: oldestFirst(0x10a, 0x109), want: []string{"[904] 107-107"},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := lbr.NewCounter(outlined{}, &tt.opts)
			if got := c.Add(lbr.Sample{Branches: tt.branches, Stack: tt.stack}); got != tt.outcome {
				t.Errorf("Add = %v, want %v", got, tt.outcome)
			}
			if diff := cmp.Diff(tt.want, listed(c.Snapshot())); diff != "" {
				t.Errorf("counts (-want +got):\n%s", diff)
			}
		})
	}
}

func TestStatsAndSaturation(t *testing.T) {
	c := lbr.NewCounter(outlined{}, nil)
	c.Add(lbr.Sample{Branches: oldestFirst(0x103, 0x102, 0x10a, 0x109, 0x10a, 0x109), Weight: 5})
	want := lbr.Stats{Sources: 15, FalseSources: 5, Jumps: 15, Ranges: 5, BadRanges: 5}
	if got := c.Stats(); got != want {
		t.Errorf("Stats = %+v, want %+v", got, want)
	}
	c.Drain()
	if got := c.Stats(); got != (lbr.Stats{}) {
		t.Errorf("after Drain, Stats = %+v", got)
	}
	for range 2 {
		c.Add(lbr.Sample{Branches: oldestFirst(0x10a, 0x109), Weight: math.MaxUint64 - 1})
	}
	if got, want := listed(c.Snapshot()), []string{"[] 10a>109*18446744073709551615"}; !slices.Equal(got, want) {
		t.Errorf("counts = %q, want %q", got, want)
	}
}

// randomSamples are mostly nonsense, which must not matter either.
func randomSamples(n int) []lbr.Sample {
	random := rand.New(rand.NewPCG(3, 4))
	addr := func() uint64 {
		return []uint64{ext, 0x100, 0x100, 0x200, 0x400}[random.IntN(5)] + random.Uint64N(17)
	}
	samples := make([]lbr.Sample, n)
	for i := range samples {
		for range 16 {
			samples[i].Branches = append(samples[i].Branches, lbr.Branch{From: addr(), To: addr()})
		}
		for range random.IntN(5) {
			samples[i].Stack = append(samples[i].Stack, addr()&^0xf|5)
		}
	}
	return samples
}

func TestContextsAddUpToFlatCounts(t *testing.T) {
	for _, code := range []lbr.Code{program{}, outlined{}} {
		flat := lbr.NewCounter(code, &lbr.Options{Bridges: true})
		unwound := lbr.NewCounter(code, &lbr.Options{Bridges: true, Contexts: true})
		for _, s := range randomSamples(3000) {
			flat.Add(s)
			unwound.Add(s)
		}
		counts := unwound.Snapshot()
		if len(listed(counts)) < 10 {
			t.Fatalf("too few contexts to tell: %q", listed(counts))
		}
		counts.Flatten()
		if diff := cmp.Diff(listed(flat.Snapshot()), listed(counts)); diff != "" {
			t.Errorf("%T (-flat +flattened):\n%s", code, diff)
		}
	}
}

func TestDrainWhileAdding(t *testing.T) {
	samples, opts := randomSamples(3000), &lbr.Options{Contexts: true}
	whole, c := lbr.NewCounter(outlined{}, opts), lbr.NewCounter(outlined{}, opts)
	var sum lbr.Counts
	var group sync.WaitGroup
	for part := range slices.Chunk(samples, 1000) {
		group.Go(func() {
			for _, s := range part {
				c.Add(s)
			}
		})
	}
	for i, s := range samples {
		whole.Add(s)
		if i%100 == 0 {
			_ = sum.Merge(c.Drain())
		}
	}
	group.Wait()
	_ = sum.Merge(c.Drain())
	if diff := cmp.Diff(listed(whole.Snapshot()), listed(&sum)); diff != "" {
		t.Errorf("counts (-at once +drained):\n%s", diff)
	}
}

func warmSample() lbr.Sample {
	loop := []uint64{0x10a, 0x102, 0x104, 0x20d, 0x20f, 0x105, 0x108, ext, ext, 0x109}
	return lbr.Sample{
		Branches: oldestFirst(slices.Repeat(loop, 7)[:64]...),
		Stack:    []uint64{0x20e, 0x105, 0x305, 0x509, 0x605, 0x905, ext},
	}
}

func TestAddAllocatesNothingOnceWarm(t *testing.T) {
	c, s := lbr.NewCounter(outlined{}, &lbr.Options{Contexts: true, Bridges: true}), warmSample()
	if allocs := testing.AllocsPerRun(100, func() { c.Add(s) }); allocs != 0 {
		t.Errorf("Add allocates %v times", allocs)
	}
}

// BenchmarkAdd times a sample of 32 branches.
func BenchmarkAdd(b *testing.B) {
	for _, contexts := range []bool{false, true} {
		b.Run(fmt.Sprint("contexts=", contexts), func(b *testing.B) {
			c, s := lbr.NewCounter(outlined{}, &lbr.Options{Contexts: contexts}), warmSample()
			b.ReportAllocs()
			for b.Loop() {
				c.Add(s)
			}
		})
	}
}
