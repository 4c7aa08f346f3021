// Package tasks follows the processes and threads of a recording, and makes perf's
// records about them: their beginnings and ends, their mappings, and their samples.
//
// The package is empty except on Linux for x86-64 and AArch64.
package tasks
