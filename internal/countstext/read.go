package countstext

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/internal/sentinel"
	"github.com/pgokit/pgokit/internal/textio"
)

// The causes of an [Error] that is a fault in the text.
var (
	ErrMalformed = sentinel.New(pgokit.ErrMalformed, "malformed counts")
	ErrTruncated = sentinel.New(pgokit.ErrTruncated, "counts are cut short")
	ErrLimit     = sentinel.New(pgokit.ErrLimit, "limit exceeded")

	ErrUnsupported = sentinel.New(pgokit.ErrUnsupported, "unsupported counts")
)

// An Error says on which line reading stopped, and why.
type Error struct {
	Line int
	Err  error // wraps one of the causes above, or is the reader's or the visitor's
}

// Limits bound what is read or written. A limit of 0 or less means its default.
type Limits struct {
	LineLength, Depth int
	// Options names the public type whose fields MaxLineLength and MaxDepth set
	// the limits, for errors. The default is "ReadOptions".
	Options string
}

// Read calls visit with each block, with base added to every address, and
// returns the first fault. The block is reused once visit returns. An error of
// visit's is about the block's first line.
func Read(r io.Reader, base uint64, limits Limits, visit func(*Block) error) *Error {
	text := filetype.NewRecorder(r)
	fault := readBlocks(text, base, limits, visit)
	isBadText := fault != nil &&
		(errors.Is(fault.Err, ErrMalformed) || errors.Is(fault.Err, ErrTruncated) || errors.Is(fault.Err, ErrLimit))
	if !isBadText {
		return fault
	}
	if kind, isForeign := text.Foreign(filetype.Unsymbolized); isForeign {
		return &Error{Line: 1, Err: fmt.Errorf("%w: this is %s", ErrUnsupported, kind.Describe())}
	}
	return fault
}

func readBlocks(r io.Reader, base uint64, limits Limits, visit func(*Block) error) *Error {
	p := parser{
		lines:    textio.NewScanner(r, limits.LineLength),
		base:     base,
		maxDepth: limit.Or(limits.Depth, limit.Depth),
		options:  cmp.Or(limits.Options, "ReadOptions"),
	}
	p.next()
	if p.line == "" {
		p.fail(fmt.Errorf("%w: the input is empty", ErrTruncated))
	}
	var block Block
	for p.line != "" && p.err == nil {
		firstLine := p.lines.Line()
		block.Label, block.Labelled = p.label()
		block.Ranges = p.list(block.Ranges[:0], "ranges", rangeSeparator)
		block.Branches = p.list(block.Branches[:0], "branches", branchSeparator)
		if p.err != nil {
			break
		}
		if err := visit(&block); err != nil {
			return &Error{Line: firstLine, Err: err}
		}
	}
	return p.err
}

// A parser keeps its first error, and reads nothing after it.
type parser struct {
	lines    *textio.Scanner
	base     uint64
	maxDepth int
	options  string

	line string // "" at the end
	err  *Error
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = &Error{Line: max(p.lines.Line(), 1), Err: err}
	}
}

func (p *parser) expected(what string) {
	if p.line == "" {
		p.fail(fmt.Errorf("%w: expected %s", ErrTruncated, what))
		return
	}
	p.fail(fmt.Errorf("%w: expected %s, found %.60q", ErrMalformed, what, p.line))
}

// next moves to the next line that is neither blank nor a comment.
func (p *parser) next() {
	for p.err == nil && p.lines.Scan() {
		p.line = strings.TrimSpace(p.lines.Text())
		if p.line != "" && p.line[0] != '#' {
			return
		}
	}
	p.line = ""
	err := p.lines.Err()
	if errors.Is(err, textio.ErrLongLine) {
		err = fmt.Errorf("%w: %w; raise %s.MaxLineLength", ErrLimit, err, p.options)
	}
	if err != nil && p.err == nil {
		p.err = &Error{Line: p.lines.Line() + 1, Err: err}
	}
}

// label reads the line of a context, if that is next.
func (p *parser) label() (label string, labelled bool) {
	label, labelled = strings.CutPrefix(p.line, "[")
	if !labelled {
		return "", false
	}
	label, closed := strings.CutSuffix(label, "]")
	switch {
	case !closed:
		p.expected("a context in brackets")
	case depthOf(label) > p.maxDepth:
		p.fail(fmt.Errorf("%w: a context of over %d frames; raise %s.MaxDepth", ErrLimit, p.maxDepth, p.options))
	}
	p.next()
	return label, true
}

// list reads a number and then that many entries, which it appends.
func (p *parser) list(entries []Entry, what, separator string) []Entry {
	left, err := strconv.ParseUint(p.line, 10, 64)
	if err != nil {
		p.expected("the number of " + what)
	}
	p.next()
	for ; left > 0 && p.err == nil; left-- {
		e, ok := parseEntry(p.line, separator, p.base)
		switch {
		case !ok:
			p.expected(fmt.Sprintf("%d more %s as HEX%sHEX:COUNT", left, what, separator))
		case separator == rangeSeparator && e.A > e.B:
			p.expected("a range that ends at or after its start")
		}
		entries = append(entries, e)
		p.next()
	}
	return entries
}

func parseEntry(line, separator string, base uint64) (Entry, bool) {
	ends, countText, _ := strings.Cut(line, ":")
	aText, bText, _ := strings.Cut(ends, separator)
	a, aErr := parseAddr(aText)
	b, bErr := parseAddr(bText)
	count, countErr := strconv.ParseUint(strings.TrimSpace(countText), 10, 64)
	return Entry{A: a + base, B: b + base, Count: count}, aErr == nil && bErr == nil && countErr == nil
}

// parseAddr parses a hexadecimal address, with or without 0x.
func parseAddr(s string) (uint64, error) {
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
		addr, err := parseAddr(field)
		// Without its 0x, an address could be the name of a function such as "add".
		if err != nil || !strings.HasPrefix(strings.TrimSpace(field), "0x") {
			return nil, false
		}
		callers = append(callers, addr+base)
	}
	return callers, true
}
