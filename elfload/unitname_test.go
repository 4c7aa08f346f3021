package elfload_test

import (
	"errors"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

func TestUnitName(t *testing.T) {
	for _, name := range []string{"app", "app-gcc", "app-split", "app-arm64"} {
		f := open(t, fixture(name), nil)
		units := map[string]bool{}
		for _, fn := range allFuncs(t, f) {
			unit, err := f.UnitName(fn.Spans[0].End - 1)
			if err != nil {
				t.Fatal(err)
			}
			units[unit] = true
		}
		if len(units) != 2 || !units["app.cpp"] || !units["util.cpp"] {
			t.Errorf("the functions of %s are in %v, want app.cpp and util.cpp", name, units)
		}
		if unit, err := f.UnitName(1); unit != "" || err != nil {
			t.Errorf("outside the code of %s, UnitName() = %q, %v", name, unit, err)
		}
	}
	stripped, err := fromBytes(testenv.ReadFile(t, fixture("app-stripped")), elfload.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := stripped.UnitName(1); !errors.Is(err, elfload.ErrNoDebugInfo) {
		t.Errorf("without DWARF, UnitName: %v", err)
	}
}
