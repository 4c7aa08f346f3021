// Package host has the processor that this program runs on compute what no manual
// defines to the last bit: the results of the x87 unit, and the estimates of
// reciprocals. A thread that runs on the same processor gets the same results.
//
// It runs only instructions that are assembled into this package, on values that it
// is given. On other machines than x86-64 it builds, and computes nothing.
package host
