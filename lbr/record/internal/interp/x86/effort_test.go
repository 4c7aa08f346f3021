package x86

import (
	"strings"
	"testing"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

func TestSlowInstructionsSpendMoreEffort(t *testing.T) {
	const (
		effort   = 10_000
		jumpBack = 0xeb
	)
	roundsOf := func(code string) int {
		w := worldWith(t, "")
		loop := fromHex(t, code)
		copy(w.memory[:], append(loop, jumpBack, byte(-len(loop)-2)))
		b := newBench(avx512Processor)
		b.runIn(w, initialState(), interp.Limits{Length: 1 << 30, Effort: effort})
		if b.burst.Ending.Reason != interp.TooSlow {
			t.Errorf("a loop of %s ends with %+v", code, b.burst.Ending)
		}
		return len(b.burst.Branches)
	}
	simple := roundsOf("90")
	for _, tt := range []struct {
		name, code string
		slower     int // the least factor
	}{
		{"xsave", saveAll + saveArea, 20},
		{"fxrstor", "0fae0b", 5},
		{"vgf2p8affineinvqb", "62f3fd48cfc000", 30},
		{"vdbpsadbw", "62f37d4842c000", 15},
		{"vpaddsb", "62f17d48ecc0", 10},
		{"vpacksswb", "62f17d4863c0", 10},
		{"vpunpcklbw", "62f17d4860c0", 10},
		{"vpermb", "62f27d488dc0", 10},
		{"vaddps", "62f17c4858c0", 5},
		{"vaesenc", "62f27d48dcc0", 4},
		{"pcmpistri", "660f3a63c000", 3},
	} {
		rounds := roundsOf(tt.code)
		if rounds*tt.slower > simple {
			t.Errorf("the same effort buys %d rounds of %s and %d of nop", rounds, tt.name, simple)
		}
	}
}

// A countingThread counts how often it is asked for its shadow stack.
type countingThread struct {
	noState
	hasShadowStack bool
	asked          int
}

func (t *countingThread) MayHaveShadowStack() bool {
	t.asked++
	return t.hasShadowStack
}

func TestEachBurstAsksOnceForTheShadowStack(t *testing.T) {
	const readShadowStack = "f3480f1ec8 " // rdsspq rax
	w := worldWith(t, strings.Repeat(readShadowStack, 3)+jumpIfZero+callSystem)
	b := newBench(Processor{})
	for _, tt := range []struct {
		hasShadowStack bool
		want           interp.Reason
	}{
		{false, interp.SystemCall},
		{true, interp.UnknownBranch},
		{false, interp.SystemCall},
	} {
		thread := &countingThread{hasShadowStack: tt.hasShadowStack}
		b.runIn(w, thread, shortBurst)
		if thread.asked != 1 || b.burst.Ending.Reason != tt.want {
			t.Errorf("%+v: the burst asks %d times and ends with %+v", tt, thread.asked, b.burst.Ending)
		}
	}
}
