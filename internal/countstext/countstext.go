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
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/textio"
)

// The causes of an [Error].
var (
	ErrMalformed = errors.New("malformed counts")
	ErrTruncated = errors.New("counts are cut short")
	ErrLimit     = errors.New("limit exceeded")
)

// An Entry is a range or a branch, with its count.
type Entry struct{ A, B, Count uint64 }

// A Block is the counts of one context.
type Block struct {
	Labelled         bool
	Label            string // without the brackets
	Ranges, Branches []Entry
}

// Write writes blocks in the order of their labels, with base taken off every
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
		list := func(entries []Entry, separator string) {
			fmt.Fprintf(bw, "%s%d\n", indent, len(entries))
			for _, e := range entries {
				fmt.Fprintf(bw, "%s%x%s%x:%d\n", indent, e.A-base, separator, e.B-base, e.Count)
			}
		}
		list(block.Ranges, "-")
		list(block.Branches, "->")
	}
	return bw.Flush()
}

// An Error is a fault in the text.
type Error struct {
	Line int
	Err  error
}

// Limits bound what is read. A field of 0 or less means its default.
type Limits struct{ LineLength, Depth int }

const defaultDepth = 10_000

// Read calls visit with each block, with base added to every address, and
// returns the first fault. An error of visit's is about the block's first line.
func Read(r io.Reader, base uint64, limits Limits, visit func(*Block) error) *Error {
	p := parser{lines: textio.NewScanner(r, limits.LineLength), base: base}
	maxDepth := cmp.Or(max(limits.Depth, 0), defaultDepth)
	var block Block
	if p.next(); p.line == "" {
		p.fail(fmt.Errorf("%w: the input is empty", ErrTruncated))
	}
	for p.line != "" && p.err == nil {
		first := p.lines.Line()
		if block.Label, block.Labelled = strings.CutPrefix(p.line, "["); block.Labelled {
			var closed bool
			if block.Label, closed = strings.CutSuffix(block.Label, "]"); !closed {
				p.expected("a context in brackets")
			} else if strings.Count(block.Label, "@") >= maxDepth {
				p.fail(fmt.Errorf("%w: a context of over %d frames", ErrLimit, maxDepth))
			}
			p.next()
		} else {
			block.Label = ""
		}
		block.Ranges = p.list(block.Ranges[:0], "ranges", "-")
		block.Branches = p.list(block.Branches[:0], "branches", "->")
		if p.err == nil {
			if err := visit(&block); err != nil {
				return &Error{first, err}
			}
		}
	}
	return p.err
}

// A parser keeps its first error, and reads nothing after it.
type parser struct {
	lines *textio.Scanner
	base  uint64
	line  string // "" at the end
	err   *Error
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = &Error{max(p.lines.Line(), 1), err}
	}
}

func (p *parser) expected(what string) {
	if p.line == "" {
		p.fail(fmt.Errorf("%w: expected %s", ErrTruncated, what))
	}
	p.fail(fmt.Errorf("%w: expected %s, found %.60q", ErrMalformed, what, p.line))
}

// next moves to the next line that is neither blank nor a comment.
func (p *parser) next() {
	for p.err == nil && p.lines.Scan() {
		if p.line = strings.TrimSpace(p.lines.Text()); p.line != "" && p.line[0] != '#' {
			return
		}
	}
	p.line = ""
	err := p.lines.Err()
	if errors.Is(err, textio.ErrLongLine) {
		err = fmt.Errorf("%w: %w", ErrLimit, err)
	}
	if err != nil && p.err == nil {
		p.err = &Error{p.lines.Line() + 1, err}
	}
}

func (p *parser) list(entries []Entry, what, separator string) []Entry {
	n, err := strconv.ParseUint(p.line, 10, 64)
	if err != nil {
		p.expected("the number of " + what)
	}
	for p.next(); n > 0 && p.err == nil; n-- {
		ends, count, _ := strings.Cut(p.line, ":")
		a, b, _ := strings.Cut(ends, separator)
		e, errs := Entry{}, [3]error{}
		e.A, errs[0] = ParseAddr(a)
		e.B, errs[1] = ParseAddr(b)
		e.Count, errs[2] = strconv.ParseUint(strings.TrimSpace(count), 10, 64)
		e.A, e.B = e.A+p.base, e.B+p.base
		if errs != [3]error{} {
			p.expected(fmt.Sprintf("%d more %s as HEX%sHEX:COUNT", n, what, separator))
		} else if separator == "-" && e.A > e.B {
			p.expected("a range that ends at or after its start")
		}
		entries = append(entries, e)
		p.next()
	}
	return entries
}

// ParseAddr parses a hexadecimal address, with or without 0x.
func ParseAddr(s string) (uint64, error) {
	return strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(s), "0x"), 16, 64)
}

// Callers parses a label that is a chain of addresses, and adds base to each.
// It reports false for a label of names.
func Callers(label string, base uint64) ([]uint64, bool) {
	if strings.TrimSpace(label) == "" {
		return nil, true
	}
	var callers []uint64
	for field := range strings.SplitSeq(label, "@") {
		addr, err := ParseAddr(field)
		if err != nil || !strings.HasPrefix(strings.TrimSpace(field), "0x") {
			return nil, false
		}
		callers = append(callers, addr+base)
	}
	return callers, true
}
