package record_test

import (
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
           1 ended: Reason(200)
           3 not begun: the thread was in the kernel
  cost 49ms of CPU time, for 1s of the program's; longest hold 612µs
  note: process 7 is not recorded: it is a 32-bit process
`
	if diff := cmp.Diff(want, report.String()); diff != "" {
		t.Errorf("the report differs (-want +got):\n%s", diff)
	}
}
