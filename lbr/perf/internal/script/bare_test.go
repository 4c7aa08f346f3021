package script

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

const someEntries = " 0x4005c8/0x4005dc/P/-/-/0  0x40062f/0x4005b0/M/-/-/3"

func TestBareLinesTakeTheShortcuts(t *testing.T) {
	ip, entries, ok := CutBareSample([]byte("     7f68c5788793" + someEntries))
	if !ok || ip != 0x7f68c5788793 || string(entries) != someEntries[1:] {
		t.Errorf("CutBareSample = %#x, %q, %v", ip, entries, ok)
	}
	var stack Stack
	text := []byte("\t          4005dc\n\tffffffff81000000\n\t               1\n\t          40062f main\n" + someEntries)
	n := stack.AddBareFrames(text, 10)
	if want := []uint64{0x4005dc, 0xffffffff81000000, 1}; n != len(want) || !slices.Equal(stack.Frames, want) {
		t.Errorf("AddBareFrames = %d, with the frames %#x; want %#x", n, stack.Frames, want)
	}
	if n := stack.AddBareFrames(text, 4); n != 1 {
		t.Errorf("with room for one frame, AddBareFrames = %d", n)
	}
}

// FuzzBareLines holds the shortcuts to the parsers that take any line.
func FuzzBareLines(f *testing.F) {
	for _, start := range []string{"           4005dc", "           400512", " ffffffff81000000", "            4005dc", "\t          4005dc\n", ""} {
		f.Add([]byte(start + someEntries))
		f.Add([]byte(strings.Repeat(start, 4)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var c Columns
		new(Parser).Parse(text, &c)
		if ip, entries, ok := CutBareSample(text); ok {
			isPlain := !c.HasHeader() && c.Mode() == UnknownMode && !c.BeginsInsideEntry()
			if !isPlain || !c.HasIP || c.IP != ip || !bytes.Equal(c.Entries, entries) || ShapeOfSample(&c, text) != ShapeOfLoneIP(ip) {
				t.Errorf("CutBareSample(%q) = %#x, %q; the columns are %+v", text, ip, entries, c)
			}
		}
		if entries, ok := CutBareEntries(text); ok && (len(c.Words) > 0 || !bytes.Equal(c.Entries, entries) || IsTail(text)) {
			t.Errorf("CutBareEntries(%q) = %q; the columns are %+v", text, entries, c)
		}

		var stack Stack
		stack.AddBareFrames(text, len(text))
		lines := bytes.Split(text, []byte("\n"))
		for i, frame := range stack.Frames {
			if addr, rest, ok := CutFrame(SkipSpace(lines[i])); !ok || addr != frame || len(rest) > 0 {
				t.Errorf("AddBareFrames makes %#x of %q; CutFrame gives %#x, %q, %v", frame, lines[i], addr, rest, ok)
			}
		}
	})
}
