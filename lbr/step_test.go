package lbr_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/pgokit/pgokit/lbr"
)

// regularCode has a call at every fourth address, and a return at every eighth.
type regularCode struct{}

func (regularCode) IsInstruction(addr uint64) bool { return addr > lbr.External }
func (regularCode) IsCall(addr uint64) bool        { return addr%4 == 0 }
func (regularCode) IsReturn(addr uint64) bool      { return addr%8 == 7 }
func (regularCode) FallsThrough(_, _ uint64) bool  { return true }

func (c regularCode) CallBefore(returnAddr uint64) (uint64, bool) {
	return returnAddr - 1, c.IsCall(returnAddr - 1)
}

// randomSample has few distinct addresses, some of which differ only above their 32 low bits.
func randomSample(random *rand.Rand) lbr.Sample {
	address := func() uint64 {
		addr := 16 + random.Uint64N(8)
		if random.IntN(8) == 0 {
			addr += 1 << 32
		}
		return addr
	}
	sample := lbr.Sample{Weight: 1 + random.Uint64N(3)}
	for range 4 {
		sample.Branches = append(sample.Branches, lbr.Branch{From: address(), To: address()})
		sample.Stack = append(sample.Stack, 17+4*random.Uint64N(2))
	}
	return sample
}

// A Counter takes a shortcut through the entries that it has seen before, which a new one cannot.
func TestKnownEntriesCountAsNewOnesDo(t *testing.T) {
	for _, contexts := range []bool{false, true} {
		opts := &lbr.Options{Contexts: contexts}
		random := rand.New(rand.NewPCG(1, 0))
		counter := lbr.NewCounter(regularCode{}, opts)
		for round := range 2 {
			var want lbr.Counts
			var wantRanges, wantSources uint64
			for range 1000 {
				sample := randomSample(random)
				fresh := lbr.NewCounter(regularCode{}, opts)
				if got, want := counter.Add(sample), fresh.Add(sample); got != want {
					t.Fatalf("Add(%#x) = %v, want %v", sample.Branches, got, want)
				}
				wantRanges += fresh.Stats().Ranges
				wantSources += fresh.Stats().Sources
				if err := want.Merge(fresh.Drain()); err != nil {
					t.Fatal(err)
				}
			}
			if stats := counter.Stats(); stats.Ranges != wantRanges || stats.Sources != wantSources {
				t.Errorf("contexts %v, round %d: Stats = %+v, want %d ranges and %d sources",
					contexts, round, stats, wantRanges, wantSources)
			}
			if !bytes.Equal(marshal(t, counter.Drain()), marshal(t, &want)) {
				t.Errorf("contexts %v, round %d: the counts are not the sum of each sample's", contexts, round)
			}
		}
	}
}
