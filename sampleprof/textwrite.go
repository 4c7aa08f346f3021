package sampleprof

import (
	"bufio"
	"io"
	"strconv"
)

// A textWriter makes the text format, a line at a time.
type textWriter struct {
	*inventory
	out     *bufio.Writer
	text    []byte // the line being made
	frames  []Frame
	targets []target
	longest int // of the lines so far
}

func writeText(out io.Writer, inv *inventory, maxLineLength int) error {
	for _, name := range inv.names {
		if !fitsText(name, inv.roles[name], inv.Flags&MD5Names != 0) {
			return errorf(ErrUnsupported, "the name %q would be misread in the text format; write extbinary", name)
		}
	}
	if inv.lineLengthBound() > int64(maxLineLength) {
		longest, _ := writeLines(io.Discard, inv) // which never fails
		if longest > maxLineLength {
			return errorf(ErrLimit, "a line would have %d bytes, and a reader takes %d; write extbinary, "+
				"or raise WriteOptions.MaxLineLength and read the file with the same limit", longest, maxLineLength)
		}
	}
	_, err := writeLines(out, inv)
	return err
}

// lineLengthBound returns a length that no line exceeds. It spares nearly all
// profiles a trial run.
func (inv *inventory) lineLengthBound() int64 {
	const maxAroundName = 64 // bytes of numbers and punctuation
	longestName := 0
	for _, name := range inv.names {
		longestName = max(longestName, len(name))
	}
	names := int64(inv.depth) + int64(inv.widest) + 1
	return names * (int64(longestName) + maxAroundName)
}

// writeLines writes the whole text, and returns the length of its longest line.
func writeLines(out io.Writer, inv *inventory) (longest int, err error) {
	w := textWriter{inventory: inv, out: bufio.NewWriterSize(out, 64<<10)}
	for _, i := range inv.hottestFirst() {
		w.header(inv.functions[i])
		w.body(inv.functions[i], 1)
	}
	return w.longest, w.out.Flush()
}

func (w *textWriter) put(s string) { w.text = append(w.text, s...) }

func (w *textWriter) number(prefix string, n uint64) {
	w.put(prefix)
	w.text = strconv.AppendUint(w.text, n, 10)
}

func (w *textWriter) indent(depth int) {
	for range depth {
		w.put(" ")
	}
}

func (w *textWriter) startLine(depth int, loc Location) {
	w.indent(depth)
	w.text = loc.appendTo(w.text)
	w.put(": ")
}

func (w *textWriter) endLine() {
	w.longest = max(w.longest, len(w.text))
	w.put("\n")
	w.out.Write(w.text)
	w.text = w.text[:0]
}

func (w *textWriter) header(f *Function) {
	if w.contextSensitive() {
		w.frames = f.node.appendFrames(w.frames[:0])
		w.put("[")
		w.text = appendContext(w.text, w.frames)
		w.put("]")
	} else {
		w.put(f.name)
	}
	w.number(":", f.Total)
	w.number(":", f.Head)
	w.endLine()
}

func (w *textWriter) body(f *Function, depth int) {
	for l := range f.lines.All() {
		w.startLine(depth, l.loc)
		w.number("", l.count)
		w.targets = f.calls.appendAt(w.targets[:0], l.loc)
		for _, t := range byFallingCount(w.targets) {
			w.put(" ")
			w.put(t.name)
			w.number(":", t.count)
		}
		w.endLine()
		w.vtablesAt(f, depth, l.loc)
	}
	w.inlinees(f, depth)
	if w.Flags&ProbeBased != 0 {
		w.metadata(depth, checksumKey, f.Checksum)
	}
	if f.Attributes != 0 {
		w.metadata(depth, attributesKey, uint64(f.Attributes))
	}
}

// inlinees writes the inlinees and, after those of its location, each vtable
// site that no line has brought along.
func (w *textWriter) inlinees(f *Function, depth int) {
	var pending []Location
	for loc := range f.VTableSites() {
		if f.lines.Find(loc) == nil {
			pending = append(pending, loc)
		}
	}
	for in := range f.inlinees.All() {
		for len(pending) > 0 && pending[0].Compare(in.loc) < 0 {
			w.vtablesAt(f, depth, pending[0])
			pending = pending[1:]
		}
		w.startLine(depth, in.loc)
		w.put(in.fn.name)
		w.number(":", in.fn.Total)
		w.endLine()
		w.body(in.fn, depth+1)
	}
	for _, loc := range pending {
		w.vtablesAt(f, depth, loc)
	}
}

func (w *textWriter) vtablesAt(f *Function, depth int, loc Location) {
	if !w.vtables {
		return
	}
	w.targets = f.vtables.appendAt(w.targets[:0], loc)
	if len(w.targets) == 0 {
		return
	}
	w.startLine(depth, loc)
	w.put(vtablesKey)
	for _, t := range w.targets {
		w.put(t.name)
		w.number(":", t.count)
		w.put(" ")
	}
	w.endLine()
}

func (w *textWriter) metadata(depth int, key string, value uint64) {
	w.indent(depth)
	w.put(key)
	w.number(" ", value)
	w.endLine()
}
