package recursion

import "testing"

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
