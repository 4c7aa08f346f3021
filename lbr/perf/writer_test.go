package perf_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

func write(t testing.TB, dst io.Writer, opts *perf.WriteOptions, records ...perf.Record) {
	t.Helper()
	w := perf.NewWriter(dst, opts)
	for _, r := range records {
		if err := w.Write(r); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
}

// writeFile writes records to a new file that is opened with the given flags.
func writeFile(t testing.TB, flags int, opts *perf.WriteOptions, records ...perf.Record) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "perf.data")
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flags, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	write(t, f, opts, records...)
	return path
}

// twoEvents returns a story whose samples take turns in two events.
func twoEvents(seed uint64, samples int) ([]perf.Record, *perf.WriteOptions) {
	records := story(seed, samples, true)
	events := []*perf.Event{
		{Name: "br_inst_retired.near_taken:u", BranchFilter: perf.BranchAny | perf.BranchUser, HasBranches: true,
			HasStacks: true},
		{Name: "cpu-clock", BranchFilter: perf.BranchAnyCall, HasBranches: true, HasStacks: true},
	}
	for i, s := range only[*perf.Sample](records) {
		s.Event = events[i%2]
	}
	return records, &perf.WriteOptions{Events: events, Arch: "x86_64"}
}

func TestWriteRoundTrip(t *testing.T) {
	for seed := range uint64(4) {
		want, opts := twoEvents(seed, int(seed*seed)*80)
		want = append(want, &perf.Comm{PID: 1, TID: 1, Time: 2e9, Name: "a\nb \xff"},
			&perf.Fork{PID: 2, TID: 2, Parent: 1, ParentTID: 1, Time: 2e9, Synthesized: true})
		var buf bytes.Buffer
		write(t, &buf, opts, want...)
		for _, tt := range []struct {
			got    recording
			format perf.Format
		}{
			{read(t, buf.Bytes()), perf.Pipe},
			{readPath(t, writeFile(t, 0, opts, want...)), perf.Data},
			{readPath(t, writeFile(t, os.O_APPEND, opts, want...)), perf.Pipe},
		} {
			check(t, "records", tt.got.records, want)
			check(t, "Info", tt.got.Info, perf.Info{Format: tt.format, Events: opts.Events, Arch: "x86_64",
				LateIDs: tt.format == perf.Pipe}, ignore("Bytes", "Size"))
		}
	}
}

func TestWriteDefaults(t *testing.T) {
	path := writeFile(t, 0, nil,
		&perf.Mmap{PID: 7, Time: 5, Mapping: mmap.Mapping{Path: "/app"}},
		&perf.Sample{PID: 7, Repeat: 2, Stack: []uint64{0xffffffff81000000, 0x400}},
		&perf.FileID{Path: "/app", BuildID: mmap.BuildID(strings.Repeat("x", 32))})
	sample := &perf.Sample{Event: &perf.Event{Name: "cycles", HasStacks: true}, PID: 7, TID: 7, Time: 5,
		IP: 0xffffffff81000000, Period: 1, Repeat: 1, Stack: []uint64{0xffffffff81000000, 0x400}}
	check(t, "records", readPath(t, path).records, []perf.Record{
		&perf.Mmap{PID: 7, TID: 7, Time: 5,
			Mapping: mmap.Mapping{Path: "/app", BuildID: mmap.BuildID(strings.Repeat("x", 20))}}, sample, sample})

	empty := readPath(t, writeFile(t, 0, &perf.WriteOptions{Pipe: true}))
	check(t, "empty recording", empty.Info, perf.Info{Format: perf.Pipe, LateIDs: true},
		ignore("Bytes", "Size", "Events"))
}

func TestWriteRefusals(t *testing.T) {
	var buf bytes.Buffer
	w := perf.NewWriter(&buf, &perf.WriteOptions{Events: []*perf.Event{{Name: "cycles", HasStacks: true}}})
	for _, tt := range []struct {
		record  perf.Record
		want    error
		mention string
	}{
		{nil, perf.ErrUnsupported, "nil"},
		{&perf.Comm{Name: "a\x00b"}, perf.ErrUnsupported, "NUL"},
		{&perf.FileID{Path: "a\x00b"}, perf.ErrUnsupported, "NUL"},
		{&perf.Mmap{Mapping: mmap.Mapping{Path: strings.Repeat("a", 1<<16)}}, perf.ErrLimit, "bytes"},
		{&perf.Sample{Stack: make([]uint64, 1<<13)}, perf.ErrLimit, "bytes"},
		{&perf.Sample{PID: mmap.AnyPID}, perf.ErrUnsupported, "process"},
		{&perf.Sample{Branches: branches(1, 2)}, perf.ErrUnsupported, "WriteOptions.Events"},
		{&perf.Sample{Event: &perf.Event{Name: "other"}}, perf.ErrUnsupported, "other"},
	} {
		checkError(t, w.Write(tt.record), tt.want, tt.mention)
	}
	if err := errors.Join(w.Write(&perf.Sample{PID: 7, IP: 1}), w.Close(), w.Close()); err != nil {
		t.Fatal(err)
	}
	check(t, "what was not refused", summary(read(t, buf.Bytes()).records), "pid=7 tid=7 event=cycles ip=1")
	checkError(t, w.Write(&perf.Lost{}), fs.ErrClosed, "")
}

func TestWriteErrorSticks(t *testing.T) {
	r, dst := io.Pipe()
	full := errors.New("disk full")
	r.CloseWithError(full)
	w := perf.NewWriter(dst, nil)
	checkError(t, w.Write(&perf.Sample{}), full, "")
	checkError(t, w.Write(&perf.Lost{}), full, "")
	checkError(t, w.Close(), full, "")
}

func TestWrittenFramesAreNoMarkers(t *testing.T) {
	const userMarker, highestAddress = 1<<64 - 512, 1<<64 - 4096
	var buf bytes.Buffer
	write(t, &buf, nil, &perf.Sample{PID: 7, Stack: []uint64{0x400, userMarker, 0x500}})
	got := only[*perf.Sample](read(t, buf.Bytes()).records)
	check(t, "Stack", got[0].Stack, []uint64{0x400, highestAddress, 0x500})
}

func TestAnUnknownFilterIsNotWritten(t *testing.T) {
	event := &perf.Event{Name: "cycles", HasBranches: true, BranchFilter: perf.BranchAny | 1<<40}
	w := perf.NewWriter(io.Discard, &perf.WriteOptions{Events: []*perf.Event{event}})
	checkError(t, w.Close(), perf.ErrUnsupported, "0x10000000000")
}
