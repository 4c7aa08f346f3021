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
	// givesUnknown matches the rows whose results need not be known.
	givesUnknown = regexp.MustCompile(`^(rd(tsc|pkru|pid|rand|seed)|cpuid|xgetbv|v?(rcp|rsqrt|dpp)|v(get|reduce|scalef|range|fixup))`)
	// isOptional matches the rows that a processor may lack though it has AVX-512.
	isOptional = regexp.MustCompile(`^(sha|rdp|vgf2p8|vpdp|vpopcnt|vpsh[lr]d|vpshufbit|vpmultishift|vperm(.2)?b|vp(compress|expand)[bw])`)
)

func TestRowsAgreeWithTheProcessor(t *testing.T) {
	processor := startProcessor(t)
	b := newBench(processor.Processor)
	var lacking []string
	total := 0
	for i, name := range rowNames() {
		if endsEveryBurst.MatchString(name) {
			continue
		}
		counts := compareRow(processor, b, name, newWorldMaker(i))
		total += counts.agreed
		switch {
		case counts.mistake != "":
			t.Errorf("%s: %s", name, counts.mistake)
		case counts.agreed == 0 && counts.illegal > 0 && (isOptional.MatchString(name) || !cpu.X86.HasAVX512VL):
			lacking = append(lacking, name)
		case counts.agreed == 0:
			t.Errorf("%s never ran", name)
		case counts.whollyKnown*3 < counts.agreed && !givesUnknown.MatchString(name):
			// An unknown result agrees with anything.
			t.Errorf("%s gave only %d known results in %d", name, counts.whollyKnown, counts.agreed)
		}
	}
	t.Logf("%d instructions of %d rows agree. The processor lacks: %s", total, len(rowNames()), strings.Join(lacking, " "))
}

type rowCounts struct {
	agreed, whollyKnown, illegal int
	mistake                      string
}

func compareRow(processor *realProcessor, b *bench, name string, maker *worldMaker) (counts rowCounts) {
	const triesPerCase = 8
	wanted := casesFor(name)
	before := new(world)
	after := new(world)
	for tries := 0; counts.agreed < wanted && (tries < triesPerCase*wanted || counts.illegal < tries/2 && tries < 1000); tries++ {
		code, in := someInstruction(name, maker.random)
		if code == nil {
			break
		}
		maker.randomize(before, code, &in)
		processor.limit(before)
		*after = *before
		signal := processor.run(after, isString(name))
		if signal == unix.SIGILL {
			counts.illegal++
			continue
		}
		if signal == unix.SIGTRAP && after.PC == before.PC {
			continue // A gather or a scatter has stopped at a lane that faults.
		}
		if name == "pushfq" {
			before.Flags |= trapFlag // which makes the step, and is saved too
			after.Flags |= trapFlag
		}
		for _, useShortcut := range []bool{false, true} {
			b.enter(before)
			ran := b.execute(code, useShortcut)
			counts.mistake = judge(b, &in, ran, signal, after)
			if counts.mistake != "" {
				counts.mistake = fmt.Sprintf("% x, shortcut %t: %s", code, useShortcut, counts.mistake)
				return counts
			}
		}
		if !b.stopped && signal == unix.SIGTRAP {
			counts.agreed++
			counts.whollyKnown += int(oneIf(b.knowsAll()))
		}
	}
	return counts
}

// judge describes the machine's mistake, if it has made one.
func judge(b *bench, in *decode.Inst, ran bool, signal unix.Signal, want *world) string {
	// A write mask hides faults. The interpreter must know that only where string routines rely on it.
	mayFault := in.WriteMask != 0 && !strings.HasPrefix(in.Name, "vmovdqu") && !strings.HasPrefix(in.Name, "vpcmp")
	// Only Intel's processors insist that the operands of SHA are aligned.
	mayFault = mayFault || strings.HasPrefix(in.Name, "sha") && b.address(&inst{Details: in.Details}).bits%blockSize != 0
	switch {
	case !ran && (mayFault || want.PC >= addressLimit):
	case ran && signal == unix.SIGTRAP:
		return b.difference(want)
	case ran && signal == unix.SIGFPE && b.knowsAll():
		return "the interpreter runs it, but it traps"
	case !ran && signal == unix.SIGTRAP && b.burst.Ending.Reason != interp.Unsupported:
		return fmt.Sprintf("the processor runs it, but the burst ends: %+v", b.burst.Ending)
	}
	// The interpreter does not foresee every fault: it knows nothing of a page's rights, for example.
	return ""
}
