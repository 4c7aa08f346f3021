package elfload

import "testing"

func TestFunctionKey(t *testing.T) {
	for _, tt := range []struct {
		a, b string
		same bool
	}{
		{"_ZN3BoxC1Ev", "_ZN3BoxC2Ev", true},
		{"_ZN3BoxIiED1Ev", "_ZN3BoxIiED2Ev", true},
		{"_ZN3BoxC1IiEET_", "_ZN3BoxC2IiEET_", true},
		{"_ZN3BoxC2Ev", "_ZN3BoxD2Ev", false},
		{"_ZN3BoxC2Ev", "_ZN3BagC2Ev", false},
		{"_ZN1a2C1Ev", "_ZN1a2C2Ev", false},
		{"f", "f.localalias", true},
		{"f", "f$local", true},
		{"f@V1", "f@@V2", true},
		{"f.destroy", "f.cleanup", true},
		{"f.__uniq.1", "f.__uniq.2", false},
		{"_ZN1a3C1E17h0123456789abcdefE", "_ZN1a3C1E17hfedcba9876543210E", false},
	} {
		if got := functionKey(tt.a) == functionKey(tt.b); got != tt.same {
			t.Errorf("%s and %s are one function: %t, want %t", tt.a, tt.b, got, tt.same)
		}
	}
}

func TestAreSurelyTwins(t *testing.T) {
	for _, tt := range []struct {
		a, b string
		want bool
	}{
		{"_Z3onei", "_Z3twoi", true},
		{"_ZN4BaseD2Ev", "_Z3twoi", true},
		{"_ZN4BaseD2Ev", "_ZN7DerivedD2Ev", false},
		{"memcpy", "__GI_memcpy", false},
	} {
		if got := areSurelyTwins(tt.a, tt.b); got != tt.want {
			t.Errorf("areSurelyTwins(%s, %s) = %t, want %t", tt.a, tt.b, got, tt.want)
		}
	}
}

func TestIsSourceNameOf(t *testing.T) {
	for _, tt := range []struct {
		name, mangled string
		want          bool
	}{
		{"small", "_ZL5smallj", true},
		{"max<int>", "_Z3maxIiET_S0_", true},
		{"small", "_Z15smallest_of_allj", false},
		{"", "_Z10idle_smallj", false},
		{"small", "small", false},
	} {
		if got := isSourceNameOf(tt.name, tt.mangled); got != tt.want {
			t.Errorf("isSourceNameOf(%q, %s) = %t, want %t", tt.name, tt.mangled, got, tt.want)
		}
	}
}
