// Package native puts a thread that ptrace has stopped into the interpreter of
// the machine that this program runs on. It describes the processor to that
// interpreter, and reads the vector registers when a burst asks for them.
//
// It has files for x86-64 and for AArch64 on Linux, which declare the same CPU,
// and is empty elsewhere. A thread that runs 32-bit code is not interpreted.
//
// Its tests hold bursts to real single steps from the same stops. On x86-64 they do
// so in the C, C++, Rust and Go programs of testdata, and the flag -steps says for
// how many instructions of each build:
//
//	go test -v -run SingleSteps -steps 1500000 -timeout 1h
package native
