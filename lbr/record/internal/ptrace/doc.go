// Package ptrace stops threads and lets them go, in ways that they do not notice.
//
// A thread is seized, not attached to, so no signal is sent to it. Stops are
// looked at without being consumed, so if the tracer dies, the kernel lets the
// thread go on with the signal that it was about to get.
//
// To the kernel a tracer is one thread. So all calls about a [Thread] must be
// made inside the one call of [OnNewThread] that seized it.
//
// The package is empty except on Linux for x86-64 and AArch64.
package ptrace
