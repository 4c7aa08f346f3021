package sampleprof

import (
	"bytes"
	"errors"
	"io"
	"maps"

	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/textio"
)

// A textReader builds a profile from one line after another.
type textReader struct {
	profile  *Profile
	maxDepth int
	names    map[string]string // one copy of each
	open     []block           // a top-level function and the inlinees being read
	frames   []Frame
}

// A block is the lines of one function: those indented more than its first.
type block struct {
	fn          *Function
	indent      int
	hasChecksum bool
	lastInlinee Location
	vtables     map[Location]string // the text of each site's line
}

func readText(in io.Reader, opts *ReadOptions) (*Profile, error) {
	r := textReader{
		profile:  new(Profile),
		maxDepth: limit.Or(opts.MaxDepth, limit.Depth),
		names:    make(map[string]string),
	}
	lines := textio.NewScanner(in, limit.Or(opts.MaxLineLength, limit.LineLength))
	for lines.Scan() {
		err := r.line(bytes.TrimRight(lines.Bytes(), " \t"))
		if err == nil {
			continue
		}
		mayBeCut := !lines.Terminated() && r.profile.len > 0
		if mayBeCut && errors.Is(err, ErrMalformed) {
			err = errorf(ErrTruncated, "the last line, %.80q, is incomplete", lines.Bytes())
		}
		return nil, &FormatError{Line: lines.Line(), Err: err}
	}
	switch err := lines.Err(); {
	case errors.Is(err, textio.ErrLongLine):
		err = errorf(ErrLimit, "%v; raise ReadOptions.MaxLineLength if that is right", err)
		return nil, &FormatError{Line: lines.Line() + 1, Err: err}
	case err != nil:
		return nil, err
	}
	if err := r.finish(); err != nil {
		return nil, &FormatError{Line: max(lines.Line(), 1), Err: err}
	}
	return r.profile, nil
}

func (r *textReader) finish() error {
	if r.profile.len == 0 {
		return errorf(ErrTruncated, "the input holds no function")
	}
	if last := r.open[0]; r.profile.Flags&ProbeBased != 0 && !last.hasChecksum {
		return errorf(ErrTruncated, "the last function, %v, ends before its %s line", last.fn, checksumKey)
	}
	r.profile.Flags |= inferMD5(maps.Keys(r.names))
	return nil
}

func (r *textReader) intern(name []byte) string {
	s, ok := r.names[string(name)]
	if !ok {
		s = string(name)
		r.names[s] = s
	}
	return s
}

func expected(what string, found []byte) error {
	return errorf(ErrMalformed, "expected %s, found %.80q", what, found)
}

func (r *textReader) line(line []byte) error {
	text := bytes.TrimLeft(line, " ")
	indent := len(line) - len(text)
	switch {
	case len(text) == 0, text[0] == '#':
		return nil
	case bytes.IndexByte(text, 0) >= 0:
		return expected("text", line)
	case indent == 0:
		return r.header(text)
	case len(r.open) == 0:
		return expected("NAME:TOTAL:HEAD, not indented", line)
	}
	for r.open[len(r.open)-1].indent >= indent {
		r.open = r.open[:len(r.open)-1]
	}
	b := &r.open[len(r.open)-1]
	if text[0] == '!' {
		return r.metadata(b, text)
	}
	where, rest, _ := bytes.Cut(text, []byte(":"))
	loc, ok := parseLocation(where)
	rest = bytes.TrimLeft(rest, " ")
	if !ok || len(rest) == 0 {
		return expected("LINE[.DISCRIMINATOR]: COUNT", text)
	}
	if list, ok := bytes.CutPrefix(rest, []byte(vtablesKey)); ok {
		return r.vtables(b, loc, list)
	}
	word, list, _ := bytes.Cut(rest, []byte(" "))
	if n, ok := parseCount(word); ok {
		b.fn.AddSamples(loc, n)
		return r.targets(&b.fn.calls, loc, list)
	}
	return r.inlinee(b, loc, rest, indent)
}

// header reads "NAME:TOTAL:HEAD" or "[CONTEXT]:TOTAL:HEAD".
func (r *textReader) header(text []byte) error {
	rest, head, okHead := cutLastCount(text)
	name, total, okTotal := cutLastCount(rest)
	if !okHead || !okTotal {
		return expected("NAME:TOTAL:HEAD", text)
	}
	p := r.profile
	isContext := name[0] == '['
	if p.len > 0 && isContext != (p.Flags&ContextSensitive != 0) {
		return errorf(ErrMalformed, "functions with and without a context are mixed, at %.80q", name)
	}
	var f *Function
	if isContext {
		if err := r.context(name); err != nil {
			return err
		}
		f = p.AddContext(r.frames)
	} else {
		f = p.AddFunction(r.intern(name))
	}
	f.Total = sat.Add(f.Total, total)
	f.Head = sat.Add(f.Head, head)
	r.open = append(r.open[:0], block{fn: f})
	return nil
}

