package recipes

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
)

const disassembleDispatch = "llvm-objdump --disassemble-symbols=_Z8dispatchjj app"

func TestClang(t *testing.T) {
	r := follow(t, "clang.md", "perf", "ld.lld-22")
	r.copy("app.cpp")
	wantOptimized := func() {
		t.Helper()
		r.wantOutput("./app", appOutput)
		r.wantMatch(disassembleDispatch, inlinedCommon)
	}

	r.section("Build, record, rebuild")
	wantOptimized()
	r.wantMatch("profdata show --sample app.prof", `Common5applyEj\.__uniq\.`)

	output := r.section("See that it worked")
	if !regexp.MustCompile(`Applied [1-9]\d* samples`).MatchString(output) {
		t.Errorf("clang applies no counts:\n%s", output)
	}
	r.section("The next round")
	wantOptimized()
	r.section("ThinLTO and block layout")
	wantOptimized()

	// The sign of the profile is not there without one.
	r.run("clang++ $FLAGS $LINK app.cpp -o app")
	r.wantNoMatch(disassembleDispatch, inlinedCommon)
}

// The README's first commands are a recipe too.
func TestREADME(t *testing.T) {
	t.Parallel()
	blocks, err := parsePage(string(testenv.ReadFile(t, filepath.Join(testenv.Root(), "README.md"))))
	if err != nil || len(blocks) == 0 {
		t.Fatalf("the README has %d blocks, and the error %v", len(blocks), err)
	}
	r := newRecipe(t, blocks[:1])
	r.copy("app.cpp")
	r.section(blocks[0].Heading)
	r.wantOutput("./app", appOutput)
	r.wantMatch(disassembleDispatch, inlinedCommon)
}
