package profgen_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// A script is a Source that gives one record at a time.
type script []perf.Record

func (s *script) ReadBatch(b *perf.Batch) error {
	b.Reset()
	if len(*s) == 0 {
		return io.EOF
	}
	b.Append((*s)[0])
	*s = (*s)[1:]
	runtime.Gosched() // so that every worker gets some
	return nil
}

func TestConcurrentRunsAgree(t *testing.T) {
	for _, build := range []string{"pie/app", "probes/app"} {
		a := load(t, build)
		want := a.plain(t, hybrid, a.samples)
		shared := simulate.Open(t, a.Bin.Name())
		var group sync.WaitGroup
		for workers := range 5 {
			group.Go(func() {
				source := script(a.record(hybrid))
				profile, _, err := profgen.Generate(t.Context(), shared, []profgen.Recording{{Source: &source}},
					&profgen.Options{Count: profgen.CountOptions{Workers: workers + 1}})
				if err != nil || text(t, profile) != want {
					t.Errorf("%s with %d workers gives another profile, or the error %v", build, workers+1, err)
				}
			})
		}
		group.Wait()
	}
}

// The bubble fails the test if a goroutine is left behind.
func TestCancellation(t *testing.T) {
	a := load(t, "pie/app")
	data := simulate.Data(t, a.record(branches))
	for name, sent := range map[string][]byte{"before any input": nil, "in the middle": data} {
		synctest.Test(t, func(t *testing.T) {
			reader, writer := net.Pipe()
			defer writer.Close()
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				_, _ = writer.Write(sent)
				synctest.Wait()
				cancel()
			}()
			if _, _, err := profgen.Generate(ctx, a.Bin, []profgen.Recording{{Reader: reader}}, nil); !errors.Is(err, context.Canceled) {
				t.Errorf("%s: Generate = %v, want context.Canceled", name, err)
			}
		})
	}
}

func TestProgress(t *testing.T) {
	a := load(t, "pie/app")
	data := simulate.Data(t, a.record(branches))
	var last profgen.Progress
	generate(t, a.Bin, recording(data), &profgen.Options{Count: profgen.CountOptions{Progress: func(p profgen.Progress) { last = p }}})
	if want := (profgen.Progress{Recording: "test.data", Bytes: int64(len(data)), Samples: numSamples}); last != want {
		t.Errorf("the last progress is %+v, want %+v", last, want)
	}
}

func TestReport(t *testing.T) {
	a := load(t, "pie/app")
	path := testenv.WriteFile(t, "perf.data", simulate.Data(t, append(a.record(hybrid), &perf.Lost{Samples: 9})))
	_, report := generate(t, a.Bin, profgen.Files(path), nil)
	if report.Lost != 9 || report.DroppedFor(profgen.InPrologue) == 0 || !slices.Equal(report.FilesRead, []string{path, a.Bin.Name()}) {
		t.Errorf("the report is %+v", report)
	}
	encoded, err := json.Marshal(report)
	if err != nil || !strings.Contains(string(encoded), `"reason":"in prologue"`) {
		t.Fatalf("Marshal = %s, %v", encoded, err)
	}
	var back profgen.Report
	if err := json.Unmarshal(encoded, &back); err != nil || back.String() != report.String() {
		t.Errorf("JSON reads back as %v, with the error %v", &back, err)
	}
}

func TestEveryReasonIsDocumented(t *testing.T) {
	page := string(testenv.ReadFile(t, "../../docs/dropped-samples.md"))
	for reason := profgen.OtherBinary; !strings.Contains(reason.String(), "("); reason++ {
		if !strings.Contains(page, "`"+reason.String()+"`") {
			t.Errorf("the page lacks %q", reason)
		}
	}
}

// A cut recording gives an error, or says that it is cut, or is one of fewer
// whole samples or, in text, entries.
func TestCutRecordings(t *testing.T) {
	a := load(t, "pie/app")
	for name, data := range map[string][]byte{
		"perf.data": simulate.Data(t, a.Record(branches, a.samples[:4])),
		"text":      simulate.Text(a.Record(branches, a.samples[:4])),
	} {
		for size := 0; size < len(data); size += 7 {
			profile, report, err := profgen.Generate(t.Context(), a.Bin, recording(data[:size]), nil)
			if err != nil || len(report.Notes) > 0 {
				continue
			}
			whole := slices.Clone(a.samples[:report.Used])
			if line := data[bytes.LastIndexByte(data[:size], '\n')+1 : size]; name == "text" && bytes.Contains(line, []byte("/P")) {
				last := &whole[len(whole)-1]
				last.Branches = last.Branches[:bytes.Count(line, []byte("/P"))]
			}
			if diff := cmp.Diff(a.plain(t, branches, whole), text(t, profile)); diff != "" {
				t.Fatalf("%s cut at %d is silently misread (-want +got):\n%s", name, size, diff)
			}
		}
	}
}

func FuzzGenerate(f *testing.F) {
	a, probes := load(f, "pie/app"), load(f, "probes/app")
	for _, event := range []*perf.Event{branches, hybrid, stacks} {
		f.Add(simulate.Text(a.Record(event, a.samples[:3])), false)
		f.Add(simulate.Data(f, probes.Record(event, probes.samples[:3])), true)
	}
	f.Add([]byte("\x0a\x04\x08\x01\x10\x01\x12\x04\x08\x01\x10\x05\x1a\x0a\x08\x01\x18\x80\x80\x01\x28\x02\x20\x00\x22\x07\x08\x01\x10\x01\x18\x80\x08\x32\x00\x32\x01x\x32\x03app"), false)
	f.Fuzz(func(t *testing.T, data []byte, byProbes bool) {
		bin := a.Bin
		if byProbes {
			bin = probes.Bin
		}
		opts := &profgen.Options{Count: profgen.CountOptions{Workers: 1, AllowMismatch: true, Read: perf.ReadOptions{MaxDecompressedSize: 1 << 20}}}
		profile, report, err := profgen.Generate(t.Context(), bin, recording(data), opts)
		if report != nil && report.Samples < 1<<63 {
			checkAccount(t, report)
		}
		if (profile == nil) == (err == nil) {
			t.Errorf("Generate = %v, %v", profile, err)
		}
	})
}

func FuzzUnsymbolized(f *testing.F) {
	var apps []app
	for i, build := range []string{"pie/app", "probes/app"} {
		a := load(f, build)
		apps = append(apps, a)
		for _, event := range []*perf.Event{branches, hybrid} {
			counts, _, err := profgen.Count(f.Context(), a.Bin, asData(f, a.Record(event, a.samples[:5])), nil)
			var b strings.Builder
			if err != nil || profgen.WriteUnsymbolized(f.Context(), &b, counts, a.Bin, nil) != nil {
				f.Fatal(err)
			}
			f.Add(b.String(), uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, input string, which uint8) {
		bin := apps[which%2].Bin
		var counts profgen.Unsymbolized
		if counts.Read(strings.NewReader(input), bin, &profgen.TextOptions{AllowMismatch: true}) != nil {
			return
		}
		if _, err := counts.Symbolize(t.Context(), bin, nil); err != nil && !errors.Is(err, profgen.ErrNoSamples) {
			t.Errorf("Symbolize: %v", err)
		}
	})
}
