package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
)

func TestPrintsAsLLVM(t *testing.T) {
	workspace(t)
	const everything = "--all-functions --counts --ic-targets --memop-sizes --show-vtables --detailed-summary " +
		"--binary-ids --profile-version --temporal-profile-traces --topn=3 "
	for _, line := range []string{
		"show " + everything + "ir.profraw",
		"show " + everything + "mcdc.profraw",
		"show " + everything + "temporal.profdata",
		"show " + everything + "ir14.profdata",
		"show " + everything + "vtables.profraw",
		"show --showcs --function=ma --value-cutoff=5 context.profraw",
		"show --list-below-cutoff --value-cutoff=7 ir.profraw",
		"show --covered bytes.profraw",
		"show --detailed-summary --detailed-summary-cutoffs=5,800000 ir.proftext",
		"merge --text --sparse runs",
		"merge --text --function=ma|co --no-function=copy ir.profraw",
		"merge --text vtables.profraw",
		"overlap --function=main ir.profraw stale.proftext",
		"overlap ir.profraw vtables.profraw",
		"show --sample --detailed-summary --hot-func-list a.prof",
		"show --sample --topn=2 contexts.prof",
		"show --sample --json a.prof",
		"overlap --sample --similarity-cutoff=750000 a.prof b.prof",
		"overlap --sample --value-cutoff=50 a.prof b.prof",
		"merge --sample --text a.prof --weighted-input=3,b.prof --no-function=^new",
		"merge --sample --text --convert-sample-profile-layout=flat a.prof",
		"merge --sample --text --convert-sample-profile-layout=nest contexts.prof",
		"merge --sample --text --sample-trim-cold-context contexts.prof",
		"merge --sample --text --sample-merge-cold-context contexts.prof",
	} {
		args := strings.Fields(line)
		want, got := testenv.Run(t, "llvm-profdata-22", args...), succeed(t, args...)
		if diff := cmp.Diff(strings.TrimSpace(want), strings.TrimSpace(got)); diff != "" {
			t.Errorf("%s (-LLVM +ours):\n%s", line, diff)
		}
	}
}

func TestLLVMReadsSampleOutput(t *testing.T) {
	workspace(t)
	for _, flags := range []string{
		"--binary", "--compress-all-sections --prof-sym-list=symbols", "--extbinary --use-md5 --gen-partial-profile",
	} {
		args := strings.Fields("merge --sample a.prof b.prof " + flags + " -o")
		succeed(t, append(args, "ours")...)
		testenv.Run(t, "llvm-profdata-22", append(args, "theirs")...)
		show := []string{"show", "--sample", "--detailed-summary"}
		if strings.Contains(flags, "sym-list") {
			show = append(show, "--show-prof-sym-list")
		}
		want := testenv.Run(t, "llvm-profdata-22", append(show, "theirs")...)
		if diff := cmp.Diff(want, testenv.Run(t, "llvm-profdata-22", append(show, "ours")...)); diff != "" {
			t.Errorf("%s (-LLVM +ours):\n%s", flags, diff)
		}
	}
}

// record builds tally.c, and runs it twice into the directory raw.
func record(t *testing.T, clang string, flags ...string) {
	t.Helper()
	testenv.Run(t, clang, append(flags, "-O1", "tally.c", "-o", "tally")...)
	for _, args := range [][]string{nil, {"longer"}} {
		cmd := exec.Command("./tally", args...)
		cmd.Env = append(os.Environ(), "LLVM_PROFILE_FILE=raw/%p.profraw")
		testenv.RunCmd(t, cmd)
	}
}

func TestClangCompilesWithMergedProfile(t *testing.T) {
	for _, release := range []string{"14", "22"} {
		for generate, use := range map[string]string{
			"-fprofile-generate":       "-fprofile-use=",
			"-fprofile-instr-generate": "-fprofile-instr-use=",
		} {
			t.Run(release+generate, func(t *testing.T) {
				workspace(t)
				clang := "clang-" + release
				record(t, clang, generate)
				succeed(t, "merge", "--for-llvm="+release, "raw", "-o", "ours.profdata")
				testenv.Run(t, "llvm-profdata-"+release, "merge", "raw", "-o", "theirs.profdata")
				compile := func(clang, profile string) string {
					return testenv.Run(t, clang, "-O2", "-Werror", "-Wprofile-instr-unprofiled", use+profile,
						"-S", "-emit-llvm", "tally.c", "-o", "-")
				}
				got := compile(clang, "ours.profdata")
				if diff := cmp.Diff(compile(clang, "theirs.profdata"), got); diff != "" {
					t.Errorf("(-with LLVM's merge +with ours):\n%s", diff)
				}
				// bump ran 8 and then 16 times. The newer compiler reads the older version too.
				for _, ir := range []string{got, compile("clang-22", "ours.profdata")} {
					if !strings.Contains(ir, `"function_entry_count", i64 24}`) {
						t.Errorf("the counts were not applied:\n%s", ir)
					}
				}
			})
		}
	}
}

func TestCoverageEqualsLLVMs(t *testing.T) {
	workspace(t)
	record(t, "clang-22", "-fprofile-instr-generate", "-fcoverage-mapping", "-fcoverage-mcdc")
	succeed(t, "merge", "--sparse", "raw", "-o", "ours.profdata")
	testenv.Run(t, "llvm-profdata-22", "merge", "--sparse", "raw", "-o", "theirs.profdata")
	show := func(profile string) string {
		return testenv.Run(t, "llvm-cov-22", "show", "--show-mcdc", "--show-branches=count",
			"--instr-profile="+profile, "tally")
	}
	got := show("ours.profdata")
	diff := cmp.Diff(show("theirs.profdata"), got)
	if diff != "" || !strings.Contains(got, "MC/DC Coverage for Decision: 100.00%") {
		t.Errorf("llvm-cov shows\n%s\n(-with LLVM's merge +with ours):\n%s", got, diff)
	}
}
