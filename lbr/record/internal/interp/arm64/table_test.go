package arm64

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

func TestPatternsFitTheirOpcodes(t *testing.T) {
	for _, c := range table {
		for _, f := range c.forms {
			pattern := strings.ReplaceAll(f.pattern, " ", "")
			if len(pattern) != 32 || strings.Trim(pattern, "01.?") != "" {
				t.Errorf("%q is not a pattern of 32 bits", f.pattern)
			}
			for _, r := range c.rows {
				opcode := strings.ReplaceAll(r.opcode, " ", "")
				if len(opcode) != strings.Count(pattern, "?") || strings.Trim(opcode, "01.") != "" {
					t.Errorf("the opcode %q of %s does not fit %q", r.opcode, r.name, f.pattern)
				}
			}
		}
	}
}

// endingOf returns how every instruction of a row ends a burst, or Complete.
func endingOf(r *row) interp.Reason {
	switch {
	case r.name == "svc":
		return interp.SystemCall
	case r.name == "brk", r.name == "hlt", r.name == "udf":
		return interp.Fault
	case slices.ContainsFunc(unsupportedClasses[0].rows, func(other row) bool { return other.name == r.name }):
		return interp.UnknownInstruction
	}
	return interp.Complete
}

// standIn returns an instruction that does what w does, for those that are newer than qemu 7.2.
func standIn(w word, r *row) word {
	switch r.name {
	case "bc.cond":
		return w &^ (1 << 4) // b.cond
	case "mrs cntvctss_el0":
		return w &^ (1 << 7) // mrs cntvct_el0
	}
	return w
}

// signerOf returns the instruction that makes the signature which w checks, or 0.
func signerOf(w word, r *row) word {
	const pacia, paciza, paciasp = 0xdac10000, 0xdac123e0, 0xd503233f
	key := word(w.field(10, 10))
	pointer := word(w.reg(rn))
	switch r.name {
	case "aut", "autz":
		return w &^ (1 << 12)
	case "bra", "blra":
		return pacia | key<<10 | word(w.reg(rd))<<rn | pointer
	case "braz", "blraz":
		return paciza | key<<10 | pointer
	case "retaa", "retab":
		return paciasp | key<<6
	}
	if strings.HasPrefix(r.name, "auti") {
		return w &^ (1 << 7)
	}
	return 0
}

// signPointer gives an instruction that authenticates a pointer one that passes.
// It reports false if there is none, because the pointer is its own modifier.
func (r *reference) signPointer(g *generator, s *snapshot, signer word) bool {
	var in inst
	sharedIndex().find(signer, &in)
	hasModifier := in.row.name == "pac"
	if in.d == zr || hasModifier && in.d == in.n {
		return false
	}
	s.x[in.d] = codeAddr + 64 + g.Uint64N(1<<26)*instSize
	signing := *s
	signing.code[0] = signer
	s.x = r.run(&signing).x
	return true
}

// A rowTest compares single instructions with the reference.
type rowTest struct {
	*generator
	reference *reference
	sandbox   *sandbox
}

// try reports whether a random instruction of an entry ran to its end, or says what is wrong with it.
func (r *rowTest) try(t *testing.T, e *entry) (ran bool, problem string) {
	w, in := r.instruction(t, e)
	before := r.snapshot(w, in)
	signer := signerOf(w, e.row)
	if signer != 0 && !r.reference.signPointer(r.generator, before, signer) {
		return false, ""
	}
	got := r.sandbox.run(before, nil, 1)
	reason := got.burst.Ending.Reason
	if want := endingOf(e.row); want != interp.Complete {
		if reason != want || got.burst.Instructions != 0 {
			return false, fmt.Sprintf("%08x ends a burst with reason %d, want %d", w, reason, want)
		}
		return true, ""
	}
	neverEnds := reason == interp.Complete && got.pc == codeAddr
	if neverEnds {
		return false, ""
	}

	before.code[0] = standIn(w, e.row)
	want := r.reference.run(before)
	want.code[0] = w
	faults := want.pc == codeAddr
	switch {
	case faults && want.signal == illegalInstruction:
		problem = "it is no instruction"
	case faults && want.signal == busError:
		// Processors differ in which accesses must be aligned.
	case reason == interp.Fault && strings.HasPrefix(e.row.name, "stx"):
		// They also differ in whether they check that for a store that fails anyway.
	case faults && reason == interp.Fault:
	case reason != interp.Complete:
		problem = fmt.Sprintf("it ends the burst with reason %d", reason)
	case !got.isAllKnown() && !mayBeUnknown(before, in):
		problem = "its result is unknown"
	default:
		ran = true
		problem = got.mistakes(want) + branchMistake(w, got)
	}
	if problem != "" {
		problem = fmt.Sprintf("%08x: %s\nwith %s", w, problem, before.operands())
	}
	return ran, problem
}

// branchMistake says how the branches of one instruction differ from where it went,
// and from the kind that package arch gives it.
func branchMistake(w word, got *outcome) string {
	spec, _ := arch.For(elf.EM_AARCH64)
	want := []interp.Branch{{From: codeAddr, To: got.pc, Next: codeAddr + instSize, Kind: spec.Decode(rawBytes(&w)).Kind}}
	mayFallThrough := want[0].Kind == arch.Plain || want[0].Kind == arch.CondJump
	fellThrough := mayFallThrough && got.pc == want[0].Next && len(got.burst.Branches) == 0
	if fellThrough || want[0].Kind != arch.Plain && slices.Equal(got.burst.Branches, want) {
		return ""
	}
	return fmt.Sprintf("its branches are %x, want %x", got.burst.Branches, want)
}

// mayBeUnknown reports whether the package's documentation lets an instruction make an unknown value of known ones.
func mayBeUnknown(before *snapshot, in *inst) bool {
	name := in.row.name
	isInOtherMode := in.has(floating) && before.fpcr != 0
	return in.has(opaque) || isInOtherMode || name == "msr fpcr" || strings.Contains(name, "pac")
}

func TestRowsAgreeWithQEMU(t *testing.T) {
	reference := startReference(t, newestModel)
	r := rowTest{newGenerator(), reference, newSandbox(reference.machine)}
	// TestScalableRowsAgreeWithQEMU has the others.
	entries := slices.DeleteFunc(allEntries(), func(e *entry) bool { return e.row.traits.has(scalable) })
	total := 0
	for _, e := range entries {
		reached := 0
		for range *trials {
			ran, problem := r.try(t, e)
			if problem != "" {
				t.Errorf("%v: %s", e, problem)
				break
			}
			if ran {
				reached++
			}
		}
		if reached < *trials/4 && !t.Failed() {
			t.Errorf("%v ran to its end in only %d of %d trials", e, reached, *trials)
		}
		total += reached
	}
	t.Logf("%d instructions of %d forms of rows", total, len(entries))
}

func TestEveryRowIsIndexed(t *testing.T) {
	want := 0
	for _, c := range table {
		want += len(c.rows)
	}
	rows := make(map[*row]bool)
	g := newGenerator()
	for _, e := range allEntries() {
		_, in := g.instruction(t, e)
		rows[in.row] = true
	}
	if len(rows) != want {
		t.Errorf("the decoder reaches %d rows, want %d", len(rows), want)
	}
}
