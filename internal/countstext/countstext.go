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

	"github.com/pgokit/pgokit/internal/limit"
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
// address. If [Read] would refuse the text, it writes nothing.
func Write(w io.Writer, blocks []Block, base uint64, limits Limits) error {
	for i := range blocks {
		if err := blocks[i].checkReadable(limits); err != nil {
			return err
		}
	}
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

func (b *Block) checkReadable(limits Limits) error {
	const advice = "and read the file with the same limit"
	if depth, maxDepth := depthOf(b.Label), limit.Or(limits.Depth, limit.Depth); depth > maxDepth {
		return fmt.Errorf("%w: a context has %d frames, and a reader takes %d; raise %s.MaxDepth, %s",
			ErrLimit, depth, maxDepth, limits.Options, advice)
	}
	length := len(b.Label) + len("[]")
	if maxLength := limit.Or(limits.LineLength, limit.LineLength); length > maxLength {
		return fmt.Errorf("%w: a context takes %d bytes, and a reader takes %d; raise %s.MaxLineLength, %s",
			ErrLimit, length, maxLength, limits.Options, advice)
	}
	for _, r := range b.Ranges {
		if r.A > r.B {
			return fmt.Errorf("%w: the range %#x-%#x ends before it starts", ErrUnsupported, r.A, r.B)
		}
	}
	return nil
}

// depthOf returns the number of frames in a label, or more if names hold an "@".
func depthOf(label string) int { return strings.Count(label, "@") + 1 }

func writeList(w *bufio.Writer, indent string, entries []Entry, separator string, base uint64) {
	fmt.Fprintf(w, "%s%d\n", indent, len(entries))
	for _, e := range entries {
		fmt.Fprintf(w, "%s%x%s%x:%d\n", indent, e.A-base, separator, e.B-base, e.Count)
	}
}
