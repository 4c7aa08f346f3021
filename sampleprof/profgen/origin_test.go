package profgen_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/gopgo"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func countOf(t testing.TB, bin *elfload.File, recordings []profgen.Recording) *lbr.Counts {
	t.Helper()
	counts, _, err := profgen.Count(t.Context(), bin, recordings, nil)
	if err != nil {
		t.Fatal(err)
	}
	return counts
}

func stored(t testing.TB, counts *lbr.Counts) []byte {
	t.Helper()
	data, err := counts.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// sampledEvery returns the app's records as an event with a period would give them.
func (a app) sampledEvery(period uint64, name string) []perf.Record {
	records := a.record(&perf.Event{Name: name, HasStacks: true})
	for _, record := range records[1:] {
		record.(*perf.Sample).Period = period
	}
	return records
}

func TestStoredCountsGiveTheProfileOfTheirRecordings(t *testing.T) {
	a := load(t, "pie/app")
	for _, records := range [][]perf.Record{a.record(branches), a.record(hybrid), a.record(clock), a.sampledEvery(250_000, "cpu-clock")} {
		var sum profgen.Unsymbolized
		for range 2 {
			if err := sum.Read(bytes.NewReader(stored(t, countOf(t, a.Bin, asData(t, records)))), a.Bin, nil); err != nil {
				t.Fatal(err)
			}
		}
		var notes []string
		got, err := sum.Symbolize(t.Context(), a.Bin, &profgen.ProfileOptions{Note: func(note string) { notes = append(notes, note) }})
		if err != nil {
			t.Fatal(err)
		}
		want, report := generate(t, a.Bin, slices.Concat(asData(t, records), asData(t, records)), nil)
		if text(t, got) != text(t, want) {
			t.Errorf("got\n%swant\n%s", text(t, got), text(t, want))
		}
		if strings.Contains(strings.Join(notes, "\n"), "too few") != (report.SamplesWanted > 0) {
			t.Errorf("the notes are %q, and the report is\n%s", notes, report)
		}
		if sum.Flat().AddressesOnly() != (report.Method == profgen.Addresses) || sum.Flat().HasContexts() {
			t.Errorf("flat counts by %v are of another kind", report.Method)
		}
	}
}

func TestUnitsOfCounts(t *testing.T) {
	a := load(t, "pie/app")
	for _, tt := range []struct {
		records []perf.Record
		want    lbr.Unit
	}{
		{a.record(hybrid), lbr.UnitExecutions},
		{a.sampledEvery(250_000, "cpu-clock:u"), lbr.UnitNanoseconds},
		{a.sampledEvery(250_000, "task-clock"), lbr.UnitNanoseconds},
		{a.sampledEvery(9973, "cpu_core/cycles/Pu"), lbr.UnitCycles},
		{a.sampledEvery(9973, "instructions:u"), "instructions"},
		{a.sampledEvery(1, "cycles:u"), "samples of cycles"},
		{a.sampledEvery(1, ""), lbr.UnitSamples},
	} {
		source := script(tt.records)
		origin := countOf(t, a.Bin, []profgen.Recording{{Source: &source}}).Origin()
		if origin.Unit != tt.want || origin.Binary != "app" || len(origin.Build) != 2*len(a.Bin.BuildID()) {
			t.Errorf("got %+v, want %s", origin, tt.want)
		}
	}
}

func TestARunAddsUpOneUnit(t *testing.T) {
	a := load(t, "pie/app")
	both := &profgen.Options{Count: profgen.CountOptions{Events: []string{"cycles", "cpu-clock"}}}
	time, cycles := a.sampledEvery(250_000, "cpu-clock"), a.sampledEvery(9973, "cycles")
	for _, tt := range []struct {
		other []perf.Record
		opts  *profgen.Options
	}{{a.sampledEvery(1, "cpu-clock"), nil}, {cycles, both}} {
		_, report := generate(t, a.Bin, slices.Concat(asData(t, time), asData(t, tt.other)), tt.opts)
		if report.DroppedFor(profgen.OtherEvent) == 0 || !strings.Contains(report.String(), "do not add up") {
			t.Errorf("want one recording left out:\n%s", report)
		}
	}
	source := script(slices.Concat(time, cycles))
	if _, _, err := profgen.Generate(t.Context(), a.Bin, []profgen.Recording{{Source: &source}}, both); err == nil {
		t.Error("cycles were added to nanoseconds")
	}
}

// withoutID returns a copy of a fixture whose build id is a note of an unknown type.
func withoutID(t *testing.T, build, dir string) *elfload.File {
	t.Helper()
	data := testenv.ReadFile(t, filepath.Join("testdata", build))
	path := filepath.Join(dir, build)
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777),
		os.WriteFile(path, bytes.Replace(data, []byte("\x03\x00\x00\x00GNU\x00"), []byte("\x7f\x00\x00\x00GNU\x00"), 1), 0o755))
	if err != nil {
		t.Fatal(err)
	}
	bin := simulate.Open(t, path)
	if bin.BuildID() != nil {
		t.Fatal("the id is still there")
	}
	return bin
}

