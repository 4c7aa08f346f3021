package estimate_test

import (
	"testing"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/estimate"
)

// covering returns how often the ranges ran through both addresses.
func covering(counts *lbr.Context, first, last uint64) float64 {
	var sum uint64
	for r, n := range counts.Ranges() {
		if r.Start <= first && last <= r.End {
			sum += n
		}
	}
	return float64(sum)
}

// Each block must run as often as in the estimate for compilers, and be entered so often.
func TestPathsAccountForEveryEntryToABlock(t *testing.T) {
	interpreter := newTrial(t, false,
		"f: op*9 ijmp>a,b,c a: op*9 ijmp>a,b,c b: op*9 jcc>c op*9 ijmp>a,b,c c: op*9 ret")
	for stack, n := range map[string]uint64{"*f": 10, "*a": 300, "*b": 100, "*b+10": 90, "*c": 10} {
		interpreter.sample(stack, n)
	}
	for _, trial := range []*trial{interpreter, randomTrial(t, 1, 1, 30, 8), randomTrial(t, 2, 4, 20, 8)} {
		sampled := trial.counter.Snapshot()
		paths := estimate.Of(t.Context(), trial.table, sampled).Counts.Total()
		blocks := estimate.Executions(t.Context(), callstacks.NewSurvey(trial.table, sampled), estimate.CompilerUnit)
		branchedTo := make(map[uint64]float64)
		for b, n := range paths.Branches() {
			branchedTo[b.To] += float64(n)
		}
		for r, n := range blocks.Counts.Total().Ranges() {
			if got := covering(paths, r.Start, r.End); got != float64(n) {
				t.Errorf("the ranges cover the block at %#x %v times, want %d", r.Start, got, n)
			}
			entered := branchedTo[r.Start] + covering(paths, r.Start-1, r.Start)
			trial.checkNear("the ways into the block", r.Start, entered, float64(n), 8)
		}
	}
}

func TestPathsHaveNoGuessedJumps(t *testing.T) {
	trial := newTrial(t, false, "f: op*19 jump: ijmp a: op*9 ret")
	trial.sample("*f", 100)
	trial.sample("*a", 100)
	if table := trial.blockAt(trial.Addr("jump")).Table; table == nil || !table.Guessed {
		t.Fatal("the jump should have guessed targets")
	}
	for b := range estimate.Of(t.Context(), trial.table, trial.counter.Snapshot()).Counts.Total().Branches() {
		if b.From == trial.Addr("jump") {
			t.Errorf("there is a branch %x", b)
		}
	}
}
