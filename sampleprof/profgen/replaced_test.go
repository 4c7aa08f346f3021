package profgen_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/fileid"
)

// started returns the records of a process that takes some samples in the file of a given inode.
func (a app) started(pid mmap.PID, inode mmap.Inode, event *perf.Event, samples int) []perf.Record {
	a.PID = pid
	records := a.Record(event, a.samples[:samples])
	m := records[0].(*perf.Mmap)
	m.Mapping.Inode = inode
	m.Time = perf.Time(pid)
	return records
}

// alreadyRunning makes the records those of a process that perf found when it began.
func alreadyRunning(records []perf.Record) []perf.Record {
	records[0].(*perf.Mmap).Time = 0
	return records
}

func TestAPathThatHadSeveralFiles(t *testing.T) {
	own := load(t, "pie/app")
	other := load(t, "rebuilt/app")
	// perf's table gives every mapping of the path the id of the last file.
	tableID := func(a app, id []byte) app {
		a.BuildID = mmap.BuildID(id)
		return a
	}
	ownID := own.Bin.BuildID()
	otherID := []byte("another build")
	first := mmap.Inode{Major: 8, Number: 11, Generation: 1}
	second := mmap.Inode{Major: 8, Number: 12, Generation: 1}
	reused := mmap.Inode{Major: 8, Number: 11, Generation: 2}
	mounted := mmap.Inode{Major: 0, Minor: 45, Number: 12}
	deleted := own.at(own.Path + " (deleted)")

	for _, tt := range []struct {
		name    string
		records [][]perf.Record
		counted uint64
		dropped profgen.Reason
	}{
		{"the new build, where only inodes tell", [][]perf.Record{
			own.withID().started(1, first, branches, 30), own.withID().started(2, second, branches, 70)}, 70, profgen.OtherBuild},
		{"the inode's number is used again", [][]perf.Record{
			own.withID().started(1, first, clock, 30), own.withID().started(2, reused, clock, 70)}, 70, profgen.OtherBuild},
		{"the old build", [][]perf.Record{
			tableID(own, otherID).started(1, first, branches, 30), tableID(other, otherID).started(2, second, branches, 70)}, 30, profgen.OtherBuild},
		{"the old build, without ids", [][]perf.Record{
			own.started(1, first, branches, 30), other.started(2, second, branches, 70)}, 30, profgen.Mismatch},
		{"the new build, without ids", [][]perf.Record{
			own.started(1, first, branches, 30), own.started(2, second, branches, 70)}, 70, profgen.OtherBuild},
		{"a rollback", [][]perf.Record{
			own.withID().started(1, first, branches, 30), own.withID().started(2, second, branches, 50),
			own.withID().started(3, first, branches, 20)}, 50, profgen.OtherBuild},
		{"a rollback to a build that does not run again", [][]perf.Record{
			own.withID().started(1, first, branches, 30), tableID(other, ownID).started(2, second, branches, 70)}, 30, profgen.Mismatch},
		{"replaced before perf attached", [][]perf.Record{
			alreadyRunning(own.withID().started(2, second, clock, 0)), alreadyRunning(deleted.started(1, first, clock, 30)),
			own.withID().started(2, second, clock, 70)[1:]}, 70, profgen.OtherBuild},
		{"one file, found running and then started again", [][]perf.Record{
			alreadyRunning(own.withID().started(1, reused, clock, 30)), own.withID().started(2, first, clock, 70)}, 100, 0},
		{"one build in two containers", [][]perf.Record{
			own.withID().started(1, first, branches, 30), own.withID().started(2, mounted, branches, 70)}, 100, 0},
		{"two builds in two containers", [][]perf.Record{
			own.withID().started(1, first, branches, 30), tableID(other, ownID).started(2, mounted, branches, 70)}, 30, profgen.Mismatch},
		{"temporary copies", [][]perf.Record{
			deleted.started(1, first, branches, 30), deleted.started(2, second, branches, 70)}, 100, 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			source := script(slices.Concat(tt.records...))
			_, report := generate(t, own.Bin, []profgen.Recording{{Source: &source}}, nil)
			counted := report.Used + report.DroppedFor(profgen.NoDebugInfo)
			if counted != tt.counted || report.DroppedFor(tt.dropped) != 100-tt.counted {
				t.Errorf("want %d samples counted, and the rest dropped as %v:\n%s", tt.counted, tt.dropped, report)
			}
			if tt.counted < 100 && !strings.Contains(strings.Join(report.Notes, "\n"), own.Path) {
				t.Errorf("no note names the path:\n%s", report)
			}
		})
	}
}

