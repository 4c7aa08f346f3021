package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
)

// build compiles the fixtures' source with debug information for every function,
// and returns what clang said.
func build(t *testing.T, output string, flags ...string) string {
	t.Helper()
	source := strings.ReplaceAll(string(testenv.ReadFile(t, fixtures+"app.c")), "__attribute__((nodebug))", "")
	cmd := exec.Command(testenv.Tool(t, "clang-22"), append(flags, "-O2", "-g", "-ffreestanding",
		"-nostdlib", "-static", "-fuse-ld=lld-22",
		"-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-x", "c", "-", "-o", output)...)
	cmd.Stdin = strings.NewReader(source)
	_, remarks := testenv.RunCmd(t, cmd)
	return remarks
}

type shape struct {
	name  string
	flags []string
}

var shapes = []shape{
	{"lines", []string{"-fdebug-info-for-profiling"}},
	{"AArch64", []string{"-fdebug-info-for-profiling", "--target=aarch64-linux-gnu"}},
	{"probes", []string{"-fpseudo-probe-for-profiling"}},
	{"flow-sensitive", []string{"-fdebug-info-for-profiling", "-mllvm", "-enable-fs-discriminator"}},
}

func TestEqualsLLVM(t *testing.T) {
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			app := filepath.Join(t.TempDir(), "app")
			build(t, app, s.flags...)
			for event, variants := range map[*perf.Event][]string{
				withBranches: {
					"", "--skip-symbolization", "--fill-zero-for-all-funcs", "--update-total-samples",
					"--trim-cold-profile --profile-summary-cold-count=9000",
				},
				withStacks: {
					"", "--skip-symbolization", "--ignore-stack-samples", "--gen-cs-nested-profile=0",
					"--csspgo-preinliner=0 --profile-summary-hot-count=500 --csprof-max-cold-context-depth=2",
					"--csspgo-preinliner=0 --compress-recursion=0 --gen-cs-nested-profile=0 --infer-missing-frames=0",
					"--csprof-max-context-depth=2 --use-context-cost-for-preinliner=0",
					"--sample-profile-inline-growth-limit=2 --sample-profile-inline-limit-min=10",
					"--csspgo-replay-preinline --generate-merged-base-profiles",
				},
			} {
				script := testenv.WriteFile(t, "perf.txt", simulate.Text(simulated(t, app, event)))
				for _, variant := range variants {
					args := append(strings.Fields(variant), "--binary="+app, "--perfscript="+script,
						"--format=text", "--output=-")
					want := testenv.Run(t, "llvm-profgen-22", args...)
					got := succeed(t, append(args, "--offset-base=page")...).out
					if diff := cmp.Diff(want, got); diff != "" || want == "" {
						t.Errorf("stacks %v, %q (-llvm-profgen +ours):\n%s", event.HasStacks, variant, diff)
					}
				}
			}
		})
	}
}

func TestClangAppliesTheProfile(t *testing.T) {
	for _, s := range shapes {
		for name, event := range map[string]*perf.Event{
			"flat": withBranches, "contexts": withStacks, "addresses": {Name: "cpu-clock", HasStacks: true},
		} {
			t.Run(s.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				app, profile := filepath.Join(dir, "app"), filepath.Join(dir, "app.prof")
				build(t, app, s.flags...)
				data := testenv.WriteFile(t, "perf.data", simulate.Data(t, simulated(t, app, event)))
				succeed(t, "--binary="+app, "--perfdata="+data, "--output="+profile)
				remarks := build(t, app, append([]string{
					"-fprofile-sample-use=" + profile, "-Rpass-analysis=sample-profile",
					"-mllvm", "-report-profile-staleness",
				}, s.flags...)...)
				applied := strings.Count(remarks, "remark: Applied ")
				if applied < 10 || strings.Contains(remarks, "warning") {
					t.Errorf("clang applied samples %d times:\n%s", applied, remarks)
				}
				if s.name == "probes" && !strings.HasPrefix(mismatchLine(remarks), "(0/") {
					t.Errorf("clang finds checksums that do not match:\n%s", remarks)
				}
			})
		}
	}
}

// mismatchLine returns clang's line about checksums.
func mismatchLine(remarks string) string {
	for line := range strings.Lines(remarks) {
		if strings.Contains(line, "hash mismatch") {
			return line
		}
	}
	return ""
}
