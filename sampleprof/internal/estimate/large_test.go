package estimate_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
)

// randomTrial returns a program in which jumps reach so many blocks back or forth, and
// each function calls later ones. Its samples are noise, of any order of magnitude.
func randomTrial(tb testing.TB, seed uint64, functions, blocks, reach int) *trial {
	random := rand.New(rand.NewPCG(seed, 0))
	var program []string
	for f := range functions {
		var line strings.Builder
		fmt.Fprintf(&line, "f%d: op", f)
		for b := range blocks {
			fmt.Fprintf(&line, " b%d.%d: op*%d", f, b, 1+random.IntN(9))
			if later := functions - f - 1; later > 0 && random.IntN(5) == 0 {
				fmt.Fprintf(&line, " call>f%d", f+1+random.IntN(later))
			}
			target := min(max(b+random.IntN(2*reach)-reach/2, 0), blocks-1)
			fmt.Fprintf(&line, " jcc>b%d.%d", f, target)
		}
		program = append(program, line.String()+" ret")
	}
	trial := newTrial(tb, false, program...)
	for f := range functions {
		for b := range blocks {
			if random.IntN(3) > 0 {
				trial.sample(fmt.Sprintf("b%d.%d+1", f, b), 1<<random.IntN(14))
			}
		}
	}
	return trial
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("the program is large")
	}
}

func TestAnySamplesGiveAFlow(t *testing.T) {
	skipIfShort(t)
	for seed := range uint64(40) {
		trial := randomTrial(t, seed, 1+int(seed%8), 30, 8)
		trial.estimate()
		trial.checkFlow()
	}
}

func (t *trial) checkSampledBlocksRan() {
	t.tb.Helper()
	for r := range t.counter.Snapshot().Total().Ranges() {
		if t.blocks[t.blockAt(r.Start).Start()] == 0 {
			t.tb.Fatalf("the sampled block at %#x has no count", r.Start)
		}
	}
}

func TestALargeFunctionIsAFlow(t *testing.T) {
	skipIfShort(t)
	trial := randomTrial(t, 1, 1, 5000, 6)
	trial.estimate()
	trial.checkFlow()
}

func TestATangledFunctionGoesByItsSamples(t *testing.T) {
	skipIfShort(t)
	trial := randomTrial(t, 1, 1, 10_000, 10_000)
	trial.estimate()
	trial.checkSampledBlocksRan()
	if !slices.Equal(trial.withoutFlow, []string{"f0"}) {
		t.Errorf("the functions without a flow are %q, want f0", trial.withoutFlow)
	}
	for r, n := range trial.counter.Snapshot().Total().Ranges() {
		block := trial.blockAt(r.Start)
		got := float64(trial.blocks[block.Start()]) / perSample
		if want := float64(n) / float64(len(block.Insts)); got < want/2 || got > 2*want+1 {
			t.Fatalf("the block at %#x has the count %v, want about %v", block.Start(), got, want)
		}
	}
}

// Few blocks can make a tangle, if each has many calls.
func TestATangledGroupIsDivided(t *testing.T) {
	skipIfShort(t)
	const functions = 1500
	random := rand.New(rand.NewPCG(1, 2))
	var program []string
	for f := range functions {
		line := fmt.Sprintf("f%d: op*9", f)
		for range min(6, functions-f-1) {
			line += fmt.Sprint(" call>f", f+1+random.IntN(functions-f-1))
		}
		program = append(program, line+" ret")
	}
	trial := newTrial(t, false, program...)
	for f := range functions {
		trial.sample(fmt.Sprint("*f", f), 1)
	}
	trial.estimate()
	trial.checkSampledBlocksRan()
	if len(trial.withoutFlow) > 0 {
		t.Errorf("%d functions have no flow", len(trial.withoutFlow))
	}
}

func TestCallsBetweenGroupsAreEvidence(t *testing.T) {
	skipIfShort(t)
	// The caller fills a group by itself, and the callee's samples tell nothing of its entries.
	var caller strings.Builder
	caller.WriteString("main: op*19 site: call>f")
	for b := range 4000 {
		fmt.Fprintf(&caller, " jmp>b%d b%d: op*4", b, b)
	}
	trial := newTrial(t, false, caller.String()+" ret", "f: loop: op*9 jcc>loop ret")
	trial.sample("*main", 5)
	for b := range 4000 {
		trial.sample(fmt.Sprint("*b", b), 5)
	}
	trial.sample("*loop", 1000)
	trial.estimate()
	if got := float64(trial.count("site>f")) / perSample; got < 2.5 || got > 7.5 {
		t.Errorf("the call has the count %v, want about the 5 of its block", got)
	}
}

