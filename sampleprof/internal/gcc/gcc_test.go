package gcc

import "testing"

func TestNames(t *testing.T) {
	for _, tt := range []struct {
		name     string
		want     Symbol
		before16 string
	}{
		{"f", Symbol{Func: "f"}, "f"},
		{"f.constprop.0.isra.0", Symbol{Func: "f"}, "f"},
		{"f.part.0.cold", Symbol{Func: "f", IsPart: true, IsCold: true}, "f"},
		{"f.cold.12", Symbol{Func: "f", IsCold: true}, "f"},
		{"f.lto_priv.3.part.0", Symbol{Func: "f", IsPart: true, Private: ".lto_priv.3"}, "f"},
		{"f._omp_fn.0.constprop.1", Symbol{Func: "f._omp_fn.0"}, "f"},
		{"nested.0", Symbol{Func: "nested.0"}, "nested"},
		{"cold", Symbol{Func: "cold"}, "cold"},
		{".cold", Symbol{Func: ".cold"}, ".cold"},
	} {
		if got := ParseSymbol(tt.name); got != tt.want {
			t.Errorf("ParseSymbol(%q) = %+v, want %+v", tt.name, got, tt.want)
		}
		if got := Release(15).Lookup(tt.name); got != tt.before16 {
			t.Errorf("GCC 15 looks %q up as %q, want %q", tt.name, got, tt.before16)
		}
	}
}
