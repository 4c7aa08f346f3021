package interp

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"
)

// A process has pages from address 0 on.
type process []byte

func (p process) ReadPage(addr uint64, page *Page) bool {
	if addr >= uint64(len(p)) {
		return false
	}
	copy(page[:], p[addr:])
	return true
}

func TestMemoryIsAPrivateCopy(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	original := make([]byte, 2*PageSize)
	for i := range original {
		original[i] = byte(random.Uint32())
	}
	p := process(bytes.Clone(original))
	m := NewMemory()
	for range 20 {
		m.Reset(p, new(Burst))
		want := bytes.Clone(original)
		isUnknown := make([]bool, len(want))
		for range 200 {
			addr := PageSize - 40 + random.Uint64N(80)
			size := 1 << random.IntN(4)
			value := random.Uint64()
			known := random.IntN(20) > 0
			m.Store(addr, size, value, known)
			for i := range uint64(size) {
				want[addr+i] = byte(value >> (8 * i))
				isUnknown[addr+i] = !known
			}

			addr = PageSize - 80 + random.Uint64N(100)
			var got [MaxAccess]byte
			unknown := m.LoadBytes(addr, got[:])
			for i := range uint64(MaxAccess) {
				if (unknown>>i&1 != 0) != isUnknown[addr+i] || !isUnknown[addr+i] && got[i] != want[addr+i] {
					t.Fatalf("byte %d from %#x is wrong: %x, with %#x unknown", i, addr, got, unknown)
				}
			}
			value, known = m.Load(addr, 2)
			if known != (unknown&3 == 0) || known && value != uint64(got[0])|uint64(got[1])<<8 {
				t.Fatalf("Load gives %#x and %v, and LoadBytes %x and %#x", value, known, got, unknown)
			}
		}
	}
	if m.Failure() != Complete || !bytes.Equal(p, original) {
		t.Errorf("the process has been changed, or an access failed with %v", m.Failure())
	}
}

func TestAccessPastTheEndFaults(t *testing.T) {
	m := NewMemory()
	m.Reset(make(process, PageSize), new(Burst))
	if _, known := m.Load(PageSize-4, 8); known || m.Failure() != Fault {
		t.Errorf("a load gives known = %v and the failure %v", known, m.Failure())
	}
	m.Reset(make(process, PageSize), new(Burst))
	m.Store(PageSize-4, 8, 0, true)
	if m.Failure() != Fault {
		t.Errorf("a store gives the failure %v", m.Failure())
	}
}

// A pair is an instruction of two bytes.
type pair [2]byte

type pairMachine struct {
	*Code[pair]
	decoded   int
	allocated int // what the decoder reports for each instruction
}

func newPairMachine() *pairMachine {
	m := new(pairMachine)
	m.Code = NewCode(NewMemory(), func(code []byte, inst *pair) (size, allocated int) {
		m.decoded++
		if len(code) < len(inst) {
			return 0, m.allocated
		}
		return copy(inst[:], code), m.allocated
	})
	return m
}

func (m *pairMachine) begin(p process) {
	m.memory.Reset(p, new(Burst))
	m.Reset()
}

func TestCodeIsDecodedOnceUntilItChanges(t *testing.T) {
	m := newPairMachine()
	p := make(process, 2*PageSize)
	copy(p[8:], "ab")
	for range 3 {
		m.begin(p)
		if got := *m.At(8); got != (pair{'a', 'b'}) || m.decoded != 1 {
			t.Errorf("got %q after decoding %d times", got, m.decoded)
		}
	}
	p[9] = 'c'
	m.begin(p)
	if got := *m.At(8); got != (pair{'a', 'c'}) {
		t.Errorf("a patched instruction is %q", got)
	}
	// Only the second page of this instruction changes.
	for _, want := range []pair{{0, 'x'}, {0, 'y'}} {
		p[PageSize] = want[1]
		m.begin(p)
		if got := *m.At(PageSize - 1); got != want {
			t.Errorf("an instruction on two pages is %q, want %q", got, want)
		}
	}
	if m.At(2*PageSize-1) != nil || m.memory.Failure() != Fault {
		t.Errorf("an instruction that runs off the end gives the failure %v", m.memory.Failure())
	}
}

func TestCodeThatABurstWritesIsNotRun(t *testing.T) {
	m := newPairMachine()
	m.begin(make(process, PageSize))
	m.memory.Store(100, 1, 1, true)
	if m.At(0) != nil || m.memory.Failure() != CodeChanged {
		t.Errorf("running a written page gives the failure %v", m.memory.Failure())
	}
	m.begin(make(process, PageSize))
	m.At(0)
	m.memory.Store(100, 1, 1, true)
	if m.memory.Failure() != CodeChanged {
		t.Errorf("writing a page that ran gives the failure %v", m.memory.Failure())
	}
}

func TestCodeCacheIsBounded(t *testing.T) {
	const indexSize = 2 * PageSize
	for _, allocated := range []int{0, 1 << 20} {
		m := newPairMachine()
		m.allocated = allocated
		mostPages := MaxCodeFootprint / (indexSize + allocated)
		p := make(process, PageSize)
		for i := range 3 * mostPages {
			p[0] = byte(i)
			p[1] = byte(i >> 8)
			m.begin(p)
			if len(m.byHash) > mostPages {
				t.Fatalf("the cache keeps %d pages with an instruction of %d bytes each", len(m.byHash), allocated)
			}
			m.At(0)
		}
	}
}

func TestSlowInstructionsSpendEffortButNoLength(t *testing.T) {
	const length, effort, each = 5000, 3000, 100
	var b Burst
	b.Reset(Limits{Length: length, Effort: effort})
	for b.Continues() {
		b.Spend(each - 1)
		b.Retire(1)
	}
	if b.Instructions != effort/each || b.Left() != length-effort/each || b.Ending.Reason != TooSlow {
		t.Errorf("ran %d instructions, left a length of %d and ended by %v", b.Instructions, b.Left(), b.Ending.Reason)
	}
}

func TestLimits(t *testing.T) {
	for _, tt := range []struct {
		limits       Limits
		instructions int
		reason       Reason
	}{
		{Limits{Length: 5000, Effort: 5000}, 2500, Complete},
		{Limits{Length: 5000, Effort: 5000, Deadline: time.Now().Add(time.Hour)}, 2500, Complete},
		{Limits{Length: 5000, Effort: 1500}, 1500, TooSlow},
		// However late it is, a burst has a first portion.
		{Limits{Length: 5000, Effort: 5000, Deadline: time.Now()}, portion, TooSlow},
	} {
		var b Burst
		b.Reset(tt.limits)
		for b.Continues() {
			b.Retire(2)
		}
		if b.Instructions != tt.instructions || b.Ending.Reason != tt.reason {
			t.Errorf("%+v: ran %d instructions and ended by %v", tt.limits, b.Instructions, b.Ending.Reason)
		}
	}
}