func TestCountsKeepToTheirBuild(t *testing.T) {
	a := load(t, "pie/app")
	anonymous := t.TempDir()
	for dir, open := range map[string]func(string) *elfload.File{
		"testdata": func(build string) *elfload.File { return simulate.Open(t, filepath.Join("testdata", build)) },
		anonymous:  func(build string) *elfload.File { return withoutID(t, build, anonymous) },
	} {
		own, other := open("pie/app"), open("rebuilt/app")
		counts := countOf(t, open("stripped/app"), asData(t, a.record(branches)))
		if _, err := profgen.Symbolize(t.Context(), counts, own, nil); err != nil {
			t.Error(err)
		}
		_, symbolized := profgen.Symbolize(t.Context(), counts, other, nil)
		_, asPprof := gopgo.Symbolize(t.Context(), counts, other, nil)
		read := new(profgen.Unsymbolized).Read(bytes.NewReader(stored(t, counts)), other, nil)
		for _, err := range []error{symbolized, asPprof, read, profgen.WriteUnsymbolized(t.Context(), new(bytes.Buffer), counts, other, nil)} {
			if !errors.Is(err, profgen.ErrOtherBuild) || !strings.Contains(err.Error(), string(counts.Origin().Build)) {
				t.Errorf("got %v for another build", err)
			}
		}

		binaries, err := profgen.OpenDir(dir, nil)
		if err != nil {
			t.Fatal(err)
		}
		if found, err := binaries.FindOrigin(counts.Origin()); err != nil || found.Name() != own.Name() {
			t.Errorf("found %v and %v, want %s", found, err, own.Name())
		}
		if _, err := binaries.FindOrigin(lbr.Origin{Build: "code-00", Binary: "app"}); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v for a missing build", err)
		}
		if err := binaries.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestStoredCountsThatNameNoBuildMustFit(t *testing.T) {
	a := load(t, "pie/app")
	counts := countOf(t, a.Bin, asData(t, a.record(branches)))
	counts.SetOrigin(lbr.Origin{})
	for build, want := range map[string]error{"pie/app": nil, "rebuilt/app": profgen.ErrMismatch} {
		if err := new(profgen.Unsymbolized).Read(bytes.NewReader(stored(t, counts)), load(t, build).Bin, nil); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", build, err, want)
		}
	}
}

func TestWeightsOfRecordings(t *testing.T) {
	a := load(t, "pie/app")
	weighed := func(samples []lbr.Sample, weight float64) profgen.Recording {
		r := asData(t, a.Record(branches, samples))[0]
		r.Weight = weight
		return r
	}
	first, second := a.samples[:100], a.samples[100:]
	got, report := generate(t, a.Bin, []profgen.Recording{weighed(first, 3), weighed(slices.Repeat(second, 2), 0.5)}, nil)
	if want := a.plain(t, branches, slices.Concat(slices.Repeat(first, 3), second)); text(t, got) != want || report.Samples != 700 {
		t.Errorf("%sgot\n%swant\n%s", report, text(t, got), want)
	}
	if _, _, err := profgen.Count(t.Context(), a.Bin, []profgen.Recording{weighed(first, -1)}, nil); err == nil {
		t.Error("a negative weight was taken")
	}
}

func TestCountsPast32BitsAreNoted(t *testing.T) {
	a := load(t, "pie/app")
	for _, event := range []*perf.Event{branches, hybrid} {
		for weight, wantsNote := range map[float64]bool{1e5: false, 1e8: true} {
			recordings := asData(t, a.record(event))
			recordings[0].Weight = weight
			if _, report := generate(t, a.Bin, recordings, nil); strings.Contains(report.String(), "32 bits") != wantsNote {
				t.Errorf("with a weight of %g:\n%s", weight, report)
			}
		}
	}
}

// Stored counts can say anything of a binary, and nothing may make an output panic or hang.
func FuzzStoredCountsOfABinary(f *testing.F) {
	a := load(f, "pie/app")
	const header, checksum = 20, 4
	for _, event := range []*perf.Event{branches, hybrid, stacks} {
		data := stored(f, countOf(f, a.Bin, asData(f, a.Record(event, a.samples[:4]))))
		f.Add(data[header : len(data)-checksum])
	}
	bins := []*elfload.File{a.Bin, load(f, "probes/app").Bin}
	f.Fuzz(func(t *testing.T, body []byte) {
		data := binary.LittleEndian.AppendUint64([]byte("\x89PGOCNT\n\x01\x00\x00\x00"), uint64(len(body)))
		data = append(data, body...)
		var counts lbr.Counts
		if counts.UnmarshalBinary(binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))) != nil {
			return
		}
		counts.SetOrigin(lbr.Origin{})
		for _, bin := range bins {
			if profile, err := profgen.Symbolize(t.Context(), &counts, bin, &profgen.ProfileOptions{Note: func(string) {}}); err == nil && profile.Len() == 0 {
				t.Error("an empty profile, and no error")
			}
			if prof, err := gopgo.Symbolize(t.Context(), &counts, bin, nil); err == nil && prof.CheckValid() != nil {
				t.Error(prof.CheckValid())
			}
		}
	})
}
