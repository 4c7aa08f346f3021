package recipes

import "testing"

func TestClang(t *testing.T) {
	r := follow(t, "clang.md")
	r.copy("app.cpp")
	r.section("Build, record, rebuild")
	r.wantOutput("./app", appOutput)
	r.wantMatch("llvm-objdump --disassemble-symbols=_Z8dispatchjj app", inlinedCommon)
}
