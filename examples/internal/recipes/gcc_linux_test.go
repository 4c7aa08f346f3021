package recipes

import "testing"

func TestGCC(t *testing.T) {
	r := follow(t, "gcc.md", "gcc", "perf")
	r.copy("app.c")
	const (
		dump     = `sed -n '/^unsigned int dispatch/,/^}/p' app.c.*.afdo`
		promoted = `Indirect call -> direct call next_\d+ => common`
		code     = "objdump --disassemble=dispatch app"
		inlined  = `imul\s+\$0x9e3779b1`
		// The truth is 93.75% and 0%. Without a profile GCC guesses 66% and 33%.
		mostly = `if \(_\d+ != 5\)\s+goto <bb \d+>; \[9[2-5]\.\d+%\]`
		never  = `if \(never\S+ != 0\)\s+goto <bb \d+>; \[0\.00%\]`
	)

	r.section("Build, record, rebuild")
	r.wantOutput("./app", appOutput)
	r.wantMatch("cat app.c.*.afdo", promoted)
	r.wantMatch(code, inlined)
	r.wantMatch(dump, mostly, never)

	r.run("rm app.c.*.afdo")
	r.section("From perf, and from many runs")
	r.wantOutput("./app", appOutput)
	r.wantMatch(code, inlined)
	r.wantMatch(dump, never)

	// The sum has the first half's profile too, which alone would pass those checks.
	r.run("rm app.c.*.afdo; gcc -O2 -g -fauto-profile=today.afdo -fdump-ipa-afdo-details-blocks app.c -o app")
	r.wantMatch("cat app.c.*.afdo", promoted)
	r.wantMatch(dump, never)
}

// GCC 12 crashes on a count of 0 in a loop that it vectorizes.
func TestGCCVectorizesALoopWithALineThatNeverRan(t *testing.T) {
	r := follow(t, "gcc.md", "gcc")
	r.left = nil // TestGCC follows the page.
	r.copy("loop.c")
	r.run("gcc -O2 -g loop.c -o loop; stepprof --interval=0 --format=gcc -o loop.afdo -- ./loop")
	r.wantMatch("gcc -O2 -g -fauto-profile=loop.afdo -fopt-info-vec loop.c -o loop 2>&1", "loop vectorized")
	// Outside such a loop, a line that never ran keeps its 0.
	r.wantMatch("profdata merge --sample --text -o - loop.afdo", `(?m)^ 5: 0$`)
}
