// Package procfs reads what Linux's /proc says of processes and threads. Its
// reads disturb no thread. The package is empty on other systems.
package procfs
