package arm64

import (
	"testing"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// hiddenMask returns a mask that hides some registers, and some bytes of vectors and of memory.
func (g *generator) hiddenMask() *snapshot {
	const whole = ^uint64(0)
	rarity := 2 << g.IntN(3)
	sometimes := func(mask uint64) uint64 {
		if g.oneIn(rarity) {
			return mask
		}
		return 0
	}
	hidden := &snapshot{nzcv: sometimes(whole), fpcr: sometimes(sometimes(whole))}
	g.fill(rawBytes(&hidden.x), func() uint64 { return sometimes(whole) })
	someBytes := func() uint64 { return sometimes(0xff<<(8*g.IntN(8)) | sometimes(whole)) }
	g.fill(rawBytes(&hidden.v), someBytes)
	g.fill(hidden.window[:], someBytes)
	return hidden
}

// withHiddenFrom returns s, with what is hidden taken from another snapshot.
func (s snapshot) withHiddenFrom(other, hidden *snapshot) *snapshot {
	bytes, otherBytes := rawBytes(&s), rawBytes(other)
	for i, mask := range rawBytes(hidden) {
		bytes[i] = bytes[i]&^mask | otherBytes[i]&mask
	}
	return &s
}

// The interpreter is given other values in the place of those that it does not
// know. Whatever it then claims to know must be as if it had known everything.
func TestUnknownInputsGiveNoWrongOutput(t *testing.T) {
	count := *trials
	if testing.Short() {
		count = 4
	}
	g := newGenerator()
	box := newSandbox(typicalMachine)
	compared, tried := 0, 0
	for _, e := range allEntries() {
		for range count {
			tried++
			w, in := g.instruction(t, e)
			truth := g.snapshot(w, in)
			hidden := g.hiddenMask()
			want := box.run(truth, nil, 1)
			got := box.run(truth.withHiddenFrom(g.snapshot(w, in), hidden), hidden, 1)
			if want.burst.Ending.Reason != interp.Complete {
				continue
			}
			switch got.burst.Ending.Reason {
			case interp.UnknownAddress, interp.UnknownBranch:
				continue
			case interp.Complete:
				compared++
			default:
				t.Fatalf("%v: %08x ends with %+v because of what is hidden", e, w, got.burst.Ending)
			}
			mistakes := got.mistakes(want.snapshot)
			if *got.unknown.withHiddenFrom(&want.unknown, &want.unknown) != got.unknown {
				mistakes += "more is known than with known inputs\n"
			}
			if mistakes != "" {
				t.Errorf("%v: %08x: %swith %s\nand hidden %s", e, w, mistakes, truth.operands(), hidden.operands())
				break
			}
		}
	}
	if compared < tried*3/4 {
		t.Errorf("only %d of %d instructions ran to their end", compared, tried)
	}
}
