package native

import (
	"debug/elf"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sys/cpu"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

var comparedSteps = flag.Int("steps", 30_000, "compare at least this many instructions of each program with single steps")

// A workload is a program in testdata, and a way to build it.
type workload struct {
	name    string
	command string // OUT stands for the program
	env     string
}

var workloads = []workload{
	{name: "C", command: "gcc -O2 -o OUT testdata/work.c -lm"},
	{name: "C native", command: "clang-22 -O3 -march=native -o OUT testdata/work.c -lm"},
	{name: "C fast math", command: "gcc -O3 -march=native -ffast-math -o OUT testdata/work.c -lm"},
	{name: "C++", command: "clang++-22 -O2 -o OUT testdata/work.cpp"},
	{name: "C++ native", command: "g++ -O3 -march=native -o OUT testdata/work.cpp"},
	{name: "Rust", command: "rustc -O -o OUT testdata/work.rs"},
	{name: "Rust native", command: "rustc -O -C target-cpu=native -o OUT testdata/work.rs"},
	{name: "Go", command: "go build -o OUT ./testdata/gowork", env: "GOAMD64=v1"},
	{name: "Go v3", command: "go build -o OUT ./testdata/gowork", env: "GOAMD64=v3"},
}

func (w workload) build(t testing.TB) string {
	t.Helper()
	isV3 := cpu.X86.HasAVX2 && cpu.X86.HasBMI2 && cpu.X86.HasFMA
	if w.env == "GOAMD64=v3" && !isV3 {
		t.Skip("the processor is too old")
	}
	program := filepath.Join(t.TempDir(), "work")
	args := strings.Fields(w.command)
	args[slices.Index(args, "OUT")] = program
	if args[0] != "go" {
		args[0] = testenv.Tool(t, args[0])
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), strings.Fields(w.env)...)
	testenv.RunCmd(t, cmd)
	return program
}

// A stepper finds the branches of a tracee by single steps, with no help from the interpreter.
type stepper struct {
	*tracee
	machine *arch.Spec
	decoded map[uint64]steppedInst
}

type steppedInst struct {
	arch.Inst
	pushesFlags bool
}

func (s *stepper) decode(pc uint64) steppedInst {
	inst, found := s.decoded[pc]
	if !found {
		const pushf = 0x9c
		code := make([]byte, arch.MaxInstSize)
		inst = steppedInst{s.machine.Decode(code[:s.read(pc, code)]), code[0] == pushf}
		s.decoded[pc] = inst
	}
	return inst
}

// trace runs some instructions, and returns how many and their branches. It stops
// early at pushf, which would save the flag that makes the steps.
func (s *stepper) trace(limit int) (instructions int, branches []interp.Branch) {
	for instructions < limit {
		from := s.regs.Rip
		inst := s.decode(from)
		if inst.pushesFlags {
			break
		}
		s.step()
		branch := interp.Branch{From: from, To: s.regs.Rip, Next: from + uint64(inst.Size), Kind: inst.Kind}
		if inst.Kind == arch.Plain && branch.To == from {
			continue // a string instruction that is not finished
		}
		instructions++
		if inst.Kind != arch.Plain && (inst.Kind != arch.CondJump || branch.To != branch.Next) {
			branches = append(branches, branch)
		}
	}
	return instructions, branches
}

// A tally sums up the bursts of a program.
type tally struct {
	bursts, instructions, branches, wrong int
	endings                               map[interp.Ending]int
}

func (c *tally) String() string {
	reasons := map[interp.Reason]string{
		interp.Complete: "complete", interp.SystemCall: "system call", interp.UnknownBranch: "unknown branch",
		interp.UnknownAddress: "unknown address", interp.UnknownInstruction: "unsupported", interp.Fault: "fault",
		interp.CodeChanged: "code changed", interp.TooSlow: "too slow",
	}
	text := fmt.Sprintf("%d bursts, %d instructions, %d branches, %d wrong bursts", c.bursts, c.instructions, c.branches, c.wrong)
	mostFirst := func(a, b interp.Ending) int { return c.endings[b] - c.endings[a] }
	for _, ending := range slices.SortedFunc(maps.Keys(c.endings), mostFirst) {
		text += fmt.Sprintf("\n%6d %s %s %s", c.endings[ending], reasons[ending.Reason], ending.Instruction, ending.SourceInstruction)
	}
	return text
}

