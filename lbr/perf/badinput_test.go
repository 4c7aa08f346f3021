package perf_test

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// cutFixtures returns small recordings of each kind.
func cutFixtures(t testing.TB) map[string][]byte {
	s := shape{bigEndian: true, extraFields: everyField, readFormat: 31, tracking: true}
	fixtures := map[string][]byte{
		"branches.data":   s.file(s.encode(s.story(3)...)),
		"branches.script": script(story(3, 3, false)),
		"stacks.script":   script(story(3, 3, true)),
		"file.data.gz":    gzipped(t, fixture(t, "file.data")),
		"file.script.gz":  gzipped(t, fixture(t, "file.script")),
		"pipe.data.zst":   zstded(fixture(t, "pipe.data")),
	}
	for _, name := range []string{"file.data", "compressed.data", "pipe.data", "file.script", "pipe.script"} {
		fixtures[name] = fixture(t, name)
	}
	return fixtures
}

func readSmall(src io.Reader, opts *perf.ReadOptions) (recording, error) {
	r, err := perf.NewSmallReader(src, opts)
	if err != nil {
		return recording{}, err
	}
	return drain(r)
}

// A cut must be an error or be reported, unless nothing marks it: in pipe mode
// between records, and in text between lines or columns. No cut may make up an
// address.
func TestCuts(t *testing.T) {
	for name, data := range cutFixtures(t) {
		t.Run(name, func(t *testing.T) {
			whole := read(t, data)
			for n := 0; n < len(data); n += 1 + len(data)/500 {
				for _, source := range sources {
					got, err := readSmall(source(data[:n]), nil)
					if _, ok := errors.AsType[*perf.FormatError](err); err != nil && !ok {
						t.Fatalf("cut at %d: got %v, want a *FormatError", n, err)
					}
					if err == nil && !got.Truncated && !unmarkedCut(whole.Format, data, n) {
						t.Fatalf("cut at %d of %d, after %q, is not reported", n, len(data), data[max(n-40, 0):n])
					}
					for _, s := range only[*perf.Sample](got.records) {
						holdsIt := func(w *perf.Sample) bool { return partOf(s, w) }
						if !slices.ContainsFunc(only[*perf.Sample](whole.records), holdsIt) {
							t.Fatalf("cut at %d: made up %s", n, summary([]perf.Record{s}))
						}
					}
				}
			}
		})
	}
}

func unmarkedCut(format perf.Format, data []byte, n int) bool {
	switch {
	case format == perf.Pipe && bytes.HasPrefix(data, []byte("PERFILE2")):
		end := 16
		for end < n {
			end += int(data[end+6]) | int(data[end+7])<<8
		}
		return end == n
	case format == perf.Text && data[0] != 0x1f:
		word := data[bytes.LastIndexAny(data[:n], " \n")+1 : n]
		// No line before the first with a symbol shows that a file should follow.
		inFirstSymbol := !bytes.Contains(data[:n], []byte(" (/")) && !bytes.HasPrefix(word, []byte("(")) &&
			regexp.MustCompile(`\s\s[0-9a-f]+ [\w+]+$`).Match(data[:n])
		return inFirstSymbol || len(word) == 0 || bytes.Contains(word, []byte("/P/-/-")) || data[n] == ' ' || data[n] == '\n'
	}
	return false
}

func partOf(part, whole *perf.Sample) bool {
	return part.Time == whole.Time && (part.IP == whole.IP || part.IP == 0) &&
		slices.Equal(part.Stack, whole.Stack[:min(len(part.Stack), len(whole.Stack))]) &&
		slices.Equal(part.Branches, whole.Branches[:min(len(part.Branches), len(whole.Branches))])
}

// fuzzRead reads data from both kinds of source, and checks what a Reader promises.
func fuzzRead(t *testing.T, data []byte) {
	opts := &perf.ReadOptions{MaxDecompressedSize: 1 << 20, MaxReorderSize: 4 << 10, MaxDepth: 100}
	for _, source := range sources {
		got, err := readSmall(source(data), opts)
		if _, ok := errors.AsType[*perf.FormatError](err); err != nil && !ok {
			t.Fatalf("got %v, want a *FormatError", err)
		}
		for _, s := range only[*perf.Sample](got.records) {
			hasDefaults := s.Period != 0 && s.Repeat != 0 && s.PID >= mmap.AnyPID
			filesFit := len(s.StackFiles) == 0 || len(s.StackFiles) == len(s.Stack)
			eventFits := slices.Contains(got.Events, s.Event) && (len(s.Branches) == 0 || s.Event.HasBranches)
			if !hasDefaults || !filesFit || !eventFits {
				t.Fatalf("got the sample %+v of %+v", s, s.Event)
			}
		}
	}
}

func FuzzData(f *testing.F) {
	for name, data := range cutFixtures(f) {
		if strings.Contains(name, ".data") {
			f.Add(data)
		}
	}
	deferring := shape{extraFields: fieldStack}
	_, stored, _ := deferredStory(deferring, 8)
	f.Add(deferring.file(stored...))
	g := group{shape: shape{readFormat: readGroup | readID}, inherit: true}
	f.Add(g.file(g.sample(1, 7, 0, 100, 10), g.sample(2, 7, 0, 200, 20)))
	for _, s := range shapes {
		f.Add(s.file(s.encode(s.story(1)...), s.buildID(2, "/lib/libx.so", "id")))
	}
	f.Fuzz(fuzzRead)
}

func FuzzText(f *testing.F) {
	f.Add(fixture(f, "file.script"))
	f.Add(script(story(3, 3, true)))
	for _, tt := range textTests {
		f.Add([]byte(tt.text))
	}
	f.Fuzz(fuzzRead)
}
