package recursion

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCompress(t *testing.T) {
	for _, tt := range []struct {
		frames   string
		maxCycle int
		want     string
	}{
		{"", -1, ""},
		{"abc", -1, "abc"},
		{"aaab", -1, "ab"},
		{"aaab", 0, "aaab"},
		{"xababy", -1, "xaby"},
		{"xababy", 2, "xaby"},
		{"xababy", 1, "xababy"},
		{"xyabcabcab", -1, "xyabcab"},
		{"abbcabc", -1, "abc"},
		{"abacabad", -1, "abacabad"},
	} {
		if got := string(Compress([]byte(tt.frames), tt.maxCycle)); got != tt.want {
			t.Errorf("Compress(%q, %d) = %q, want %q", tt.frames, tt.maxCycle, got, tt.want)
		}
	}
}

// compressSlowly removes each repetition as soon as it is complete, size by size.
func compressSlowly(frames []byte, maxCycle int) []byte {
	for size := 1; size <= len(frames)/2 && (maxCycle < 0 || size <= maxCycle); size++ {
		var kept []byte
		for _, frame := range frames {
			kept = append(kept, frame)
			if n := len(kept); n >= 2*size && bytes.Equal(kept[n-2*size:n-size], kept[n-size:]) {
				kept = kept[:n-size]
			}
		}
		frames = kept
	}
	return frames
}

func TestShortcutsChangeNoResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, maxCycle := range []int{-1, 0, 1, 3} {
		for _, functions := range []int{2, 4, 20} {
			compressor := Compressor[byte]{MaxCycle: maxCycle}
			var stack []byte
			for range 2000 {
				stack = stack[:len(stack)-random.IntN(min(len(stack), 14)+1)]
				for range random.IntN(14) {
					stack = append(stack, byte('a'+random.IntN(functions)))
				}
				want := compressSlowly(stack, maxCycle)
				if got := Compress(slices.Clone(stack), maxCycle); !bytes.Equal(got, want) {
					t.Fatalf("Compress(%q, %d) = %q, want %q", stack, maxCycle, got, want)
				}
				if got := compressor.Compress(slices.Clone(stack)); !bytes.Equal(got, want) {
					t.Fatalf("with MaxCycle %d, a Compressor makes %q of %q, want %q", maxCycle, got, stack, want)
				}
			}
		}
	}
}
