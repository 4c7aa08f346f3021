package recipes

import (
	"os"
	"testing"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/lbr/perf"
)

// A toy kernel and its module stand in for the build tree, and a simulation for the recording.
func TestKernel(t *testing.T) {
	const toys = "../../../elfload/testdata/modules/"
	r := follow(t, "kernel.md")
	r.copy("../"+toys+"x86_64", "../"+toys+"toy.c", "../"+toys+"kernel.c")
	k := simulate.Kernel{
		Image:  simulate.Open(t, r.path("vmlinux")),
		Module: simulate.Open(t, r.path("toy-disk.ko")),
		Path:   "/lib/modules/6.12.0-toy/kernel/toy-disk.ko.xz",
	}
	event := &perf.Event{Name: "br_inst_retired.near_taken:k", HasBranches: true}
	if err := os.WriteFile(r.path("perf.data"), simulate.Data(t, k.Record(event, k.Run(t, 500))), 0o666); err != nil {
		t.Fatal(err)
	}
	wantUsed := func(profile string) {
		t.Helper()
		r.wantMatch("clang --target=x86_64-linux-gnu -O2 -g -fdebug-info-for-profiling -fprofile-sample-use="+profile+
			" -Rpass-analysis=sample-profile -c kernel.c toy.c 2>&1",
			`kernel\.c:.*Applied [1-9]\d* samples`, `toy\.c:.*Applied [1-9]\d* samples`)
	}

	r.section("Make the profile")
	wantUsed("kernel.prof")
	r.section("From stored counts")
	wantUsed("stored.prof")
	r.section("Check the profile later")
}
