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
	check := r.left[0].Text
	r.section("See that it worked")
	r.wantMatch("cat layout/ld_profile.txt", coldPart)

	r.run("rm -r layout")
	r.section("The next round, and perf")
	r.wantMatch("cat layout/cc_profile.txt", `f _Z8dispatchjj\nc 0 `)

	r.run("rm -r layout")
	r.section("With ThinLTO")
	r.wantOutput("./app", appOutput)
	r.wantMatch("llvm-nm app", coldPart)
	r.run(check)

	// A stale cache gives the order without the layout, and the check must tell.
	r.run("clang++ -O2 -flto=thin -fuse-ld=lld -Wl,--symbol-ordering-file=layout/ld_profile.txt app.o -o app")
	r.wantMatch("if "+check+"then echo passed; fi", "< "+coldPart)
}
