package arm64

import (
	"flag"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/tracetest"
)

var comparedSteps = flag.Int("steps", 50_000, "compare at least this many instructions of each program with qemu's trace")

const (
	sources = "../../native/testdata/"
	// oldestModel has neither pointer authentication nor atomics but the exclusives.
	oldestModel = "cortex-a72"
	newestFlags = " -O3 -march=armv8.6-a+crypto+sha3 -mbranch-protection=standard"
	rustTarget  = "aarch64-unknown-linux-gnu"
	rustFlags   = " --target " + rustTarget + " -C linker=clang-22 -C link-arg=--target=aarch64-linux-gnu -C link-arg=-fuse-ld=lld"
)

// A workload is a program that never ends, and the processor on which qemu runs it.
type workload struct{ name, model, command string }

// Most workloads are static, since qemu would log their loading for many seconds.
var workloads = []workload{
	{"C", oldestModel, "clang-22 " + crossFlags + " -O2 -o OUT " + sources + "work.c -lm"},
	{"C newest", newestModel, "clang-22 " + crossFlags + newestFlags + " -static -o OUT " + sources + "work.c -lm"},
	{"C++", oldestModel, "clang++-22 " + crossFlags + " -O2 -static -o OUT " + sources + "work.cpp"},
	{"C++ newest", newestModel, "clang++-22 " + crossFlags + newestFlags + " -static -o OUT " + sources + "work.cpp"},
	{"Rust", newestModel, "rustc" + rustFlags + " -O -C target-cpu=neoverse-n1 -o OUT " + sources + "work.rs"},
	{"Go", oldestModel, "go build -o OUT " + sources + "gowork"},
	{"Go newest", newestModel, "go build -o OUT " + sources + "gowork"},
}

// needRustTarget skips the test even in CI, since Debian has this library only for arm64 systems.
func needRustTarget(t testing.TB) {
	t.Helper()
	dir := testenv.Run(t, "rustc", "--print", "target-libdir", "--target", rustTarget)
	if _, err := os.Stat(strings.TrimSpace(dir)); err != nil {
		t.Skipf("Rust's library for %s is missing", rustTarget)
	}
}

// start returns the program, stopped some way into its run.
func (w workload) start(t testing.TB) *emulation {
	t.Helper()
	const startUp = 200_000
	reference := startReference(t, w.model)
	if w.name == "Rust" {
		needRustTarget(t)
	}
	program := emulate(t, build(t, w.command), w.model, reference.machine)
	program.advance(startUp)
	return program
}

func TestBurstsAgreeWithQEMU(t *testing.T) {
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			counts := compareWithTrace(t, w.start(t))
			t.Log(counts)
			// Bursts that end at once would agree with anything.
			if counts.Instructions < *comparedSteps {
				t.Errorf("%d bursts have only %d instructions", counts.Bursts, counts.Instructions)
			}
			for ending := range counts.Endings {
				if ending.Reason == interp.UnknownInstruction || ending.Reason == interp.Fault {
					t.Errorf("a burst ends with %+v", ending)
				}
			}
		})
	}
}

func compareWithTrace(t *testing.T, program *emulation) *tracetest.Tally {
	const (
		length      = 4000
		longestSkip = 4000
		maxWrong    = 3
	)
	random := rand.New(rand.NewPCG(*seed, 0))
	memory := interp.NewMemory()
	processor := NewCPU(memory, program.dczid)
	counts := new(tracetest.Tally)
	var burst interp.Burst
	for counts.Instructions < *comparedSteps && counts.Bursts < *comparedSteps/100 && counts.Wrong < maxWrong {
		program.clearLog()
		registers := program.registers()
		burst.Reset(interp.Limits{Length: length, Effort: 1000 * length})
		memory.Reset(program, &burst)
		processor.Run(registers, program, &burst)
		program.advance(burst.Instructions + 1 + random.IntN(longestSkip))

		// Nothing is promised once another thread may have stored.
		if err := counts.Add(registers.PC, &burst, program.trace[:program.undisturbed]); err != nil {
			t.Error(err)
		}
	}
	return counts
}
