package profdata

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/internal/textio"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// blanks are ignored around a line.
const blanks = " \t"

// A textReader looks at one line that is neither blank nor a comment. After its
// first error, it is at the end. No count in the text sizes an allocation.
type textReader struct {
	lines *textio.Scanner
	line  []byte // nil at the end
	err   error
}

func readText(in io.Reader, maxLineLength int) (*Profile, error) {
	r := &textReader{lines: textio.NewScanner(in, limit.Or(maxLineLength, limit.LineLength))}
	p := &Profile{Format: Text}
	r.advance()
	for r.line != nil && r.line[0] == ':' {
		r.flag(p)
	}
	for r.line != nil {
		p.Functions = append(p.Functions, r.function())
	}
	if r.err != nil {
		return nil, r.err
	}
	return p, nil
}

// advance moves to the next line that is neither blank nor a comment.
func (r *textReader) advance() {
	r.line = nil
	if r.err != nil {
		return
	}
	for r.lines.Scan() {
		line := bytes.Trim(r.lines.Bytes(), blanks)
		if bytes.IndexByte(line, 0) >= 0 {
			r.failf(ErrMalformed, "this is binary data, but neither a raw nor an indexed profile")
			return
		}
		if len(line) > 0 && line[0] != '#' {
			r.line = line
			return
		}
	}
	r.err = r.lines.Err()
	if errors.Is(r.err, textio.ErrLongLine) {
		err := fmt.Errorf("%w: %s; raise ReadOptions.MaxLineLength if that is right", ErrLimit, r.err.Error())
		r.err = &FormatError{Line: r.lines.Line() + 1, Err: err}
	}
}

// failf records an error in the current line, unless there already is one.
func (r *textReader) failf(sentinel error, format string, args ...any) {
	r.line = nil
	if r.err == nil {
		err := fmt.Errorf("%w: %s", sentinel, fmt.Sprintf(format, args...))
		r.err = &FormatError{Line: r.lines.Line(), Err: err}
	}
}

func (r *textReader) expected(what string) {
	if r.line == nil {
		r.failf(ErrTruncated, "expected %s, found the end of the file", what)
	} else {
		r.failf(ErrMalformed, "expected %s, found %.60q", what, r.line)
	}
}

// parse reads a part of the line as a number. Base 0 also takes 0x and octal.
func (r *textReader) parse(text []byte, base int, largest uint64, what string) uint64 {
	text = bytes.Trim(text, blanks)
	n, err := strconv.ParseUint(string(text), base, 64)
	if err != nil || n > largest || bytes.IndexByte(text, '_') >= 0 {
		r.expected(what)
		return 0
	}
	return n
}

// number reads a line that is a number.
func (r *textReader) number(base int, largest uint64, what string) uint64 {
	n := r.parse(r.line, base, largest, what)
	r.advance()
	return n
}

// repeat reads a line that says how often to call read.
func (r *textReader) repeat(what string, read func()) {
	n := r.number(10, math.MaxUint64, what)
	for ; n > 0 && r.err == nil; n-- {
		read()
	}
}

func (r *textReader) flag(p *Profile) {
	switch strings.ToLower(string(r.line[1:])) {
	case "fe":
	case "ir":
		p.Flags |= profraw.IR
	case "csir":
		p.Flags |= profraw.IR | profraw.ContextSensitive
	case "entry_first":
		p.Flags |= profraw.EntryFirst
	case "not_entry_first":
		p.Flags &^= profraw.EntryFirst
	case "instrument_loop_entries":
		p.Flags |= profraw.LoopEntries
	case "single_byte_coverage":
		p.Flags |= profraw.ByteCoverage
	case "temporal_prof_traces":
		p.Flags |= profraw.Temporal
		r.advance()
		r.traces(p)
		return
	default:
		r.failf(ErrUnsupported, "the flag %.60q is unknown", r.line)
	}
	r.advance()
}

func (r *textReader) traces(p *Profile) {
	n := r.number(0, math.MaxUint32, "the number of traces")
	p.TracesSeen = r.number(0, math.MaxUint64, "the number of traces seen")
	for ; n > 0 && r.err == nil; n-- {
		t := Trace{Weight: r.number(0, math.MaxUint64, "a trace's weight")}
		if r.line == nil {
			r.expected("a trace")
		}
		for name := range strings.SplitSeq(string(r.line), ",") {
			name = strings.Trim(name, blanks)
			if name != "" {
				t.Functions = append(t.Functions, name)
			}
		}
		p.Traces = append(p.Traces, t)
		r.advance()
	}
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// isBitmapSize tells "$3" from a name that begins with "$", as Swift's all do.
func isBitmapSize(s string) bool {
	size, ok := strings.CutPrefix(s, "$")
	size = strings.TrimLeft(size, blanks)
	return ok && (size == "" || isDigits(size[:1]))
}

func (r *textReader) function() Function {
	fn := Function{Name: string(r.line)}
	if fn.Name[0] == ':' || isDigits(fn.Name) || isBitmapSize(fn.Name) {
		r.expected("a function's name")
	}
	r.advance()
	fn.Hash = r.number(0, math.MaxUint64, "a function's hash")
	isZero := len(r.line) > 0 && len(bytes.TrimLeft(r.line, "0")) == 0
	if isZero {
		r.expected("at least one counter")
	}
	r.repeat("the number of counters", func() {
		fn.Counters = append(fn.Counters, r.number(10, math.MaxUint64, "a count"))
	})
	if isBitmapSize(string(r.line)) {
		n := r.parse(r.line[1:], 0, math.MaxUint32, "$ and the number of bitmap bytes")
		r.advance()
		for ; n > 0 && r.err == nil; n-- {
			fn.Bitmap = append(fn.Bitmap, byte(r.number(0, math.MaxUint8, "a bitmap byte")))
		}
	}
	if isDigits(string(r.line)) {
		fn.setKinds(r.sites())
	}
	return fn
}

// maxPlausibleKind tells a value kind of a later LLVM from a stray count.
const maxPlausibleKind = 15

func (r *textReader) sites() (kinds siteKinds) {
	const what = "the number of value kinds (1 to 3) or a function's name"
	numKinds := r.parse(r.line, 10, maxPlausibleKind, what)
	if numKinds == 0 {
		r.expected(what)
	}
	r.repeat(what, func() {
		kind := r.parse(r.line, 10, maxPlausibleKind, "a value kind (0 to 2)")
		if kind >= wire.NumKinds {
			r.failf(ErrUnsupported, "value kind %d; the kinds 0 to %d are known", kind, wire.NumKinds-1)
			return
		}
		if kinds[kind] != nil {
			r.expected("a value kind that the function does not have yet")
		}
		r.advance()
		r.repeat("the number of value sites", func() {
			var site profraw.Site
			r.repeat("the number of values at a site", func() {
				site = append(site, r.value(profraw.ValueKind(kind)))
			})
			kinds[kind] = append(kinds[kind], site)
		})
	})
	return kinds
}

func (r *textReader) value(kind profraw.ValueKind) (v profraw.Value) {
	const what = "a value and its count, as VALUE:COUNT"
	defer r.advance()
	colon := bytes.LastIndexByte(r.line, ':')
	if colon <= 0 {
		r.expected(what)
		return v
	}
	value := bytes.TrimRight(r.line[:colon], blanks)
	count := r.line[colon+1:]
	if kind == profraw.SizeValues {
		v.Value = r.parse(value, 10, math.MaxUint64, what)
	} else if string(value) != externalSymbol {
		v.Name = string(value)
	}
	v.Count = r.parse(count, 10, math.MaxUint64, what)
	return v
}
