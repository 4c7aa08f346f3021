package native

import (
	"encoding/binary"
	"flag"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/tracetest"
)

var (
	comparedSteps = flag.Int("steps", 30_000, "compare at least this many instructions of each program with single steps")
	programs      = flag.String("programs", "", "run the programs that match this pattern, for a machine without compilers")
)

// compilations build the programs in testdata. The name of the output must follow each.
var compilations = map[string]string{
	"C":             "gcc -O2 testdata/work.c -lm -o",
	"C protected":   "clang-22 -O3 -march=native -mbranch-protection=standard testdata/work.c -lm -o",
	"C++ protected": "g++ -O3 -mbranch-protection=standard testdata/work.cpp -o",
	"Rust":          "rustc -O testdata/work.rs -o",
	"Go":            "go build -C testdata/gowork -o",
}

func TestBurstsAgreeWithSingleSteps(t *testing.T) {
	if *programs != "" {
		paths, err := filepath.Glob(*programs)
		if len(paths) == 0 {
			t.Fatalf("no program matches %s (error: %v)", *programs, err)
		}
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) { compareWithSteps(t, path) })
		}
		return
	}
	for name, command := range compilations {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "work")
			args := append(strings.Fields(command), path)
			testenv.Run(t, args[0], args[1:]...)
			compareWithSteps(t, path)
		})
	}
}

func compareWithSteps(t *testing.T, path string) {
	const (
		startUp    = 300 * time.Millisecond
		length     = 3000
		longestRun = 5 * time.Millisecond
		maxWrong   = 3
	)
	child := startChild(t, path)
	child.runFor(startUp)
	memory := interp.NewMemory()
	processor := NewCPU(memory)
	var burst interp.Burst
	var counts tracetest.Tally
	for counts.Instructions < *comparedSteps && counts.Bursts < *comparedSteps/50 && counts.Wrong < maxWrong {
		child.runFor(rand.N(longestRun))
		start := child.regs.Pc
		burst.Reset(interp.Limits{Length: length, Effort: 1000 * length})
		memory.Reset(child, &burst)
		processor.Run(child.pid, &child.regs, &burst)

		trace := child.trace(burst.Instructions)
		if err := counts.Add(start, &burst, trace); err != nil {
			t.Error(err)
		}
		number, known := processor.SystemCall()
		if known && len(trace) > burst.Instructions && number != child.regs.Regs[8] {
			t.Errorf("SystemCall() = %d, but x8 is %d", number, child.regs.Regs[8])
		}
	}
	t.Log(&counts)
	if counts.Instructions < *comparedSteps {
		t.Errorf("only %d instructions were compared", counts.Instructions)
	}
}

// trace steps over count instructions, and returns the addresses at which the thread
// stood. It stops early at a load-exclusive, since a step would make its store fail.
func (c *child) trace(count int) []uint64 {
	const loadExclusiveMask, loadExclusive = 0x3fc00000, 0x08400000
	trace := []uint64{c.regs.Pc}
	for range count {
		var code [4]byte
		c.read(c.regs.Pc, code[:])
		if binary.LittleEndian.Uint32(code[:])&loadExclusiveMask == loadExclusive {
			break
		}
		c.step()
		trace = append(trace, c.regs.Pc)
	}
	return trace
}
