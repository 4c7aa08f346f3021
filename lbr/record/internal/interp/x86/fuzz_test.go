package x86

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// avx512Processor has the components where Intel's processors have them.
var avx512Processor = Processor{
	IsHost: true, HasTZCNT: true, HasLZCNT: true,
	Components: []Component{
		ymmComponent:     {Offset: 576, Size: 256},
		maskComponent:    {Offset: 1088, Size: 64},
		zmmComponent:     {Offset: 1152, Size: 512},
		highZMMComponent: {Offset: 1664, Size: 1024},
	},
}

// An areaThread has the given extended state.
type areaThread []byte

func (a areaThread) ExtendedState() []byte { return a }

func (areaThread) MayHaveShadowStack() bool { return false }

// FuzzRun runs any code in any state. A burst must end, within its limits. A second one,
// which finds the code decoded and its steps linked, must be the same.
func FuzzRun(f *testing.F) {
	maker := newWorldMaker(0)
	names := rowNames()
	for range 50 {
		var code []byte
		for range 8 {
			instruction, _ := someInstruction(names[maker.random.IntN(len(names))], maker.random)
			code = append(code, instruction...)
		}
		state := make([]byte, 64)
		maker.fill(state)
		f.Add(code, state, uint16(maker.random.Uint32()))
	}
	f.Add([]byte("\xeb\xfe"), []byte{0}, uint16(0))                     // a jump to itself
	f.Add([]byte("\x48\x83\xc9\xff\xf3\xac"), []byte{0}, uint16(0))     // rep lodsb without end
	f.Add([]byte("\x0f\xae\x28\xd9\xfa"), []byte{0xff}, uint16(0xffff)) // xrstor, fsqrt

	f.Fuzz(func(t *testing.T, code, state []byte, pointers uint16) {
		const length = 2000
		w, thread := fuzzedWorld(code, state, pointers)
		b := newBench(avx512Processor)
		var bursts [2]interp.Burst
		for i := range bursts {
			bursts[i].Reset(interp.Limits{Length: length, Effort: 1 << 30})
			b.memory.Reset(w, &bursts[i])
			b.Run(&w.Registers, thread, &bursts[i])
		}
		first, second := &bursts[0], &bursts[1]
		if first.Instructions > length || first.Ending.Reason == interp.Complete && first.Left() > 0 {
			t.Errorf("the burst has %d instructions, %d left, and ends with %+v", first.Instructions, first.Left(), first.Ending)
		}
		if first.Ending != second.Ending || first.Instructions != second.Instructions || !slices.Equal(first.Branches, second.Branches) {
			t.Errorf("the first burst is %+v, and the second %+v", first, second)
		}
	})
}

// fuzzedWorld repeats state in the registers and the data. Each bit of pointers aims a register at the data.
func fuzzedWorld(code, state []byte, pointers uint16) (*world, Thread) {
	w := new(world)
	copy(w.memory[:interp.PageSize], code)
	for i := 0; i < dataSize && len(state) > 0; i += len(state) {
		copy(w.data()[i:], state)
	}
	for i := range w.General {
		w.General[i] = binary.LittleEndian.Uint64(w.data()[8*i:])
		if pointers>>i&1 != 0 {
			w.General[i] = dataAddress + w.General[i]%dataSize
		}
	}
	w.PC = codeAddress
	w.Flags = binary.LittleEndian.Uint64(w.data())
	return w, areaThread(w.data())
}
