package interp

import (
	"time"

	"github.com/pgokit/pgokit/internal/arch"
)

// A Burst is one stretch of looking ahead. A machine's loop is:
//
//	for burst.Continues() {
//		inst := code.At(pc)
//		// Execute inst. Then call either End, or Retire and perhaps Taken.
//	}
//
// The zero Burst has no length; [Burst.Reset] gives it one.
type Burst struct {
	// Branches are the taken branches, oldest first.
	Branches []Branch
	// Instructions counts those that ran to their end.
	Instructions int
	// Ending says why the burst is over.
	Ending Ending

	left      int // estimated time
	effort    int // what may be spent before the next look at the clock
	reserve   int // the rest of the allowance
	deadline  time.Time
	predictor *Predictor
	source    string // the last instruction that made an unknown value
}

// A Branch is a taken branch.
type Branch struct {
	From, To uint64
	// Next is the address after the instruction, to which a call returns.
	Next uint64
	Kind arch.Kind
}

// An Ending says why a burst is over.
type Ending struct {
	Reason Reason
	// Instruction is the lower-case mnemonic of the instruction that could not
	// run, or its first bytes in hexadecimal if it has none.
	Instruction string
	// SourceInstruction is, if an unknown value ended the burst, the mnemonic of
	// the last instruction that made one out of known values.
	SourceInstruction string
}

// A Reason is a kind of [Ending].
type Reason uint8

// The reasons.
const (
	Complete           Reason = iota // the burst has its whole length
	SystemCall                       // the next instruction is a system call
	UnknownBranch                    // a branch's condition or target is unknown
	UnknownAddress                   // it is unknown where a store writes, or how much
	UnknownInstruction               // the table has no row for the instruction
	Fault                            // the instruction traps, or its memory cannot be read
	CodeChanged                      // the burst both wrote to a page and ran it
	TooSlow                          // the allowance of effort is spent
)

// Limits say when a burst is over though nothing stops it.
type Limits struct {
	// Length is the estimated time that the thread will take for the burst. Its
	// unit is the time of one simple instruction.
	Length int
	// Predictor, unless it is nil, adds the time of taken branches to that of instructions.
	Predictor *Predictor
	// Effort bounds the interpreter's own work, and so how long the thread is held.
	// Its unit is the interpreter's time for one simple instruction.
	Effort int
	// Deadline, unless it is zero, ends a burst that takes too long on the clock.
	Deadline time.Time
}

// portion is the effort between two looks at the clock.
const portion = 1000

// The efforts of what is not a simple instruction.
const (
	pageEffort   = 100 // to read a page from the process
	decodeEffort = 50  // to decode an instruction
)

// Reset makes b an empty burst, and keeps its memory.
func (b *Burst) Reset(limits Limits) {
	*b = Burst{Branches: b.Branches[:0], left: limits.Length, deadline: limits.Deadline, predictor: limits.Predictor}
	b.effort = min(limits.Effort, portion)
	b.reserve = limits.Effort - b.effort
}

// Continues reports whether another instruction should run.
func (b *Burst) Continues() bool {
	return b.left > 0 && b.Ending.Reason == Complete && (b.effort > 0 || b.takePortion())
}

// takePortion renews the effort, or ends the burst and reports false.
func (b *Burst) takePortion() bool {
	remaining := b.reserve + b.effort
	isLate := !b.deadline.IsZero() && time.Until(b.deadline) <= 0
	if remaining <= 0 || isLate {
		b.Ending.Reason = TooSlow
		return false
	}
	b.effort = min(remaining, portion)
	b.reserve = remaining - b.effort
	return true
}

// Left returns how much of its length the burst has not used.
func (b *Burst) Left() int { return max(b.left, 0) }

// Retire counts an instruction that ran. Its cost is a rough estimate of its
// time on a real processor, and 1 for a simple instruction.
func (b *Burst) Retire(cost int) {
	b.Instructions++
	b.left -= cost
	b.effort--
}

// Repeat counts one more round of an instruction that loops, such as a string
// copy, which should ask [Burst.Continues] before the next.
func (b *Burst) Repeat(cost int) {
	b.left -= cost
	b.effort--
}

// Spend counts the interpreter's work on a slow instruction, beyond that for a simple
// one. Its unit is that of [Limits.Effort]. It uses none of the burst's length.
func (b *Burst) Spend(effort int) { b.effort -= effort }

// Taken notes a taken branch.
func (b *Burst) Taken(branch Branch) {
	b.Branches = append(b.Branches, branch)
	if b.predictor != nil {
		b.left -= b.predictor.Cost(branch)
	}
}

// MadeUnknown notes that an instruction's result cannot be computed.
func (b *Burst) MadeUnknown(mnemonic string) { b.source = mnemonic }

// End ends the burst before an instruction, unless it has ended already.
func (b *Burst) End(reason Reason, mnemonic string) {
	if b.Ending.Reason != Complete {
		return
	}
	b.Ending = Ending{Reason: reason, Instruction: mnemonic}
	if reason == UnknownBranch || reason == UnknownAddress {
		b.Ending.SourceInstruction = b.source
	}
}
