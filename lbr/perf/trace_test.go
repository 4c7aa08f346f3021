package perf_test

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
)

func TestTraceErr(t *testing.T) {
	var s shape
	for kind, want := range map[int32]struct {
		name        string
		convertible bool
	}{
		1: {"Intel PT", true}, 2: {"Intel BTS", false}, 3: {"ETM", true}, 4: {"Arm SPE", true},
		50: {"hardware trace", false},
	} {
		err := read(t, s.file(s.record(70, 0, s.ints(kind, 0)))).TraceErr()
		checkError(t, err, perf.ErrUnsupported, want.name)
		check(t, "perf inject is advised for "+want.name, strings.Contains(err.Error(), "perf inject"), want.convertible)
	}
	if err := read(t, s.file(s.round())).TraceErr(); err != nil {
		t.Errorf("TraceErr() = %v with no trace", err)
	}
}

// traceOfLoop returns a recording of Intel PT in which a branch at 0x401002 goes
// back to 0x401000 many times.
func traceOfLoop(t *testing.T) []byte {
	code := testenv.WriteFile(t, "loop", padded("\xff\xcf\x75\xfc", 64)) // dec %edi; jne
	const (
		start    = "\x99\x01\x02\x23\x71\x00\x10\x40\x00\x00\x00" // 64-bit code, from 0x401000 on
		sixTaken = "\xfe"
		pmu      = 8
	)
	trace := strings.Repeat("\x02\x82", 8) + start + strings.Repeat(sixTaken, 50005)

	var s shape
	const ipTIDIdentifier, userOnlyWithTrailers = 1 | 2 | fieldIdentifier, 1<<5 | 1<<18
	attr := padded(string(slices.Concat(s.ints(pmu, 128), s.words(0, 1, ipTIDIdentifier, 0, userOnlyWithTrailers))), 128)
	thread := s.ints(50, 50)
	records := slices.Concat(
		s.record(70, 0, s.ints(1, 0), s.words(pmu, 0, 0, 0, 0, 1<<10, 1<<11, 0, 0, 0)),
		s.record(1, 2, thread, s.words(0x401000, 0x1000, 0), name(code), thread, s.words(1)),
		s.record(71, 0, s.words(uint64(len(trace)), 0, 1), s.ints(0, 50, -1, 0)), []byte(trace))
	const idsAt, attrAt, recordsAt = 104, 112, 256
	header := s.words(104, 144, attrAt, 144, recordsAt, uint64(len(records)), 0, 0, 0, 0, 0, 0)
	return slices.Concat([]byte("PERFILE2"), header, s.words(1), attr, s.words(idsAt, 8), records)
}

func TestAdviceForIntelPTWorks(t *testing.T) {
	data := traceOfLoop(t)
	advice := regexp.MustCompile("`perf (inject .*) -i perf.data -o converted.data`").
		FindStringSubmatch(readFrom(t, bytes.NewReader(data), nil).TraceErr().Error())
	converted := filepath.Join(t.TempDir(), "converted.data")
	testenv.Run(t, "perf", append(strings.Fields(advice[1]),
		"-i", testenv.WriteFile(t, "perf.data", data), "-o", converted)...)

	got := readPath(t, converted)
	samples := only[*perf.Sample](got.records)
	if len(samples) == 0 {
		t.Fatalf("perf %s yields no samples", advice[1])
	}
	last := samples[len(samples)-1]
	check(t, "branches", last.Branches, slices.Repeat(branches(0x401002, 0x401000), 32))
	check(t, "GivesRanges", last.Event.GivesRanges(), true)
	check(t, "Trace", got.Trace, perf.NoTrace)
}
