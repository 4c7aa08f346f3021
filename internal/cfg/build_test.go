package cfg

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/arch"
)

var kinds = map[string]arch.Kind{
	"call": arch.Call, "abort": arch.Call, "ret": arch.Return,
	"jmp": arch.Jump, "if": arch.CondJump, "switch": arch.IndirectJump,
}

// parse returns the code of instructions of one byte, from address 0. The numbers
// after a name are the targets of a jump, or the landing pad of a call.
func parse(text string) Code {
	var insts []Inst
	numbers := map[uint64][]uint64{}
	deadEnds := map[uint64]bool{}
	for i, line := range strings.Split(text, ";") {
		words := strings.Fields(line)
		inst := Inst{Addr: uint64(i), Size: 1, Kind: kinds[words[0]]}
		for _, word := range words[1:] {
			inst.Target, _ = strconv.ParseUint(word, 10, 64)
			numbers[inst.Addr] = append(numbers[inst.Addr], inst.Target)
		}
		deadEnds[inst.Addr] = words[0] == "trap" || words[0] == "abort"
		insts = append(insts, inst)
	}
	return Code{
		Insts: func(s Span) iter.Seq[Inst] {
			end := min(s.End, uint64(len(insts)))
			return slices.Values(insts[min(s.Start, end):end])
		},
		JumpTables: func([]Span) map[uint64][]uint64 { return numbers },
		LandingPad: func(call uint64) (uint64, bool) {
			return insts[call].Target, len(numbers[call]) > 0
		},
		NeverReturns: func(addr uint64) bool { return deadEnds[addr] },
	}
}

// describe returns a line for each block and for each table.
func describe(g *Graph) (lines []string) {
	for _, b := range g.Blocks {
		line := fmt.Sprint(b.Start(), ":")
		for _, e := range b.Edges {
			line += fmt.Sprint([]string{" next ", " taken ", " unwind "}[e.Kind], e.To.Start())
		}
		if b.Table != nil {
			line += fmt.Sprint(" table ", b.Table.Index)
		}
		lines = append(lines, line+[]string{"", " return", " tail", " indirect", " dead"}[b.Exit])
	}
	for _, table := range g.Tables {
		line := map[bool]string{false: "table:", true: "guess:"}[table.Guessed]
		for _, b := range table.Targets {
			line += fmt.Sprint(" ", b.Start())
		}
		for _, addr := range table.Outside {
			line += fmt.Sprint(" outside ", addr)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestBuild(t *testing.T) {
	all := []Span{{0, 50}}
	for _, tt := range []struct {
		name, code string
		spans      []Span
		want       []string
	}{
		{"no spans", "ret", nil, nil},
		{"a call ends no block", "op; call; op; ret", all, []string{"0: return"}},
		{"a diamond", "if 3; op; jmp 4; op; ret", all, []string{"0: next 1 taken 3", "1: taken 4", "3: next 4", "4: return"}},
		{"tail calls", "if 90; jmp 91", all, []string{"0: next 1 tail", "1: tail"}},
		{"the end of the code", "op; call", all, []string{"0: dead"}},
		{"dead ends", "if 2; abort; trap; ret", all, []string{"0: next 1 taken 2", "1: dead", "2: dead", "3: return"}},
		{"landing pads", "call 2; abort 3; op; ret", all, []string{"0: next 1 unwind 2", "1: unwind 3 dead", "2: next 3", "3: return"}},
		{"a pad outside", "call 90; ret", all, []string{"0: next 1", "1: return"}},
		{"a cold part before the entry", "jmp 3; op; if 0; ret", []Span{{2, 4}, {0, 1}}, []string{"0: taken 3", "2: next 3 taken 0", "3: return"}},
		{"no way over a gap", "op; op; ret", []Span{{0, 1}, {2, 3}}, []string{"0: dead", "2: return"}},
		{"spans that overlap", "op; op; ret", []Span{{0, 2}, {0, 3}, {1, 2}}, []string{"0: next 1", "1: return"}},
		{"equal tables are one", "switch 2 1 2; switch 1 2; ret", all, []string{"0: table 0", "1: table 0", "2: return", "table: 1 2"}},
		{"a table that also leads outside", "switch 1 90; ret", all, []string{"0: table 0 indirect", "1: return", "table: 1 outside 90"}},
		{"an indirect tail call", "if 2; switch; ret", all, []string{"0: next 1 taken 2", "1: indirect", "2: return"}},
		{"a guess", "switch; ret; jmp 3; ret", all, []string{"0: table 0 indirect", "1: return", "2: taken 3", "3: return", "guess: 1 2"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			g := Build(parse(tt.code), tt.spans)
			if diff := cmp.Diff(tt.want, describe(g)); diff != "" {
				t.Errorf("Build(%q) (-want +got):\n%s", tt.code, diff)
			}
			if len(tt.spans) > 0 && g.Entry.Start() != tt.spans[0].Start {
				t.Errorf("the entry is at %d, want %d", g.Entry.Start(), tt.spans[0].Start)
			}
		})
	}
}

func TestOnlyInstsAreRequired(t *testing.T) {
	g := Build(Code{Insts: parse("abort 3; switch 3; ret; ret").Insts}, []Span{{0, 4}})
	want := []string{"0: table 0 indirect", "2: return", "3: return", "guess: 2 3"}
	if diff := cmp.Diff(want, describe(g)); diff != "" {
		t.Errorf("Build (-want +got):\n%s", diff)
	}
}

func TestBlockAt(t *testing.T) {
	g := Build(parse("op; op; ret; op; ret"), []Span{{1, 3}, {4, 5}})
	for addr, want := range []*Block{nil, g.Blocks[0], g.Blocks[0], nil, g.Blocks[1], nil} {
		if got := g.BlockAt(uint64(addr)); got != want {
			t.Errorf("BlockAt(%d) = %v, want %v", addr, got, want)
		}
	}
}

// To read the table for each jump would take minutes.
func TestManyJumpsShareATable(t *testing.T) {
	const n = 50_000
	code := parse(strings.Repeat("switch;", n) + "ret")
	targets := make([]uint64, n)
	tables := map[uint64][]uint64{}
	for addr := range uint64(n) {
		targets[addr] = addr
		tables[addr] = targets
	}
	code.JumpTables = func([]Span) map[uint64][]uint64 { return tables }
	if g := Build(code, []Span{{0, n}}); len(g.Tables) != 1 || len(g.Tables[0].Targets) != n {
		t.Errorf("got %d tables, want one with %d targets", len(g.Tables), n)
	}
}
