package cfg_test

import (
	"fmt"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/cfg"
)

func ExampleBuild() {
	loop := []cfg.Inst{
		{Addr: 0x10, Size: 2},
		{Addr: 0x12, Size: 3},
		{Addr: 0x15, Size: 2, Kind: arch.CondJump, Target: 0x12},
		{Addr: 0x17, Size: 1, Kind: arch.Return},
	}
	code := cfg.Code{Insts: func(cfg.Span) iter.Seq[cfg.Inst] { return slices.Values(loop) }}
	for _, block := range cfg.Build(code, []cfg.Span{{Start: 0x10, End: 0x18}}).Blocks {
		for _, edge := range block.Edges {
			fmt.Printf("%#x -> %#x\n", block.Start(), edge.To.Start())
		}
		if block.Exit == cfg.Return {
			fmt.Printf("%#x returns\n", block.Start())
		}
	}
	// Output:
	// 0x10 -> 0x12
	// 0x12 -> 0x17
	// 0x12 -> 0x12
	// 0x17 returns
}
