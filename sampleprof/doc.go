// Package sampleprof reads, writes, merges and compares LLVM sample profiles.
package sampleprof
