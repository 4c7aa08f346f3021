// Package sampler records running programs by bursts of looking ahead.
//
// One thread does all the tracing. At each tick it finds the threads that are
// runnable, and for each of them goes through these steps:
//
//	seize and interrupt it ─► it stops ─► look ahead ─► detach
//	                                        │    ▲
//	                the next instruction    │    │    the call has returned
//	                is a system call        ▼    │
//	                                 let it run through that call
//
// So a thread is traced only for a moment, or for the length of one system call.
// At all other times nothing stands between it and its signals.
//
// The package is empty except on Linux for x86-64 and AArch64.
package sampler
