package stats_test

import (
	"fmt"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/stats"
)

func Example() {
	var s stats.Stats
	s.AddBurst(3000, interp.Ending{Reason: interp.Complete})
	s.AddBurst(120, interp.Ending{Reason: interp.UnknownBranch, Instruction: "jb", SourceInstruction: "rdtsc"})
	f := s.Figures()
	fmt.Println(f.Bursts, f.Instructions, len(f.Endings))
	// Output: 2 3120 2
}
