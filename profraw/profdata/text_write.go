package profdata

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/profraw"
)

// externalSymbol stands in text for a target that has no name.
const externalSymbol = "** External Symbol **"

// writeText writes a canonical profile byte for byte as llvm-profdata does, or
// writes nothing and returns an error.
func (p *Profile) writeText(w *bufio.Writer, opts *WriteOptions) error {
	if err := p.checkTextNames(opts); err != nil {
		return err
	}
	maxLength := limit.Or(opts.MaxLineLength, limit.LineLength)
	if longest := p.longestLine(opts); longest > int64(maxLength) {
		return fmt.Errorf("%w: a line would have %d bytes, and a reader takes %d; write the indexed format, "+
			"or raise WriteOptions.MaxLineLength and read the file with the same limit", ErrLimit, longest, maxLength)
	}
	switch {
	case p.Flags&profraw.ContextSensitive != 0:
		w.WriteString("# CSIR level Instrumentation Flag\n:csir\n")
	case p.Flags&profraw.IR != 0:
		w.WriteString("# IR level Instrumentation Flag\n:ir\n")
	case len(p.Functions) == 0:
		w.WriteString(":fe\n") // an empty file is what a crashed run leaves
	}
	if p.Flags&profraw.EntryFirst != 0 {
		w.WriteString("# Always instrument the function entry block\n:entry_first\n")
	}
	if p.Flags&profraw.LoopEntries != 0 {
		w.WriteString("# Always instrument the loop entry blocks\n:instrument_loop_entries\n")
	}
	if p.Flags&profraw.ByteCoverage != 0 {
		w.WriteString("# Instrument block coverage\n:single_byte_coverage\n")
	}
	if p.Flags&profraw.Temporal != 0 {
		p.writeTextTraces(w)
	}
	for i := range p.Functions {
		p.Functions[i].writeText(w, opts)
	}
	return nil
}

func (p *Profile) writeTextTraces(w *bufio.Writer) {
	fmt.Fprintf(w, ":temporal_prof_traces\n# Num Temporal Profile Traces:\n%d\n", len(p.Traces))
	fmt.Fprintf(w, "# Temporal Profile Trace Stream Size:\n%d\n", p.tracesSeen())
	for _, t := range p.Traces {
		writeLine(w, "# Weight:\n", t.Weight)
		for i, name := range t.Functions {
			if i > 0 {
				w.WriteByte(',')
			}
			w.WriteString(name)
		}
		w.WriteString(",\n") // which keeps the line of an empty trace from being blank
	}
	w.WriteByte('\n')
}

func writeLine(w *bufio.Writer, prefix string, n uint64) {
	w.WriteString(prefix)
	w.Write(append(strconv.AppendUint(w.AvailableBuffer(), n, 10), '\n'))
}

func (fn *Function) writeText(w *bufio.Writer, opts *WriteOptions) {
	w.WriteString(fn.Name)
	writeLine(w, "\n# Func Hash:\n", fn.Hash)
	writeLine(w, "# Num Counters:\n", uint64(len(fn.Counters)))
	w.WriteString("# Counter Values:\n")
	for _, n := range fn.Counters {
		writeLine(w, "", n)
	}
	if len(fn.Bitmap) > 0 {
		fmt.Fprintf(w, "# Num Bitmap Bytes:\n$%d\n# Bitmap Byte Values:\n", len(fn.Bitmap))
		for _, b := range fn.Bitmap {
			fmt.Fprintf(w, "%#x\n", b)
		}
		w.WriteByte('\n')
	}
	var numKinds uint64
	for _, sites := range fn.kinds() {
		if len(sites) > 0 {
			numKinds++
		}
	}
	if numKinds > 0 {
		writeLine(w, "# Num Value Kinds:\n", numKinds)
	}
	for kind, sites := range fn.kinds() {
		if len(sites) > 0 {
			writeTextSites(w, profraw.ValueKind(kind), sites, opts)
		}
	}
	w.WriteByte('\n')
}

func writeTextSites(w *bufio.Writer, kind profraw.ValueKind, sites []profraw.Site, opts *WriteOptions) {
	label := [...]string{"IndirectCallTarget", "MemOPSize", "VTableTarget"}[kind]
	fmt.Fprintf(w, "# ValueKind = IPVK_%s:\n%d\n# NumValueSites:\n%d\n", label, int(kind), len(sites))
	for _, site := range sites {
		writeLine(w, "", uint64(len(site)))
		for _, v := range site {
			switch {
			case kind == profraw.SizeValues:
				w.WriteString(strconv.FormatUint(v.Value, 10))
			case v.Name == "", kind == profraw.VTableValues && opts.OmitVTableNames:
				w.WriteString(externalSymbol)
			default:
				w.WriteString(v.Name)
			}
			writeLine(w, ":", v.Count)
		}
	}
}

// checkTextNames refuses the names that would not read back as themselves.
func (p *Profile) checkTextNames(opts *WriteOptions) (err error) {
	check := func(name string, isStructure bool) {
		if err == nil && (isStructure || !fitsLine(name)) {
			err = fmt.Errorf("%w: the text format cannot hold the name %q; write the indexed format",
				ErrUnsupported, name)
		}
	}
	for i := range p.Functions {
		name := p.Functions[i].Name
		check(name, name[0] == ':' || isBitmapSize(name) || isDigits(name) || looksEncoded(name))
	}
	checkTarget := func(v *profraw.Value) {
		if v.Name != "" {
			check(v.Name, v.Name == externalSymbol)
		}
	}
	p.eachValue(profraw.CallValues, checkTarget)
	if !opts.OmitVTableNames {
		p.eachValue(profraw.VTableValues, checkTarget)
	}
	for _, t := range p.Traces {
		for _, name := range t.Functions {
			check(name, strings.Contains(name, ","))
		}
	}
	return err
}

// longestLine returns the most bytes in a line that has names.
func (p *Profile) longestLine(opts *WriteOptions) (longest int64) {
	for i := range p.Functions {
		longest = max(longest, int64(len(p.Functions[i].Name)))
	}
	measureTarget := func(v *profraw.Value) {
		longest = max(longest, int64(len(v.Name)+len(":")+len(strconv.FormatUint(v.Count, 10))))
	}
	p.eachValue(profraw.CallValues, measureTarget)
	if !opts.OmitVTableNames {
		p.eachValue(profraw.VTableValues, measureTarget)
	}
	for _, t := range p.Traces {
		var length int64
		for _, name := range t.Functions {
			length += int64(len(name) + len(","))
		}
		longest = max(longest, length)
	}
	return longest
}

func fitsLine(name string) bool {
	return name != "" && name[0] != '#' && name == strings.Trim(name, blanks) &&
		!strings.ContainsAny(name, "\x00\r\n")
}

// looksEncoded reports whether a file that began with name would be taken to
// have a magic number or a byte order mark.
func looksEncoded(name string) bool {
	return isBinary([]byte(name)) || strings.HasPrefix(name, "\ufeff") ||
		strings.HasPrefix(name, "\xff\xfe") || strings.HasPrefix(name, "\xfe\xff")
}
