package record_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/lbr/record"
)

func TestReportString(t *testing.T) {
	report := &record.Report{
		Processes: 2, Threads: 1, Samples: 900, Bursts: 100, Instructions: 250_000, InKernel: 3,
		ProgramTime: time.Second, Cost: 49 * time.Millisecond, LongestHold: 612 * time.Microsecond,
		Endings: []record.Ending{
			{Reason: record.Complete, Bursts: 90},
			{Reason: record.UnknownBranch, Instruction: "jb", SourceInstruction: "rdtsc", Bursts: 7},
			{Reason: record.SystemCall, Instruction: "syscall", Bursts: 2},
			{Reason: 200, Bursts: 1},
		},
		Notes: []string{"process 7 is not recorded: it is a 32-bit process"},
	}
	const want = `recorded 1 thread of 2 processes: 900 samples
  100 bursts, 250000 instructions
          90 ended: complete
           7 ended: unknown branch at jb, after rdtsc
           2 ended: system call
           1 ended: record.Reason(200)
           3 not begun: the thread was in the kernel
  cost 49ms of CPU time, for 1s of the program's; longest hold 612µs
  note: process 7 is not recorded: it is a 32-bit process
`
	if diff := cmp.Diff(want, report.String()); diff != "" {
		t.Errorf("the report differs (-want +got):\n%s", diff)
	}
}

func TestReportAsJSON(t *testing.T) {
	report := &record.Report{
		Processes: 1, Threads: 2, Bursts: 3, Instructions: 4, Samples: 5, StartUpOnly: true,
		InKernel: 6, Discarded: 7, Skipped: 8, Restarted: 9,
		ProgramTime: time.Second, Cost: time.Millisecond, LongestHold: time.Microsecond,
		Endings: []record.Ending{
			{Reason: record.Complete, Bursts: 2},
			{Reason: record.UnknownBranch, Instruction: "jb", SourceInstruction: "rdtsc", Bursts: 1},
		},
		Notes: []string{"a note"},
	}
	const want = `{"processes":1,"threads":2,"bursts":3,"instructions":4,"samples":5,"endings":[` +
		`{"reason":"complete","bursts":2},` +
		`{"reason":"unknown branch","instruction":"jb","source_instruction":"rdtsc","bursts":1}],` +
		`"startup_only":true,"in_kernel":6,"discarded":7,"skipped":8,"restarted":9,` +
		`"program_nanoseconds":1000000000,"cost_nanoseconds":1000000,"longest_hold_nanoseconds":1000,` +
		`"notes":["a note"]}`
	data, err := json.Marshal(report)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, string(data)); diff != "" {
		t.Errorf("json.Marshal (-want +got):\n%s", diff)
	}
	got := new(record.Report)
	if err := json.Unmarshal(data, got); err != nil || !reflect.DeepEqual(got, report) {
		t.Errorf("json.Unmarshal = %#v, %v, want %#v", got, err, report)
	}
}

func TestReasonAsText(t *testing.T) {
	for reason, want := range map[record.Reason]string{
		record.Complete:           "complete",
		record.SystemCall:         "system call",
		record.UnknownBranch:      "unknown branch",
		record.UnknownAddress:     "unknown address",
		record.UnknownInstruction: "unknown instruction",
		record.Fault:              "fault",
		record.CodeChanged:        "code changed",
		record.TooSlow:            "too slow",
	} {
		if text, err := reason.MarshalText(); err != nil || string(text) != want {
			t.Errorf("Reason(%d).MarshalText() = %q, %v, want %q", reason, text, err, want)
		}
		var got record.Reason
		if err := got.UnmarshalText([]byte(want)); err != nil || got != reason {
			t.Errorf("UnmarshalText(%q) gave %d, %v, want %d", want, got, err, reason)
		}
	}
	if err := new(record.Reason).UnmarshalText([]byte("bored")); err == nil {
		t.Error(`UnmarshalText("bored") returned no error`)
	}
}