func TestALargeProgramIsSolvedInGroups(t *testing.T) {
	trial := randomTrial(t, 1, 160, 30, 6)
	trial.estimate()
	trial.checkSampledBlocksRan()
	calls := make(map[uint64]float64)
	callers := make(map[uint64]float64)
	for b, n := range trial.branches {
		calls[b.To] += float64(n)
		callers[b.To]++
	}
	for f := range 160 {
		entry := trial.Addr(fmt.Sprint("f", f))
		trial.checkNear("the function", entry, float64(trial.blocks[entry]), calls[entry], callers[entry])
	}

	blocks, branches := trial.blocks, trial.branches
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	trial.estimate()
	if !maps.Equal(blocks, trial.blocks) || !maps.Equal(branches, trial.branches) {
		t.Error("one core gives another estimate")
	}
}

func TestFoldingChangesNoEstimate(t *testing.T) {
	trial := newTrial(t, true,
		"main: setup op*5 start: call>a op ret",
		"a: setup op*9 jcc>endA inA: icall endA: op*9 ret",
		"b: setup op*9 jcc>endB inB: icall toLeaf: call>leaf endB: op*9 ret",
		"leaf: op*9 ret",
	)
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		stack := "inA start"
		for range random.IntN(12) {
			stack = []string{"inA ", "inB "}[random.IntN(2)] + stack
		}
		trial.sample([]string{"a+3 ", "b+5 ", "endA ", "leaf+1 "}[random.IntN(4)]+stack, 1)
	}
	trial.estimate()
	blocks, branches := trial.blocks, trial.branches

	whole := trial.counter.Snapshot()
	trial.counter = lbr.NewCounter(trial, &lbr.Options{AddressesOnly: true, Contexts: true, MaxStackFrames: 1})
	for x := range whole.Contexts() {
		for r, n := range x.Ranges() {
			stack := []uint64{r.Start}
			for callers := x.Callers(); len(callers) > 0; callers = callers[:len(callers)-1] {
				stack = append(stack, callers[len(callers)-1]+1)
			}
			trial.counter.Add(lbr.Sample{Stack: stack, Weight: n})
		}
	}
	trial.estimate()
	if folded, _ := trial.counter.Snapshot().Folded(); folded == 0 {
		t.Fatal("nothing was folded")
	}
	if !maps.Equal(blocks, trial.blocks) || !maps.Equal(branches, trial.branches) {
		t.Errorf("folded stacks give\n%v\nand whole ones\n%v", trial.branches, branches)
	}
}

// An estimate is the same on every machine only if no product is fused with a sum.
func TestNoArithmeticIsFused(t *testing.T) {
	cmd := exec.Command(testenv.Tool(t, "go"), "build", "-gcflags=-S", ".", "../flow")
	cmd.Env = append(cmd.Environ(), "GOARCH=arm64")
	assembly, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(assembly), "FMULD") {
		t.Fatalf("got no assembly (error %v):\n%.1000s", err, assembly)
	}
	for _, line := range regexp.MustCompile(`.*\tFN?M(ADD|SUB)D\t.*`).FindAll(assembly, -1) {
		t.Errorf("use flow.Mul at %s", line)
	}
}

// The time for each block should hardly depend on the size.
func BenchmarkExecutions(b *testing.B) {
	for _, size := range []struct{ functions, blocks int }{
		{1, 400}, {1, 4000}, {1, 40_000}, {1, 400_000}, {100, 40}, {1000, 40}, {10_000, 40},
	} {
		b.Run(fmt.Sprintf("functions=%d/blocks=%d", size.functions, size.blocks), func(b *testing.B) {
			trial := randomTrial(b, 1, size.functions, size.blocks, 6)
			for b.Loop() {
				trial.estimate()
			}
			b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*size.functions*size.blocks), "µs/block")
		})
	}
}
