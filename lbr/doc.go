// Package lbr turns branch stacks into counts of how often each piece of code ran.
//
// A branch stack lists the last 16 or 32 taken branches before a sample, as Intel's Last
// Branch Record (LBR), AMD's BRS and Arm's BRBE record them. Each of its entries is the
// source and the target of one branch. Between the target of one branch and the source of
// the next, the processor ran straight through. That stretch is a [Range], and every
// instruction in it ran once. A [Counter] adds up the ranges and branches of many samples
// into [Counts]:
//
//	counter := lbr.NewCounter(bin, nil) // bin is an *elfload.File, or any other Code
//	for _, branches := range branchStacks {
//		counter.Add(lbr.Sample{Branches: branches})
//	}
//	for r, n := range counter.Snapshot().Total().Ranges() {
//		fmt.Printf("%#x to %#x ran %d times\n", r.Start, r.End, n)
//	}
//
// When a sample has a call stack too, the Counter can unwind it. It walks the branches from
// newest to oldest, and undoes each call and return on a copy of the stack. So it knows the
// [Context] of each range, which is the chain of calls under which the range ran.
//
// All addresses are the virtual addresses of one binary, as package mmap gives them. Any
// other address is [External]. The package learns about instructions from a [Code], which
// an *elfload.File, a JIT compiler or a map in a test can implement.
//
// Counting needs no debug information. So each host can count its own samples and store the
// result with [Counts.MarshalBinary]. One machine then loads the files with [Read], adds
// them up with [Counts.Merge], and makes a profile with package profgen.
//
// # External code
//
// No range passes through external code, and a Context counts no branch into it. A branch
// out of it is counted with the source External, because it tells how often its target was
// entered. A context is cut at the innermost external frame. The frames beyond that one
// count again once unwinding has passed it.
//
// # Entries that never ran
//
// Some processors record entries that cannot have run. If the Code is a [Verifier], the
// Counter checks each distinct entry against the code. It leaves out an entry that its
// instruction cannot have made, with the ranges on both sides. It does the same with a copy
// of the next newer entry, unless the code runs straight from the entry's target to its
// source, as in a tight loop. [Stats] counts both kinds.
//
// # Contexts are shortened, never invented
//
// Sometimes the branches cannot be undone on the call stack, as after an exception, a
// longjmp, a signal or a gap in the branch stack. The older ranges then still count in
// full, in a context that leaves out the callers that are in doubt. A function that left by
// a tail call is on no stack, and so is in no context.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example counts a loop, and ExampleOptions_contexts counts it by
//     calling context.
//   - profiler_test.go: ExampleTranslate, ExampleTaken and ExampleAppendStack show the
//     functions for a profiler that takes its own samples.
//   - fold_test.go: ExampleCounts_FoldStacks bounds the memory of deep call stacks.
package lbr
