package recipes

import "testing"

// promotedInCpp is in the code of app.cpp's dispatch once it has inlined its usual callee.
const promotedInCpp = `imull\s+\$0x9e3779b1`

func TestClang(t *testing.T) {
	r := follow(t, "clang.md")
	r.copy("app.cpp")
	r.section("Build, record, rebuild")
	r.wantOutput("./app", appOutput)
	r.wantMatch("llvm-objdump --disassemble-symbols=_Z8dispatchjj app", promotedInCpp)
}
