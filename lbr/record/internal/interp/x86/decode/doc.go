// Package decode gives the mnemonic and the operands of an x86-64 instruction.
//
// It is a layer over x86asm, which was made to print instructions and is not
// exact enough to run them. This package reads the prefixes itself, corrects what
// x86asm gets wrong, and refuses what it cannot vouch for.
//
// An instruction takes one of three ways. Those in common.go are decoded there, for
// speed. Those in newer.go are unknown to x86asm, and borrow the operands of an older
// one; to add one, give it an entry there. All others go to x86asm. The vector prefixes
// of APX and of half precision are refused.
package decode
