package build

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// These calls are special. Any other is in ordinary code.
const (
	lostCall = iota
	callInResumedCode
	callInOutlinedCode
)

// enterCalls takes a stack to a context. Each call has two frames, on lines 10*call and 10*call+1.
func enterCalls(s *callerStack, calls []uint64) {
	s.rewind(s.calls.Replace(calls))
	for _, call := range calls[s.numDone():] {
		if call == lostCall {
			s.cut()
		} else {
			roles := map[uint64]symname.Role{callInResumedCode: symname.Resumed, callInOutlinedCode: symname.Outlined}
			s.enter(roles[call])
			for i := range uint32(2) {
				s.push(ctxtree.Frame{Site: sampleprof.Location{Line: 10*uint32(call) + i}})
			}
		}
		s.endCall()
	}
}

func linesOf(frames []ctxtree.Frame) []uint32 {
	var lines []uint32
	for _, frame := range frames {
		lines = append(lines, frame.Site.Line)
	}
	return lines
}

func TestCallersDoNotDependOnTheContextBefore(t *testing.T) {
	contexts := []struct {
		calls                     []uint64
		wantOrdinary, wantOfPiece []uint32
	}{
		{nil, nil, nil},
		{[]uint64{3, 4}, []uint32{30, 31, 40, 41}, []uint32{30, 31}},
		{[]uint64{3, 4, 5}, []uint32{30, 31, 40, 41, 50, 51}, []uint32{30, 31, 40, 41}},
		{[]uint64{3, 4, callInOutlinedCode}, []uint32{30, 31, 20, 21}, []uint32{30, 31}},
		{[]uint64{3, 4, callInResumedCode}, []uint32{10, 11}, nil},
		{[]uint64{3, 4, lostCall}, nil, nil},
		{[]uint64{3, 4, lostCall, 5}, []uint32{50, 51}, nil},
	}
	random := rand.New(rand.NewPCG(1, 0))
	var stack callerStack
	for range 500 {
		tt := contexts[random.IntN(len(contexts))]
		enterCalls(&stack, tt.calls)
		if got := linesOf(stack.of(symname.Called)); !slices.Equal(got, tt.wantOrdinary) {
			t.Fatalf("under %v, the callers are %v, want %v", tt.calls, got, tt.wantOrdinary)
		}
		if got := linesOf(stack.of(symname.Outlined)); !slices.Equal(got, tt.wantOfPiece) {
			t.Fatalf("under %v, the callers of outlined code are %v, want %v", tt.calls, got, tt.wantOfPiece)
		}
	}
}
