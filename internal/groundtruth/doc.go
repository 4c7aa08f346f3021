// Package groundtruth traces whole runs of small programs, so that tests can
// hold package lbr against what really happened.
//
// A [Trace] is every instruction that ran: from single steps under ptrace on
// x86-64, and from qemu-user's log on AArch64. [Trace.Replay] turns it into the
// taken branches, each with the true call stack, which a shadow stack keeps by
// watching calls and the stack pointer. None of this asks elfload or lbr what
// an instruction is or where a function lies.
package groundtruth
