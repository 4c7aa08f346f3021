package callstacks_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/internal/toycode"
)

var program = []string{
	"main: setup op toRun: call>run toThunk: call>thunk toTwo: call>two op ret",
	"run: setup op dispatch: icall op ret",
	"add: setup op toHelp: call>help op ret",
	"sub: setup op toLeaf: call>leaf toRelay: call>relay op ret",
	"help: op setup op helpEnd: ret",
	"leaf: op op ret",
	"thunk: op jump: jmp>target",
	"target: op setup op ret",
	"relay: op relayJump: jmp>far",
	"far: op op ret",
	"two: setup op first: icall second: icall op ret",
	"wrapped: op jcc>quick setup slow: op ret quick: op op ret",
	"late: setup op pop afterPop: op jcc>lateEnd lateArm: op lateEnd: ret",
	"handler: setup op jcc>handled passOn: pop pass: jmp>add handled: op ret",
	"fib: op setup op toFib: call>fib ret",
	"outer: setup toSorter: call>sorter toJumps: call>jumps toOuterFib: call>fib ret",
	"sorter: setup toStub: call>stub jcc>sorted onError: icall sorted: ret",
	"jumps: setup call>jumper ret",
	"jumper: op anywhere: ijmp",
}

func TestCalls(t *testing.T) {
	type call struct {
		From, Callee string
		Own          uint64
		IsGuess      bool
	}
	for _, tt := range []struct {
		name   string
		stacks []string // each weighs 10
		want   []call   // of those with their own samples
	}{
		{"a whole stack", []string{"add+1 dispatch toRun"}, []call{{"dispatch", "add", 10, false}}},
		{
			"a prologue is credited to its real caller",
			[]string{"add+1 dispatch toRun", "help dispatch toRun"},
			[]call{{"dispatch", "add", 10, false}, {"toHelp", "help", 10, false}},
		},
		{"a prologue whose caller was never seen is credited to no call", []string{"help dispatch toRun"}, nil},
		{"nor is a return", []string{"helpEnd dispatch toRun"}, nil},
		{"nor is a quick exit that lies after the set-up", []string{"quick dispatch toRun"}, nil},
		{"the code after that set-up has its caller", []string{"slow dispatch toRun"}, []call{{"dispatch", "wrapped", 10, false}}},
		{
			"a leaf under an indirect call",
			[]string{"sub+1 dispatch toRun", "leaf dispatch toRun"},
			[]call{{"dispatch", "sub", 10, false}, {"toLeaf", "leaf", 10, false}},
		},
		{
			"a leaf that is reached by a tail call",
			[]string{"sub+1 dispatch toRun", "far dispatch toRun"},
			[]call{{"dispatch", "sub", 10, false}, {"relayJump", "far", 10, false}},
		},
		{"a tail call of a function with a frame", []string{"target+2 toThunk"}, []call{{"jump", "target", 10, false}}},
		{"a leaf under the only indirect call", []string{"leaf toRun"}, []call{{"dispatch", "leaf", 10, false}}},
		{
			"a leaf under either of two indirect calls", []string{"leaf toTwo"},
			[]call{{"first", "leaf", 5, true}, {"second", "leaf", 5, true}},
		},
		{"a prologue under either of two indirect calls", []string{"help toTwo"}, nil},
		{"code after the frame is gone", []string{"afterPop dispatch toRun", "lateArm dispatch toRun"}, nil},
		{
			"a jump without samples takes no target from an indirect call",
			[]string{"handled dispatch toRun", "add+1 dispatch toRun"},
			[]call{{"dispatch", "handler", 10, false}, {"dispatch", "add", 10, false}},
		},
		{
			"a jump with samples may",
			[]string{"passOn dispatch toRun", "add+1 dispatch toRun"},
			[]call{{"dispatch", "handler", 10, false}, {"pass", "add", 10, true}},
		},
		{
			"recursion is no sign that stacks skip nothing",
			[]string{"fib toFib", "fib+1 toFib", "fib toOuterFib", "help dispatch toRun"},
			[]call{{"toFib", "fib", 20, false}, {"toOuterFib", "fib", 10, false}},
		},
		{"a callback proves no call to have run", []string{"leaf toSorter"}, nil},
		{"a call of a stub that leads back", []string{"add+1 toStub"}, []call{{"toStub", "add", 10, false}}},
		{"a leaf after an indirect tail call", []string{"leaf toJumps"}, []call{{"anywhere", "leaf", 10, false}}},
		{"a stack without callers", []string{"main+1"}, []call{{"", "main", 10, false}}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := toycode.Assemble(t, program...)
			counter := p.NewCounter(true)
			for _, stack := range tt.stacks {
				counter.Add(lbr.Sample{Stack: p.Stack(stack), Weight: 10})
			}
			got := make(map[string]uint64)
			for _, c := range callstacks.NewSurvey(symtab.New(t.Context(), p, symtab.Options{}), counter.Snapshot()).Calls() {
				if c.Own > 0 {
					got[fmt.Sprintf("%#x %s guess=%v", c.From, c.Callee.Name, c.IsGuess)] = c.Own
				}
			}
			want := make(map[string]uint64)
			for _, c := range tt.want {
				want[fmt.Sprintf("%#x %s guess=%v", p.Addr(c.From), c.Callee, c.IsGuess)] = c.Own
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("the calls of %q (-want +got):\n%s", tt.stacks, diff)
			}
		})
	}
}