// context reads "[NAME:LOCATION @ NAME]" into r.frames.
func (r *textReader) context(text []byte) error {
	rest, closed := bytes.CutSuffix(text[1:], []byte("]"))
	r.frames = r.frames[:0]
	for more := true; more; {
		if len(r.frames) == r.maxDepth {
			return depthError(r.maxDepth)
		}
		var frame []byte
		frame, rest, more = bytes.Cut(rest, []byte(frameSeparator))
		name, where := cutLastField(frame)
		loc, located := parseLocation(where)
		badCallSite := more && where != nil && !located
		if !closed || len(frame) == 0 || badCallSite {
			return expected("[NAME:LINE[.DISCRIMINATOR] @ ... @ NAME]", text)
		}
		if !located {
			name = frame
		}
		r.frames = append(r.frames, Frame{r.intern(name), loc})
	}
	return nil
}

// inlinee reads "NAME:TOTAL". A name that begins with a digit must be a hash.
func (r *textReader) inlinee(caller *block, loc Location, text []byte, indent int) error {
	name, total, ok := cutLastCount(text)
	if ok && looksLikeCount(name) {
		_, ok = parseCount(name)
	}
	if !ok {
		return expected("a count below 2^64, or an inlinee's NAME:TOTAL", text)
	}
	if len(r.open) == r.maxDepth {
		return depthError(r.maxDepth)
	}
	caller.lastInlinee = loc
	f := caller.fn.AddInlinee(loc, r.intern(name))
	f.Total = sat.Add(f.Total, total)
	r.open = append(r.open, block{fn: f, indent: indent})
	return nil
}

// targets reads "NAME:COUNT NAME:COUNT ...".
func (r *textReader) targets(ts *targets, loc Location, list []byte) error {
	list = bytes.TrimLeft(list, " ")
	for len(list) > 0 {
		name, n, rest, ok := cutTarget(list)
		if !ok {
			return expected("NAME:COUNT", list)
		}
		ts.add(site{loc, r.intern(name)}, n)
		list = rest
	}
	return nil
}

func (r *textReader) vtables(b *block, loc Location, list []byte) error {
	// LLVM 22 writes a site twice if it has both a line and an inlinee.
	first, repeated := b.vtables[loc]
	followsInlinee := b.lastInlinee == loc && b.fn.inlinees.First() != nil
	if repeated && followsInlinee {
		if first != string(list) {
			return errorf(ErrMalformed, "the vtables at %v differ before and after its inlinees", loc)
		}
		return nil
	}
	if b.vtables == nil {
		b.vtables = make(map[Location]string)
	}
	b.vtables[loc] = string(list)
	return r.targets(b.fn.needVTables(), loc, list)
}

func (r *textReader) metadata(b *block, text []byte) error {
	if value, ok := bytes.CutPrefix(text, []byte(checksumKey)); ok {
		if checksum, ok := parseCount(bytes.TrimSpace(value)); ok {
			return r.checksum(b, checksum)
		}
	}
	if value, ok := bytes.CutPrefix(text, []byte(attributesKey)); ok {
		if attributes, ok := parseUint32(bytes.TrimSpace(value)); ok {
			b.fn.Attributes = Attributes(attributes)
			if b.fn.Attributes&ShouldBeInlined != 0 {
				r.profile.Flags |= PreInlined
			}
			return nil
		}
	}
	if string(text) == flatKey { // says only that there are no inlinees
		return nil
	}
	if key, _, _ := bytes.Cut(text, []byte(":")); isUnknownKey(string(key)) {
		return errorf(ErrUnsupported, "the metadata line %.80q is of an unknown kind", key)
	}
	return expected(checksumKey+" NUMBER, "+attributesKey+" NUMBER or "+flatKey, text)
}

func (r *textReader) checksum(b *block, checksum uint64) error {
	if b.fn.Checksum != 0 && b.fn.Checksum != checksum {
		return errorf(ErrMalformed, "%v has two checksums, %d and %d", b.fn, b.fn.Checksum, checksum)
	}
	b.fn.Checksum = checksum
	b.hasChecksum = true
	r.profile.Flags |= ProbeBased
	return nil
}
