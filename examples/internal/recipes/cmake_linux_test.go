package recipes

import (
	"strings"
	"testing"
)

func TestCMake(t *testing.T) {
	r := follow(t, "cmake.md", "cmake", "make", "ld.lld-22")
	r.copy("cmake")
	r.section("Set it up")
	r.section("Build, record, rebuild")
	r.wantOutput("build/app", appOutput)
	r.wantMatch("llvm-objdump --disassemble-symbols=dispatch build/app", inlinedCommon)

	output := r.section("The next round")
	r.wantOutput("ls build/*.prof | wc -l", "2\n")
	if !strings.Contains(output, "dispatch.c.o") {
		t.Errorf("a new profile did not rebuild the library:\n%s", output)
	}
	r.wantMatch("llvm-objdump --disassemble-symbols=dispatch build/app", inlinedCommon)

	// The callee is static, and must keep its name in another checkout.
	r.run(`mkdir other; cp -r CMakeLists.txt main.c lib other
		CC=clang cmake -S other -B other/build -DCMAKE_BUILD_TYPE=Release \
			-DCMAKE_PROJECT_INCLUDE=$PWD/cmake/SampleProfile.cmake -DSAMPLE_PROFILE=$PWD/app.prof
		cmake --build other/build`)
	r.wantMatch("llvm-objdump --disassemble-symbols=dispatch other/build/app", inlinedCommon)

	r.section("Shared libraries")
	r.wantOutput("build/app", appOutput)
	r.wantMatch("profdata show --sample app.prof", `Function: dispatch`, `Function: main`)
	r.wantMatch("llvm-objdump --disassemble-symbols=dispatch build/lib/libsteps.so", inlinedCommon)
}
