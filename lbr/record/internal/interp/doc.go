// Package interp looks ahead: it runs a stopped thread's next instructions on a
// private copy of its registers and memory, and notes the branches that they take.
//
// This package holds what all machines share: the copy of memory, the cache of
// decoded instructions, and the record of a [Burst]. The packages x86 and arm64
// below it have the registers, and one table of instructions each. None of them
// knows how the thread was stopped.
//
// An interpreter never guesses. A value that it cannot compute, such as the time
// stamp counter, is unknown, and so is all that is made from it. That does no
// harm until a branch or the address of a store depends on it, which ends the
// burst. So every branch of a burst is one that the thread is about to take,
// unless a signal, a fault or another thread's store comes between.
//
// The forecast has two more limits:
//
//   - Pages are copied by their virtual address. If a process maps the same memory
//     twice, the burst does not see its own store to one mapping through the other.
//   - If the thread is stopped in the critical section of a restartable sequence
//     (rseq), the kernel aborts that section when the thread goes on. The burst
//     follows the path that the thread would have taken undisturbed.
package interp
