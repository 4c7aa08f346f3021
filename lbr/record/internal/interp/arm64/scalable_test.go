package arm64

import (
	"fmt"
	"testing"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// scalableProgram returns instructions that make a predicate, fill a vector, store
// it and count lanes, with the entries that they have. It also reports whether
// an instruction of NEON writes the vector before it is stored.
func (g *generator) scalableProgram(t *testing.T, byName map[string][]*entry, length uint64) (s *snapshot, used []*entry, isMixed bool) {
	// The registers are x1 and x2 for addresses, x3 and x4 for offsets, x5 and x6 for bounds, z0 or z1, and p0 or p1.
	vector, governing := word(g.IntN(2)), word(g.IntN(2))
	var code []word
	add := func(fields, values word, names ...string) {
		entries := byName[names[g.IntN(len(names))]]
		e := entries[g.IntN(len(entries))]
		w, _ := g.instruction(t, e)
		if !w.bit(15) {
			// Such an instruction has a register in the place of an immediate.
			fields |= 31 << rm
		}
		fields &^= e.mask
		code = append(code, w&^fields|values&fields)
		used = append(used, e)
	}
	const registers, withPredicate = 1<<ra - 1, 1<<(ra+3) - 1
	add(registers, 6<<rm|5<<rn|governing, "whilelo", "ptrue")
	add(withPredicate, 3<<rm|governing<<ra|1<<rn|vector, "ld1b", "ld1b", "dup (sve)")
	isMixed = g.oneIn(4)
	if isMixed {
		// These are mov v0.b[3], w4; not v0.16b, v0.16b; and ldr q0, [x1].
		code = append(code, []word{0x4e071c80, 0x6e205800, 0x3dc00020}[g.IntN(3)]|vector)
	}
	add(registers, 5<<rm|6<<rn|(1-governing), "whilelo", "ptrue")
	add(withPredicate, 4<<rm|word(g.IntN(2))<<ra|2<<rn|vector, "st1b")
	add(0, 0, "cntb", "cnth", "cntw", "cntd")

	s = g.anySnapshot()
	copy(s.code[:], code)
	s.x[1] = g.tagged(windowAddr + windowSize/2 - g.Uint64N(40))
	s.x[2] = g.tagged(windowAddr + windowSize/2 - g.Uint64N(40))
	for _, w := range code {
		var in inst
		sharedIndex().find(w, &in)
		if in.row.name == "ld1b" || in.row.name == "st1b" {
			s.x[in.n] -= in.imm * length
		}
	}
	s.x[3] = g.Uint64N(80)
	s.x[4] = g.Uint64N(80)
	s.x[6] = s.x[5] + g.Uint64N(160) - 80
	if g.oneIn(8) {
		s.x[6] ^= 1 << 40
	}
	return s, used, isMixed
}

func (g *generator) anySnapshot() *snapshot { return g.snapshot(0, &inst{row: new(row)}) }

// These instructions need a predicate that the burst has made, so they are tested in short programs.
func TestScalableRowsAgreeWithQEMU(t *testing.T) {
	byName := make(map[string][]*entry)
	for _, e := range allEntries() {
		if e.row.traits.has(scalable) {
			byName[e.row.name] = append(byName[e.row.name], e)
		}
	}
	for _, length := range []int{16, 32, 64} {
		reference := startReference(t, fmt.Sprintf("max,sme=off,sve-default-vector-length=%d", length))
		box := newSandbox(reference.machine)
		g := newGenerator()
		reached := make(map[*entry]bool)
		for range 10 * *trials {
			before, used, isMixed := g.scalableProgram(t, byName, reference.vectorLength)
			want := reference.run(before)
			got := box.run(before, nil, 1000)
			mistakes := got.mistakes(want)
			if mistakes != "" || got.burst.Ending != atEnd || !got.isAllKnown() && !isMixed {
				t.Fatalf("%08x with %d bytes ends with %+v, all known: %t\n%s", before.code, length, got.burst.Ending, got.isAllKnown(), mistakes)
			}
			for _, e := range used {
				reached[e] = true
			}

			hidden := g.hiddenMask()
			got = box.run(before.withHiddenFrom(g.anySnapshot(), hidden), hidden, 1000)
			if mistakes := got.mistakes(want); mistakes != "" && got.burst.Ending.Reason != interp.UnknownAddress {
				t.Fatalf("%08x with %d bytes and hidden inputs:\n%s", before.code, length, mistakes)
			}
		}
		for _, e := range allEntries() {
			if e.row.traits.has(scalable) && !reached[e] {
				t.Errorf("%v was never run", e)
			}
		}
	}
}

func TestScalableLimits(t *testing.T) {
	const (
		ptrue = 0x2518e3e0 // ptrue p0.b
		store = 0xe400e020 // st1b {z0.b}, p0, [x1]
	)
	for _, tt := range []struct {
		name         string
		vectorLength uint64
		code         []word
		want         interp.Ending
	}{
		{"no SVE", 0, []word{ptrue}, interp.Ending{Reason: interp.UnknownInstruction, Instruction: "ptrue"}},
		{"vectors too long", 128, []word{ptrue}, interp.Ending{Reason: interp.UnknownInstruction, Instruction: "ptrue"}},
		{"a predicate from before the stop", 32, []word{store}, interp.Ending{Reason: interp.UnknownAddress, Instruction: "st1b"}},
		{"NEON's part of a vector from before the stop", 32, []word{ptrue, store, loadX0, skipIfX0Zero}, atEnd},
		{"the rest of it", 32, []word{ptrue, store, 0xf9400820 /* ldr x0, [x1, #16] */, skipIfX0Zero}, unknownBranch("cbz", "")},
	} {
		got := newSandbox(machine{vectorLength: tt.vectorLength}).run(shortProgram(tt.code...), nil, 1000).burst.Ending
		if got != tt.want {
			t.Errorf("%s: the burst ends with %+v, want %+v", tt.name, got, tt.want)
		}
	}
}
