package recipes

import "testing"

func TestBOLT(t *testing.T) {
	r := follow(t, "bolt.md", "llvm-bolt-22", "perf")
	r.copy("app.cpp")
	// BOLT splits a function only if it has a profile of it, and main has a block that never runs.
	const split = `main\.cold`

	r.section("Link, record, rewrite")
	r.wantOutput("./app.bolt", appOutput)
	r.wantMatch("llvm-nm app.bolt", split)

	r.run("rm app.preagg")
	r.section("From perf or stored counts")
	r.run("llvm-bolt app -o estimated --pa -data=app.preagg -split-functions")
	r.wantOutput("./estimated", appOutput)
	r.wantMatch("llvm-nm estimated", split)

	r.section("The next round")
	r.wantOutput("./app.bolt2", appOutput)
	r.wantMatch("llvm-nm app.bolt2", split)
}
