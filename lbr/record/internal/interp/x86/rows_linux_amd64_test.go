package x86

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

var (
	// endsEveryBurst matches the rows that never run to their end.
	endsEveryBurst = regexp.MustCompile(`^(syscall|sysenter|int|ud.|hlt|icebp)$`)
	// givesUnknown matches the rows whose results need not be wholly known.
	givesUnknown = regexp.MustCompile(`^(rd(tsc|pkru|pid|rand|seed)|cpuid|xgetbv|v?dpp|vfixup|extrq|insertq|f?xsave|fnstenv)`)
	// isUnknownAtEdges matches those that compute only ordinary numbers, of which few vectors are full.
	isUnknownAtEdges = regexp.MustCompile(`^v(getexp|getmant|reduce|scalef|range)p`)
	// isApproximate matches those that a hybrid processor leaves unknown.
	isApproximate = regexp.MustCompile(`^(v?(rcp|rsqrt)|f(sin|cos|ptan|patan|2xm1|yl2x))`)
	// isOptional matches the rows that a processor may lack though it has AVX-512.
	isOptional = regexp.MustCompile(`^(sha|xtest|rdp|rd.sbase|v?gf2p8|vpdp|vpopcnt|vpsh[lr]d|vpshufbit|vpmultishift|vpmadd52|` +
		`vperm(.2)?b|vp(compress|expand)[bw]|extrq|insertq)`)
)

// TestRowsAgreeWithTheProcessor runs random instructions of each row in random worlds.
// Whatever the machine knows afterwards must be what the real processor has.
func TestRowsAgreeWithTheProcessor(t *testing.T) {
	// A few cases may all be unknown by chance.
	const enoughCases, leastKnownShare = 20, 6
	processor := startProcessor(t)
	trials := trialsOn(processor.Processor)
	var lacking []string
	total := 0
	for i, name := range rowNames() {
		if endsEveryBurst.MatchString(name) {
			continue
		}
		counts := compareRow(processor, trials, name, newWorldMaker(i))
		total += counts.agreed
		mayBeUnknown := givesUnknown.MatchString(name) || isUnknownAtEdges.MatchString(name) ||
			processor.IsHybrid && isApproximate.MatchString(name)
		switch {
		case counts.mistake != "":
			t.Errorf("%s: %s", name, counts.mistake)
		case counts.agreed == 0 && counts.illegal > 0 && (isOptional.MatchString(name) || !cpu.X86.HasAVX512VL):
			lacking = append(lacking, name)
		case counts.agreed == 0:
			t.Errorf("%s never ran", name)
		case counts.agreed >= enoughCases && counts.whollyKnown*leastKnownShare < counts.agreed && !mayBeUnknown:
			// An unknown result agrees with anything.
			t.Errorf("%s gave only %d known results in %d", name, counts.whollyKnown, counts.agreed)
		}
	}
	t.Logf("%d instructions of %d rows agree. The processor lacks: %s", total, len(rowNames()), strings.Join(lacking, " "))
}

// A trial is one way for the machine to run an instruction.
type trial struct {
	name string
	*bench
	usesShortcut bool
	// forgets says that a part of the world is unknown to the machine.
	forgets bool
}

// trialsOn begins with the trial that knows most.
func trialsOn(processor Processor) []trial {
	informed := newBench(processor)
	return []trial{
		{name: "in full", bench: informed},
		{name: "by its shortcut", bench: informed, usesShortcut: true},
		{name: "in full with unknown inputs", bench: informed, forgets: true},
		{name: "by its shortcut with unknown inputs", bench: informed, usesShortcut: true, forgets: true},
		{name: "for any processor", bench: newBench(Processor{})},
	}
}

type rowCounts struct {
	agreed, whollyKnown, illegal int
	mistake                      string
}

func compareRow(processor *realProcessor, trials []trial, name string, maker *worldMaker) (counts rowCounts) {
	// Many tries fault, or have an encoding that the processor refuses.
	const triesPerCase, fewestTries, mostTries = 8, 100, 1000
	wanted := casesFor(name)
	before := new(world)
	after := new(world)
	for tries := 0; counts.agreed < wanted; tries++ {
		if tries >= max(triesPerCase*wanted, fewestTries) && (counts.illegal >= tries/2 || tries >= mostTries) {
			break
		}
		code, in := someInstruction(name, maker.random)
		if code == nil {
			continue
		}
		maker.randomize(before, code, &in)
		processor.limit(before)
		*after = *before
		signal := processor.run(after, isString(name))
		// The machine gets the illegal ones too, and must not panic.
		counts.illegal += int(oneIf(signal == unix.SIGILL))
		if signal == unix.SIGTRAP && after.PC == before.PC {
			continue // A gather or a scatter has stopped at a lane that faults.
		}
		if name == "pushfq" {
			before.Flags |= trapFlag // which makes the step, and is saved too
			after.Flags |= trapFlag
		}
		for i, trial := range trials {
			trial.enter(before)
			if trial.forgets {
				trial.forgetSome(&in, maker.random)
			}
			ran := trial.execute(code, trial.usesShortcut)
			if mistake := trial.judge(&in, ran, signal, after); mistake != "" {
				counts.mistake = fmt.Sprintf("% x, %s: %s", code, trial.name, mistake)
				return counts
			}
			if i == 0 && ran && signal == unix.SIGTRAP {
				counts.agreed++
				counts.whollyKnown += int(oneIf(trial.knowsAll(name)))
			}
		}
	}
	return counts
}

// judge describes the machine's mistake, if it has made one.
func (t trial) judge(in *decode.Inst, ran bool, signal unix.Signal, want *world) string {
	b := t.bench
	reason := b.burst.Ending.Reason
	// A write mask hides faults. The interpreter must know that only where string routines rely on it.
	mayFault := in.WriteMask != 0 && !strings.HasPrefix(in.Name, "vmovdqu") && !strings.HasPrefix(in.Name, "vpcmp")
	// Only Intel's processors insist that the operands of SHA are aligned.
	mayFault = mayFault || strings.HasPrefix(in.Name, "sha") && b.address(&inst{Details: in.Details}).bits%blockSize != 0
	switch {
	case !ran && (mayFault || want.PC >= addressLimit):
	case !ran && t.forgets && (reason == interp.UnknownBranch || reason == interp.UnknownAddress):
	case ran && signal == unix.SIGTRAP:
		return b.difference(want)
	case ran && signal == unix.SIGFPE && !t.forgets && b.knowsRegisters():
		return "the interpreter runs it, but it traps"
	case !ran && signal == unix.SIGTRAP && reason != interp.UnknownInstruction:
		return fmt.Sprintf("the processor runs it, but the burst ends: %+v", b.burst.Ending)
	}
	// The interpreter does not foresee every fault: it knows nothing of a page's rights, for example.
	return ""
}
