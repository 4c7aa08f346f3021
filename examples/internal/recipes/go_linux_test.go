package recipes

import (
	"strings"
	"testing"
)

func TestGo(t *testing.T) {
	r := follow(t, "go.md", "go", "perf")
	r.copy("gomodule")
	r.run("export GOWORK=off GOFLAGS=-buildvcs=false GOARCH=; go mod init example.com/app")

	r.section("Build, record, rebuild")
	r.wantOutput("./app", appOutput)
	r.wantMatch("llvm-objdump --disassemble-symbols=main.dispatch app", `<go:itab\.\*main\.common,main\.step>`)

	output := r.section("See that it worked")
	for _, want := range []string{"cmd/app/default.pgo", "main.dispatch\nmain.(*common).apply\n", "to (*common).apply"} {
		if !strings.Contains(output, want) {
			t.Errorf("the checks do not print %q:\n%s", want, output)
		}
	}

	// The optimized binary has inlined the call, and its profile must still ask for that.
	r.run("rm cmd/app/default.pgo")
	r.section("From perf")
	r.wantMatch("go tool preprofile -i cmd/app/default.pgo", `main\.dispatch\nmain\.\(\*common\)\.apply\n`)
	r.section("The next round")
}
