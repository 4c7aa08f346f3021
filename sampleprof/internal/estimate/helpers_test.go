package estimate_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/cfg"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/estimate"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/internal/toycode"
)

// perSample is the count of a block whose instructions have one sample each.
const perSample = 1000

// unit gives that count to samples of perf's default 250 µs.
const unit = 250 * time.Microsecond / perSample

// A trial is a toy program, its time samples, and then the estimate.
type trial struct {
	*toycode.Program
	tb      testing.TB
	table   *symtab.Table
	counter *lbr.Counter

	blocks      map[uint64]uint64 // by their start
	branches    map[lbr.Branch]uint64
	withoutFlow []string
}

func newTrial(tb testing.TB, stacks bool, program ...string) *trial {
	p := toycode.Assemble(tb, program...)
	return &trial{Program: p, tb: tb, table: symtab.New(tb.Context(), p, symtab.Options{}), counter: p.NewCounter(stacks)}
}

// sample adds n samples with a stack. A "*" before it gives as many to each
// instruction from there to the end of the block.
func (t *trial) sample(stack string, n uint64) {
	places, isWhole := strings.CutPrefix(stack, "*")
	addrs := t.Stack(places)
	last := addrs[0]
	if isWhole {
		last = t.blockAt(addrs[0]).Last().Addr
	}
	for ; addrs[0] <= last; addrs[0]++ {
		t.counter.Add(lbr.Sample{Stack: addrs, Weight: n})
	}
}

func (t *trial) blockAt(addr uint64) *cfg.Block {
	return t.table.Graph(t.table.Site(addr).Func).BlockAt(addr)
}

func (t *trial) estimate() {
	counts := t.counter.Snapshot()
	var samples uint64
	for _, n := range counts.Total().Ranges() {
		samples += n
	}
	counts.SetSampling(lbr.Sampling{Samples: samples})
	result := estimate.Executions(t.tb.Context(), callstacks.NewSurvey(t.table, counts), unit)
	t.withoutFlow = result.WithoutFlow
	total := result.Counts.Total()
	t.blocks = make(map[uint64]uint64)
	for r, n := range total.Ranges() {
		t.blocks[r.Start] = n
	}
	t.branches = make(map[lbr.Branch]uint64)
	for b, n := range total.Branches() {
		t.branches[b] = n
	}
}

// count returns that of a place's block, or of a branch such as "site>callee".
func (t *trial) count(what string) uint64 {
	if from, to, isBranch := strings.Cut(what, ">"); isBranch {
		return t.branches[lbr.Branch{From: t.Addr(from), To: t.Addr(to)}]
	}
	return t.blocks[t.blockAt(t.Addr(what)).Start()]
}

// checkFlow checks that what enters each block leaves it, and that each direct call
// is made as often as its block runs. The program must have no jump tables or pads.
func (t *trial) checkFlow() {
	t.tb.Helper()
	arrivals := make(map[uint64]float64)
	ways := make(map[uint64]float64) // each of which has an error of rounding
	for b, n := range t.branches {
		arrivals[b.To] += float64(n)
		ways[b.To]++
	}
	for start, n := range t.blocks {
		block := t.blockAt(start)
		last := block.Last()
		taken := t.branches[lbr.Branch{From: last.Addr, To: last.Target}]
		switch last.Kind {
		case arch.Jump:
			t.checkNear("the jump", last.Addr, float64(taken), float64(n), 1)
		case arch.CondJump:
			arrivals[last.End()] += float64(n) - float64(taken)
		case arch.Plain, arch.Call, arch.IndirectCall:
			arrivals[last.End()] += float64(n)
		default:
		}
		for _, inst := range block.Insts {
			if elfload.InstKind(inst.Kind) == elfload.Call {
				calls := t.branches[lbr.Branch{From: inst.Addr, To: inst.Target}]
				t.checkNear("the call", inst.Addr, float64(calls), float64(n), 1)
			}
		}
	}
	for addr, n := range arrivals {
		t.checkNear("the block", addr, float64(t.blocks[addr]), n, ways[addr]+2)
	}
	for addr, n := range t.blocks {
		t.checkNear("the block", addr, float64(n), arrivals[addr], ways[addr]+2)
	}
}

func (t *trial) checkNear(what string, addr uint64, got, want, rounding float64) {
	t.tb.Helper()
	if math.Abs(got-want) > rounding+want/1000 {
		t.tb.Errorf("%s at %#x has the count %v, and the flow into it is %v", what, addr, got, want)
	}
}