func TestOnlyTheReplacedBuildWasSampled(t *testing.T) {
	own := load(t, "pie/app").withID()
	other := load(t, "rebuilt/app")
	other.BuildID = own.BuildID
	for _, tt := range []struct {
		records []perf.Record
		want    error
	}{
		{slices.Concat(own.started(1, mmap.Inode{Number: 1}, clock, 50), own.started(2, mmap.Inode{Number: 2}, clock, 0)), profgen.ErrOtherBuild},
		{other.started(1, mmap.Inode{Number: 1}, branches, 50), profgen.ErrMismatch},
	} {
		source := script(tt.records)
		_, _, err := profgen.Generate(t.Context(), own.Bin, []profgen.Recording{{Source: &source}}, nil)
		if !errors.Is(err, tt.want) {
			t.Errorf("got %v, want %v", err, tt.want)
		}
		source = script(tt.records)
		generate(t, own.Bin, []profgen.Recording{{Source: &source}}, &profgen.Options{Count: profgen.CountOptions{AllowMismatch: true}})
	}
}

func TestInodesInEveryForm(t *testing.T) {
	a := load(t, "pie/app")
	records := slices.Concat(a.started(1, mmap.Inode{Major: 0xfe, Number: 7}, clock, 30), a.started(2, mmap.Inode{Major: 0xfe, Number: 8}, clock, 70))
	var lines strings.Builder
	for _, record := range records {
		switch r := record.(type) {
		case *perf.Mmap:
			m := r.Mapping
			fmt.Fprintf(&lines, "PERF_RECORD_MMAP2 %d/%[1]d: [%#x(%#x) @ %#x fe:00 %d 0]: r-xp %s\n", r.PID, uint64(m.Start), m.Size, uint64(m.Offset), m.Inode.Number, m.Path)
		case *perf.Sample:
			fmt.Fprintf(&lines, "  %d/%[1]d  %x\n", r.PID, r.IP)
		}
	}
	for name, recordings := range map[string][]profgen.Recording{"perf.data": asData(t, records), "text": recording([]byte(lines.String()))} {
		if _, report := generate(t, a.Bin, recordings, nil); report.DroppedFor(profgen.OtherBuild) != 30 {
			t.Errorf("%s: want the first file's 30 samples dropped:\n%s", name, report)
		}
	}
}

// The path has the id of its last file, so any other build could pass for the one before.
func TestAReplacedFileNeedsProof(t *testing.T) {
	a := load(t, "pie/app")
	a.BuildID = "another build"
	for samples, want := range map[int]error{3: profgen.ErrOtherBuild, numSamples: nil} {
		source := script(slices.Concat(a.started(1, mmap.Inode{Number: 1}, clock, samples), a.started(2, mmap.Inode{Number: 2}, clock, 1)))
		_, report, err := profgen.Generate(t.Context(), a.Bin, []profgen.Recording{{Source: &source}}, nil)
		if !errors.Is(err, want) || err == nil && !strings.Contains(report.String(), "only because its samples fit") {
			t.Errorf("from %d samples: got %v, want %v:\n%s", samples, err, want, report)
		}
	}
}

func TestNotesOnAFileThatMayBeAnEarlierOne(t *testing.T) {
	a := load(t, "pie/app")
	path, _ := filepath.Abs(a.Bin.Name())
	info, _ := os.Stat(path)
	own := fileid.Inode(info)
	if own.IsZero() {
		t.Skip("files have no inodes here")
	}
	earlier := own
	earlier.Number++
	for i, tt := range []struct {
		records []perf.Record
		hasNote bool
	}{
		{a.at(path+" (deleted)").started(1, earlier, clock, 50), true},
		{a.at(path).withID().started(1, earlier, clock, 50), true},
		{a.at(path).withID().started(1, own, clock, 50), false},
		{a.withID().started(1, earlier, clock, 50), false},
	} {
		source := script(tt.records)
		_, report := generate(t, a.Bin, []profgen.Recording{{Source: &source}}, nil)
		if strings.Contains(report.String(), "--buildid-mmap") != tt.hasNote {
			t.Errorf("case %d:\n%s", i, report)
		}
	}
}
