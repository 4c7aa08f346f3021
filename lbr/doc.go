// Package lbr turns branch stacks into execution counts.
//
// A branch stack is the last 16 or 32 taken branches before a sample, as
// Intel's LBR, AMD's BRS and Arm's BRBE record them. Between the target of one
// branch and the source of the next, the processor ran straight through: that
// is a [Range], and every instruction in it ran once. A [Counter] adds up the
// ranges and branches of many samples into [Counts].
//
// When a sample has a call stack too, the Counter can unwind it: it walks the
// branches from newest to oldest, undoes each call and return on a copy of the
// stack, and so knows in which calling [Context] each range ran.
//
// All addresses are the virtual addresses of one binary, as package mmap gives
// them; anything else is [External]. What the package must know about
// instructions it asks of a [Code], which an *elfload.File, a JIT or a map in a
// test can be. No debug information is needed, so hosts can count and store
// their counts with [Counts.MarshalBinary], and one machine can [Read], [Counts.Merge]
// and symbolize them with package profgen.
//
// # External code
//
// No range spans external code, and no branch is counted into it; a branch out
// of it is counted with the source External, as it tells how often its target
// was entered. A context is cut at the innermost external frame, and the outer
// frames count again once unwinding has passed it.
//
// # Entries that never ran
//
// If the Code is a [Verifier], each distinct entry is held against it. One that
// its instruction cannot have made is left out, with the ranges on both sides.
// So is a copy of the next newer entry, unless the code runs straight from its
// target to its source, as a tight loop does. [Stats] tell of both.
//
// # Contexts are shortened, never invented
//
// Where the branches cannot be undone on the call stack, as after an
// exception, a longjmp, a signal or a gap in the branch stack, the older ranges
// still count in full, in a context that leaves out the callers in doubt. A
// function that left by a tail call is on no stack, and so in no context.
package lbr
