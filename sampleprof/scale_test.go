package sampleprof_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/pgokit/pgokit/sampleprof"
)

func TestScale(t *testing.T) {
	for _, tt := range []struct {
		name     string
		factor   float64
		in, want string
	}{
		{
			"every kind of count", 2.5,
			"f:100:10\n 1: 20 g:12 h:8\n 1: vtables A:20\n 2: i:40\n  1: 30\n",
			"f:250:25\n 1: 50 g:30 h:20\n 1: vtables A:50 \n 2: i:100\n  1: 75\n",
		},
		{"contexts", 0.5, "[f:1 @ g]:40:4\n 1: 20\n", "[f:1 @ g]:20:2\n 1: 10\n"},
		{"to the nearest", 0.1, "f:900:0\n 1: 14\n 2: 16\n 3: 6\n", "f:90:0\n 1: 1\n 2: 2\n 3: 1\n"},
		{"each count falls", 0.9, "f:900:0\n 1: 1\n 2: 5\n 3: 6\n", "f:810:0\n 1: 0\n 2: 4\n 3: 5\n"},
		{"barely below 1", 0.999999, "f:10:1\n 1: 1\n 2: 9 g:1\n", "f:10:1\n 1: 1\n 2: 9 g:1\n"},
		{"the slowest decay", 0.999, "f:900:0\n 1: 1\n 2: 500\n", "f:899:0\n 1: 0\n 2: 499\n"},
		{"a total stays the sum", 0.5, "f:9:0\n 1: 3\n 2: 3\n 3: 3\n", "f:6:0\n 1: 2\n 2: 2\n 3: 2\n"},
		{"a total covers its lines", 0.5, "f:10:0\n 1: 3\n 2: 3\n 3: 3\n", "f:6:0\n 1: 2\n 2: 2\n 3: 2\n"},
		{"a line covers its calls", 0.5, "f:40:0\n 1: 10 g:5 h:5\n", "f:20:0\n 1: 6 g:3 h:3\n"},
		{
			"what fades goes, and what was cold stays", 0.01,
			"f:9000:0\n 1: 1000 g:990 h:10 never:0\n 2: 0\n 3: 9\n 4: i:9\n  1: 9\nfaint:9:1\n 1: 9\ncold:0:0\n 1: 0\n",
			"f:90:0\n 1: 10 g:10 never:0\n 2: 0\n 3: 0\n 4: 0\ncold:0:0\n 1: 0\n",
		},
		{"saturates", 1e300, "f:2:0\n 1: 1\n", "f:18446744073709551615:0\n 1: 18446744073709551615\n"},
		{"all 64 bits", 1, "f:18446744073709551613:0\n 1: 1\n", "f:18446744073709551613:0\n 1: 1\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := parse(t, tt.in)
			must(t, p.Scale(tt.factor))
			checkText(t, p, tt.want)
		})
	}
}

func TestScaleRefusesBadFactors(t *testing.T) {
	const text = "f:2:0\n 1: 1\n"
	for _, factor := range []float64{0, -1, math.NaN(), math.Inf(1), math.Inf(-1)} {
		p := parse(t, text)
		if err := p.Scale(factor); err == nil {
			t.Errorf("Scale(%v) succeeded", factor)
		}
		checkText(t, p, text)
	}
}

func TestScaleIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 20000 {
		n := r.Uint64() >> r.IntN(64)
		factor := math.Ldexp(1+r.Float64(), r.IntN(160)-90)
		product := new(big.Rat).SetFloat64(factor)
		product.Mul(product, new(big.Rat).SetUint64(n))
		product.Add(product, big.NewRat(1, 2))
		rounded := new(big.Int).Quo(product.Num(), product.Denom())
		want := uint64(math.MaxUint64)
		if rounded.IsUint64() {
			want = rounded.Uint64()
		}
		if factor <= 0.999 && n > 0 {
			want = min(want, n-1)
		}

		p := new(sampleprof.Profile)
		f := p.AddFunction("f")
		f.Head = n
		must(t, p.Scale(factor))
		if f.Head != want {
			t.Fatalf("%d times %v = %d; want %d", n, factor, f.Head, want)
		}
	}
}

func TestScaleByAWholeFactorEqualsAWeight(t *testing.T) {
	forEach(t, allKinds, 3, func(t *testing.T, g generator) {
		p := g.profile()
		want := new(sampleprof.Profile)
		must(t, want.Merge(p, 7))
		must(t, p.Scale(7))
		checkEqual(t, p, want)
	})
}

func TestSaturated(t *testing.T) {
	for text, want := range map[string]bool{
		"f:18446744073709551614:0\n 1: 18446744073709551614\n 2: 5\n": false,
		"f:18446744073709551615:0\n 1: 1\n":                           true,
		"f:1:0\n 1: 1 g:18446744073709551615\n":                       true,
		"f:1:0\n 1: g:1\n  1: 18446744073709551615\n":                 true,
	} {
		if got := parse(t, text).Saturated(); got != want {
			t.Errorf("Saturated() of %q = %t; want %t", text, got, want)
		}
	}
}

func TestPeakCountAndFit32Bits(t *testing.T) {
	for _, tt := range []struct {
		name, text string
		peak       uint64
	}{
		{"totals do not count", "f:90000000000:0\n 1: 4294967295\n", math.MaxUint32},
		{"a line", "f:1:0\n 1: 4294967296\n 2: 1\n", 1 << 32},
		{"a head", "f:1:5000000000\n 1: 1\n", 5e9},
		{"the targets of a call", "f:1:0\n 1: 1 g:3000000000 h:3000000000\n", 6e9},
		{"a target and an inlinee", "f:1:0\n 1: 1 g:3000000000\n 1: h:1\n  1: 3000000000\n", 6e9},
		{"contexts", "[f:1 @ g]:1:0\n 1: 3000000000\n[f:2 @ g]:1:0\n 1: 3000000000\n", 6e9},
		{"inlined copies", "f:1:0\n 1: g:1\n  1: 1\n  2: 3000000000\ng:1:0\n 2: 3000000000\n", 6e9},
		{"a copy that the base repeats", "f:1:0\n 1: g:1\n  2: 3000000000\n  !Attributes: 4\ng:1:0\n 2: 3000000000\n", 3e9},
		{"beyond 64 bits", "f:1:0\n 1: 1 g:18446744073709551615 h:18446744073709551615\n", math.MaxUint64},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := parse(t, tt.text)
			if got := p.PeakCount(); got != tt.peak {
				t.Errorf("PeakCount() = %d; want %d", got, tt.peak)
			}
			factor := p.Fit32Bits()
			if tt.peak <= math.MaxUint32 {
				if factor != 1 {
					t.Errorf("Fit32Bits() = %v; want 1", factor)
				}
				checkEqual(t, p, parse(t, tt.text))
				return
			}
			if got := p.PeakCount(); factor >= 1 || math.Abs(float64(got)-(1<<30)) > 2 {
				t.Errorf("Fit32Bits() = %v, and left a peak of %d; want 2^30", factor, got)
			}
			if got, want := len(dump(p)), len(dump(parse(t, tt.text))); got != want {
				t.Errorf("Fit32Bits left %d of %d counts", got, want)
			}
		})
	}
}
