// Package countstext is the syntax of LLVM's unsymbolized profiles:
//
//	[main:1 @ foo]
//	  1
//	  5ff-62f:4
//	  1
//	  62f->5b0:4
//
// A block is a context in brackets, the number of ranges, the ranges, the
// number of branches, and the branches. Flat counts have no context line.
// What a context's label means is left to the caller.
package countstext

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The separators between the two addresses of an entry.
const (
	rangeSeparator  = "-"
	branchSeparator = "->"
)

// An Entry is a range or a branch from address A to address B, with its count.
type Entry struct{ A, B, Count uint64 }

// A Block is the counts of one context.
type Block struct {
	Labelled         bool
	Label            string // without the brackets
	Ranges, Branches []Entry
}

// Write sorts blocks by their labels and writes them, with base taken off every
// address.
func Write(w io.Writer, blocks []Block, base uint64) error {
	slices.SortFunc(blocks, func(a, b Block) int { return strings.Compare(a.Label, b.Label) })
	bw := bufio.NewWriter(w)
	for _, block := range blocks {
		indent := ""
		if block.Labelled {
			fmt.Fprintf(bw, "[%s]\n", block.Label)
			indent = "  "
		}
		writeList(bw, indent, block.Ranges, rangeSeparator, base)
		writeList(bw, indent, block.Branches, branchSeparator, base)
	}
	return bw.Flush()
}

func writeList(w *bufio.Writer, indent string, entries []Entry, separator string, base uint64) {
	fmt.Fprintf(w, "%s%d\n", indent, len(entries))
	for _, e := range entries {
		fmt.Fprintf(w, "%s%x%s%x:%d\n", indent, e.A-base, separator, e.B-base, e.Count)
	}
}
