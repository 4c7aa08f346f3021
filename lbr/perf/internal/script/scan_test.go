package script

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// FuzzNumbers holds the parsers of numbers to package strconv.
func FuzzNumbers(f *testing.F) {
	const digits = "fF0e1D2c3B4a596871"
	for n := range len(digits) + 1 {
		for _, end := range []string{"", "/", "g", ":", "@", "\xff"} {
			f.Add(digits[:n] + end)
		}
	}
	for _, text := range []string{"18446744073709551615", "18446744073709551616", "184467440737095516150", "+1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseUint(text, 10, 64)
		if got, ok := parseDecimal([]byte(text)); ok != (err == nil) || ok && got != want {
			t.Errorf("parseDecimal(%q) = %d, %v; strconv gives %d, %v", text, got, ok, want, err)
		}

		wantDigits := len(text) - len(strings.TrimLeft(text, "0123456789abcdefABCDEF"))
		want, err = strconv.ParseUint(text[:wantDigits], 16, 64)
		if err != nil || wantDigits > maxHexDigits {
			want, wantDigits = 0, 0
		}
		if got, n := leadingHex([]byte(text)); got != want || n != wantDigits {
			t.Errorf("leadingHex(%q) = %#x, %d; want %#x, %d", text, got, n, want, wantDigits)
		}
	})
}

// BenchmarkHex parses the addresses of a program and a library, with a slash
// after each. Package strconv is even told where each one ends.
func BenchmarkHex(b *testing.B) {
	const count = 4096
	rng := rand.New(rand.NewPCG(1, 1))
	var text []byte
	var ends []int
	var want uint64
	for i := range count {
		base := []uint64{0x400000, 0x7f68c5700000}[i/16%2]
		addr := base + rng.Uint64N(1<<16)
		want += addr
		text = strconv.AppendUint(text, addr, 16)
		ends = append(ends, len(text))
		text = append(text, '/')
	}
	run := func(name string, sum func() uint64) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if got := sum(); got != want {
					b.Fatalf("the addresses add up to %#x, want %#x", got, want)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*count), "ns/address")
		})
	}
	run("leadingHex", func() (sum uint64) {
		for rest := text; len(rest) > 0; {
			addr, digits := leadingHex(rest)
			sum += addr
			rest = rest[digits+1:]
		}
		return sum
	})
	run("strconv.ParseUint", func() (sum uint64) {
		start := 0
		for _, end := range ends {
			addr, _ := strconv.ParseUint(string(text[start:end]), 16, 64) // an error shows in the sum
			sum += addr
			start = end + 1
		}
		return sum
	})
}
