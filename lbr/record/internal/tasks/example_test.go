//go:build linux && (amd64 || arm64)

package tasks_test

import (
	"fmt"
	"log"
	"os/exec"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record/internal/stats"
	"github.com/pgokit/pgokit/lbr/record/internal/tasks"
)

func Example() {
	cmd := exec.Command("sleep", "1000")
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	table := tasks.NewTable(new(perf.Event), func(r perf.Record) { fmt.Printf("%T\n", r) }, new(stats.Stats))
	table.AddRoot(cmd.Process.Pid)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	for _, thread := range table.TakeNew() {
		table.Remove(thread)
	}
	fmt.Println(table.HasRoots())
	// Output:
	// *perf.Fork
	// *perf.Comm
	// *perf.Exit
	// false
}
