//go:build linux && (amd64 || arm64)

package stepper_test

import (
	"context"
	"fmt"
	"log"
	"os/exec"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record/internal/journal"

	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
	"github.com/pgokit/pgokit/lbr/record/internal/stats"
	"github.com/pgokit/pgokit/lbr/record/internal/stepper"
)

func Example() {
	cmd := exec.Command("true")
	if err := ptrace.StartStopped(cmd); err != nil {
		log.Fatal(err)
	}
	event := &perf.Event{Name: "cpu-clock:u", HasBranches: true}
	records := journal.New()
	var figures stats.Stats
	s := stepper.New(event, records, &figures)
	s.RecordStarted(context.Background(), cmd.Process.Pid, func(err error) { fmt.Println("began:", err) })
	fmt.Println("has samples:", figures.Figures().Samples > 0)
	fmt.Println("exit:", cmd.Wait())
	// Output:
	// began: <nil>
	// has samples: true
	// exit: <nil>
}