func TestBurstsAgreeWithSingleSteps(t *testing.T) {
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			program := startTracee(t, w.build(t))
			counts := compareWithSteps(t, program)
			t.Log(counts)
			// Bursts that end at once would agree with anything.
			if counts.instructions < *comparedSteps {
				t.Errorf("%d bursts have only %d instructions", counts.bursts, counts.instructions)
			}
			checkEndings(t, program)
		})
	}
}

const (
	burstLength = 3000
	// longestRun is the most time that a program runs between two bursts.
	longestRun = 2 * time.Millisecond
)

// checkEndings bounds the share of bursts in which the interpreter gives up. Single steps
// are too slow to give enough bursts for a steady share, so these are made without them.
func checkEndings(t *testing.T, program *tracee) {
	const (
		bursts          = 200
		mostUnknown     = bursts / 5
		mostUnsupported = bursts / 50
	)
	random := rand.New(rand.NewPCG(3, 4))
	memory := interp.NewMemory()
	processor := NewCPU(memory)
	endings := make(map[interp.Ending]int)
	byReason := make(map[interp.Reason]int)
	var burst interp.Burst
	for range bursts {
		program.runFor(time.Duration(random.Int64N(int64(longestRun))))
		burst.Reset(interp.Limits{Length: burstLength, Effort: 1000 * burstLength})
		memory.Reset(program, &burst)
		processor.Run(program.pid, &program.regs, &burst)
		endings[burst.Ending]++
		byReason[burst.Ending.Reason]++
	}
	unknown := byReason[interp.UnknownBranch] + byReason[interp.UnknownAddress]
	if unknown > mostUnknown {
		t.Errorf("%d of %d bursts end at an unknown value, want at most %d: %v", unknown, bursts, mostUnknown, endings)
	}
	unsupported := byReason[interp.UnknownInstruction]
	if unsupported > mostUnsupported {
		t.Errorf("%d of %d bursts end as unsupported, want at most %d: %v", unsupported, bursts, mostUnsupported, endings)
	}
}

func compareWithSteps(t *testing.T, program *tracee) *tally {
	const maxWrong = 3
	machine, _ := arch.For(elf.EM_X86_64)
	steps := stepper{program, machine, make(map[uint64]steppedInst)}
	random := rand.New(rand.NewPCG(1, 2))
	memory := interp.NewMemory()
	processor := NewCPU(memory)
	counts := &tally{endings: make(map[interp.Ending]int)}
	var burst interp.Burst
	for counts.instructions < *comparedSteps && counts.bursts < *comparedSteps/100 && counts.wrong < maxWrong {
		program.runFor(time.Duration(random.Int64N(int64(longestRun))))
		release := program.holdOtherThreads()
		start := program.regs.Rip
		burst.Reset(interp.Limits{Length: burstLength, Effort: 1000 * burstLength})
		memory.Reset(program, &burst)
		processor.Run(program.pid, &program.regs, &burst)
		instructions, want := steps.trace(burst.Instructions)
		release()

		got := burst.Branches
		if instructions < burst.Instructions {
			got = got[:min(len(got), len(want))]
		}
		if !slices.Equal(got, want) {
			counts.wrong++
			t.Errorf("branches from %#x (-stepped +interpreted):\n%s", start, cmp.Diff(want, got, cmpopts.EquateEmpty()))
		}
		if number, known := processor.SystemCall(); known && number != program.regs.Rax {
			t.Errorf("SystemCall() = %d, but rax is %d", number, program.regs.Rax)
		}
		counts.bursts++
		counts.instructions += instructions
		counts.branches += len(want)
		counts.endings[burst.Ending]++
	}
	return counts
}
