package pace_test

import (
	"fmt"
	"time"

	"github.com/pgokit/pgokit/lbr/record/internal/pace"
)

func Example() {
	pacer := pace.New(pace.Config{Overhead: 0.05, Processors: 1})
	var cost, programTime time.Duration
	for range 10_000 {
		// The program runs until the next tick, which costs 4 ms.
		spent := pace.Spent{Elapsed: pacer.Wait(), ProgramTime: pacer.Wait(), Cost: 4 * time.Millisecond}
		pacer.Tick(spent)
		cost += spent.Cost
		programTime += spent.ProgramTime
	}
	fmt.Printf("%.0f%%\n", 100*cost.Seconds()/programTime.Seconds())
	// Output: 5%
}
