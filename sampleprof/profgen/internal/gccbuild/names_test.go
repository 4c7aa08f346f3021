package gccbuild

import "testing"

func TestWithVariant(t *testing.T) {
	for _, tt := range []struct{ name, unified, want string }{
		{"constructor", "_ZN1AC4Ei", "_ZN1AC2Ei"},
		{"destructor of a template", "_ZNSt6vectorIiSaIiEED4Ev", "_ZNSt6vectorIiSaIiEED2Ev"},
		{"template of a constructor", "_ZN1AC4IiEET_", "_ZN1AC2IiEET_"},
		{"letters of an identifier", "_ZN4RC4E3getEv", ""},
		{"the same in a constructor", "_ZN3MD4C4Ev", "_ZN3MD4C2Ev"},
		{"lambda in a constructor", "_ZZN1AC4EvENKUlvE_clEv", ""},
		{"member of a template of that lambda", "_ZN1BIZN1AC4EvEUlvE_E3runEv", ""},
		{"constructor of that template", "_ZN1BIZN1AC4EvEUlvE_EC4Ev", "_ZN1BIZN1AC4EvEUlvE_EC2Ev"},
		{"not mangled", "C4Ev", ""},
	} {
		if got := withVariant(tt.unified, '4', '2'); got != tt.want {
			t.Errorf("%s: withVariant(%q) = %q, want %q", tt.name, tt.unified, got, tt.want)
		}
	}
}

func TestCanList(t *testing.T) {
	for _, tt := range []struct {
		name                    string
		count, direct, indirect uint64
		want                    bool
	}{
		{"no indirect call", 100, 200, 0, true},
		{"a promoted target", 100, 93, 10, true},
		{"the call of an argument", 100, 103, 100, false},
		{"a rare indirect call after a direct one", 100, 103, 4, false},
	} {
		l := line{count: tt.count, allIndirect: tt.indirect}
		if got := l.canList(tt.direct); got != tt.want {
			t.Errorf("%s: canList = %v, want %v", tt.name, got, tt.want)
		}
	}
}
