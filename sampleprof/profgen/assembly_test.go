package profgen_test

import (
	"strings"
	"testing"

	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// Every kernel has assembly among its hottest code, and that says nothing of its compiler.
func TestAssemblyIsOfNoCompiler(t *testing.T) {
	bin, counts := gccRun(t, "dwarf5")
	mostlyAssembly := relabelled{bin, map[string]string{"": "GNU AS 2.40", "_Z6reportj": "GNU C17 12.2.0"}}
	if _, notes := forGCC(t, mostlyAssembly, counts, 0); strings.Contains(notes, "GNU AS") {
		t.Errorf("a profile for GCC has the notes:\n%s", notes)
	}

	var notes string
	opts := &profgen.ProfileOptions{Note: func(note string) { notes += note }}
	if _, err := profgen.Symbolize(t.Context(), counts, mostlyAssembly, opts); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(notes, "GCC 12 built") {
		t.Errorf("a profile for LLVM lacks the note on GCC:\n%s", notes)
	}
}
