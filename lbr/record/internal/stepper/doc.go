// Package stepper records every instruction of a command and its children, by real
// single steps. That is exact, and ten thousand times slower than the program.
//
// Unlike package sampler it stays attached, and writes to the program: the trap
// flag, and a trap at the entry point, up to which the dynamic loader runs freely.
//
// The package is empty except on Linux for x86-64 and AArch64.
package stepper
