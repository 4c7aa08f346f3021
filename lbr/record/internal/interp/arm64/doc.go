// Package arm64 interprets the AArch64 instructions of a Linux thread: the base
// set with its atomics, floating point, NEON, and the few instructions of SVE with
// which glibc copies and sets memory. The rest of SVE, SME, memory tagging and the
// instructions of FEAT_MOPS and FEAT_CSSC end a burst as unknown instructions.
//
// # Unknown values
//
// A general register is known or unknown as a whole, and so are the four flags
// together. A vector register, like memory, is so byte by byte, but arithmetic on
// one that has an unknown byte is wholly unknown.
//
// These results are always unknown: counters, random numbers, the processor's
// identity, FPSR, half precision, estimates, SHA, and the few others whose rows are
// marked opaque. All floating-point arithmetic is unknown while FPCR asks for
// anything but the default. SVE's predicates, and its vectors beyond NEON's 128 bits,
// are unknown until the burst writes them.
//
// # Exclusives
//
// A store-exclusive that directly follows its load-exclusive succeeds unless an
// interrupt or another thread intervenes, which is true of every prediction here.
// So it is taken to succeed, and the retries that contention causes are never seen.
// One whose load-exclusive ran before the stop is certain to fail, because the
// return from the kernel clears the monitor. Where the architecture leaves the
// outcome open, as after another store, both the status and the memory are unknown.
//
// # Pointer authentication
//
// The keys are secret, so a pointer that a burst signs is unknown. But the burst
// remembers which pointer it is, in a register and through a store and a load, and
// authenticating or stripping it makes it known again. A pointer that was signed
// before the stop loses the bits that [Thread.SignatureMask] names. Authentication
// is taken to succeed, since a failure leads to a fault.
//
// # The table
//
// The table follows the encoding index of Arm's manual. It is a list of classes,
// which stand beside the functions that decode and run them; see table.go.
// Instructions are decoded once, in blocks that end at a branch.
//
// # Tests
//
// The reference is qemu-user. Each form of each row runs on both with seeded
// operands, and bursts in real programs are compared with qemu's trace. These are the
// long forms, of which the second compares over ten million instructions:
//
//	go test -run 'Rows|Unknown' -trials 2000 -seed 2
//	go test -run BurstsAgree -steps 1700000 -timeout 1h -v
package arm64
