// Package native puts a thread that ptrace has stopped into the interpreter of
// the machine that this program runs on. It has one file for each machine, with
// the same names in each, and is empty on other systems.
package native
