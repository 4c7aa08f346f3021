package recipes

import (
	"strings"
	"testing"
)

func TestPropeller(t *testing.T) {
	r := follow(t, "propeller.md", "ld.lld-22", "perf")
	r.copy("app.cpp")
	// The function has a block that never runs.
	const coldPart = "_Z8dispatchjj.cold"

	if output := r.section("Build, record, rebuild"); strings.Contains(output, "ld.lld: warning") {
		t.Errorf("the linker does not find all that the order names:\n%s", output)
	}
	r.wantOutput("./app", appOutput)
	if output := r.section("See that it worked"); !strings.Contains(output, coldPart) {
		t.Errorf("the check does not print %s:\n%s", coldPart, output)
	}
	r.run("llvm-nm -n -j app | grep -x -F -f layout/ld_profile.txt | cmp - layout/ld_profile.txt")

	r.run("rm -r layout")
	r.section("The next round, and perf")
	r.wantMatch("cat layout/cc_profile.txt", `f _Z8dispatchjj\nc 0 `)

	r.run("rm -r layout")
	r.section("With ThinLTO")
	r.wantOutput("./app", appOutput)
	r.wantMatch("llvm-nm app", coldPart)
}
