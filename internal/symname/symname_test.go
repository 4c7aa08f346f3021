package symname

import (
	"strings"
	"testing"
)

func TestSuffixes(t *testing.T) {
	for _, tt := range []struct{ name, origin, whole, canonical string }{
		{"f", "f", "f", "f"},
		{"f.cleanup", "f", "f.cleanup", "f.cleanup"},
		{"f.destroy", "f", "f.destroy", "f.destroy"},
		{"f.resume", "f", "f.resume", "f.resume"},
		{"f.cold", "f", "f", "f.cold"},
		{"f.cold.1", "f", "f", "f.cold.1"},
		{"f.warm", "f", "f", "f.warm"},
		{"f.__part.2", "f.__part.2", "f", "f.__part.2"},
		{"f.eh", "f.eh", "f", "f.eh"},
		{"pkg.ehlo", "pkg.ehlo", "pkg.ehlo", "pkg.ehlo"},
		{"f.llvm.123", "f", "f.llvm.123", "f"},
		{"f.part.0", "f", "f.part.0", "f"},
		{"f.isra.0", "f", "f.isra.0", "f.isra.0"},
		{"f.constprop.0", "f", "f.constprop.0", "f.constprop.0"},
		{"f.lto_priv.0", "f", "f.lto_priv.0", "f.lto_priv.0"},
		{"f.part.0.llvm.123", "f", "f.part.0.llvm.123", "f"},
		{"f.llvm.123.part.0", "f", "f.llvm.123.part.0", "f.llvm.123"},
		{"f.part.0.cold", "f", "f.part.0", "f.part.0.cold"},
		{"f.__uniq.7.llvm.123", "f.__uniq.7", "f.__uniq.7.llvm.123", "f.__uniq.7"},
	} {
		if got := Origin(tt.name); got != tt.origin {
			t.Errorf("Origin(%q) = %q, want %q", tt.name, got, tt.origin)
		}
		if got := Whole(tt.name); got != tt.whole {
			t.Errorf("Whole(%q) = %q, want %q", tt.name, got, tt.whole)
		}
		if got := Canonical(tt.name); got != tt.canonical {
			t.Errorf("Canonical(%q) = %q, want %q", tt.name, got, tt.canonical)
		}
	}
}

func TestGUID(t *testing.T) {
	// The sum of "abc" begins 900150983cd24fb0, by RFC 1321.
	if got, want := GUID("abc"), uint64(0xb04fd23c98500190); got != want {
		t.Errorf("GUID(abc) = %#x, want %#x", got, want)
	}
	long := strings.Repeat("x", 1000)
	if got, want := GUID(long), GUIDOfBytes([]byte(long)); got != want {
		t.Errorf("GUID(a long name) = %#x, want %#x", got, want)
	}
	if allocs := testing.AllocsPerRun(10, func() { GUID(long[:200]) }); allocs != 0 {
		t.Errorf("GUID allocates %v times", allocs)
	}
}
