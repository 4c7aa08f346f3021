package mmap

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// The model keeps every byte of a tiny address space on its own.
const modelSize = 96

// A cell is what the model knows of one byte.
type cell struct {
	event   int // 0 if unmapped
	path    string
	id      BuildID
	offset  Offset
	perm    Perm
	covered *cell // the text that anonymous memory was put over
}

type modelSpace [modelSize]cell

const anon = "//anon"

// sameImage compares c, at the index i, with other, at j.
func (c cell) sameImage(i int, other cell, j int) bool {
	sameFile := strings.TrimSuffix(c.path, " (deleted)") == strings.TrimSuffix(other.path, " (deleted)")
	if c.id != "" && other.id != "" {
		sameFile = c.id == other.id
	}
	return sameFile && c.offset-Offset(i) == other.offset-Offset(j)
}

func (c cell) text() *cell {
	if c.perm&Exec != 0 && c.path != anon {
		return &c
	}
	return c.covered
}

// textAt returns the cell at from of the one image whose text fills from to to.
func (s *modelSpace) textAt(from, to int) *cell {
	var image *cell
	for i := from; i < to; i++ {
		text := s[i].text()
		if text == nil || image != nil && !image.sameImage(from, *text, i) {
			return nil
		}
		if image == nil || image.id == "" {
			image = &cell{path: text.path, id: text.id, offset: text.offset - Offset(i-from)}
		}
	}
	return image
}

func (s *modelSpace) add(from, to int, c cell) {
	if c.path != anon {
		for i := from; i < to; i++ {
			if c.sameImage(from, s[i], i) && s[i].event != 0 {
				c.perm |= s[i].perm & Exec
				c.id = max(c.id, s[i].id)
			}
		}
	} else if text := s.textAt(from, to); text != nil && c.perm&Exec != 0 {
		c.path = text.path
		c.id = text.id
		c.offset = text.offset
	} else {
		c.covered = text
	}
	for i := from; i < to; i++ {
		s[i] = c
		c.offset++
		if c.covered != nil {
			next := *c.covered
			next.offset++
			c.covered = &next
		}
	}
}

// check compares got with the model, which is placed at origin.
func (s *modelSpace) check(t *testing.T, got Space, origin Addr) {
	t.Helper()
	var listed modelSpace
	next := origin
	for m := range got.Mappings() {
		if m.Start < next {
			t.Fatalf("Mappings yields %v after %#x", m, next)
		}
		next = m.End()
		for i := range Addr(m.Size) {
			listed[m.Start+i-origin] = cellOf(m, m.Start+i)
		}
	}
	for i, want := range s {
		addr := origin + Addr(i)
		from, to := s.run(i)
		first, last := origin+Addr(from), origin+Addr(to-1)
		m, ok := got.Find(addr)
		mapped := want.event != 0
		want.event = 0
		want.covered = nil
		if ok != mapped || ok && cellOf(m, addr) != want || listed[i] != want {
			t.Fatalf("at %#x: found %v, listed %+v, want %+v", addr, m, listed[i], want)
		}
		gapFirst, gapLast := got.Gap(addr)
		if mapped {
			// An overlay may know one event as several pieces.
			exact := m.Start == first && m.last() == last
			within := m.Contains(addr) && m.Start >= first && m.last() <= last
			if !within || !exact && !got.overlaid() || gapFirst <= gapLast {
				t.Fatalf("at %#x: found %v and gap %#x-%#x, want %#x-%#x and no gap", addr, m, gapFirst, gapLast, first,
					last)
			}
			continue
		}
		if from == 0 {
			first = 0
		}
		if to == modelSize {
			last = maxAddr
		}
		if gapFirst != first || gapLast != last {
			t.Fatalf("Gap(%#x) = %#x, %#x, want %#x, %#x", addr, gapFirst, gapLast, first, last)
		}
	}
	checkBalance(t, got.root)
}

func cellOf(m Mapping, addr Addr) cell {
	return cell{path: m.Path, id: m.BuildID, offset: m.OffsetOf(addr), perm: m.Perm}
}

// run returns the bytes around i that come from the same event.
func (s *modelSpace) run(i int) (from, to int) {
	from, to = i, i
	for from > 0 && s[from-1].event == s[i].event {
		from--
	}
	for to < modelSize && s[to].event == s[i].event {
		to++
	}
	return from, to
}

func checkBalance(t *testing.T, n *node) {
	if n == nil {
		return
	}
	if l, r := height(n.left), height(n.right); max(l-r, r-l) > 1 || n.height != max(l, r)+1 {
		t.Fatalf("a node of height %d has children of %d and %d", n.height, l, r)
	}
	checkBalance(t, n.left)
	checkBalance(t, n.right)
}

// A modelMachine applies the same events to Processes and to the model.
type modelMachine struct {
	got    Processes
	want   map[PID]modelSpace
	origin Addr
	rng    *rand.Rand
}

var modelPIDs = []PID{1, 2, 3, 4, AnyPID}

func choose[T any](rng *rand.Rand, options ...T) T { return options[rng.IntN(len(options))] }

func (mm *modelMachine) step(event int) {
	rng := mm.rng
	pid, realPID := choose(rng, modelPIDs...), choose(rng, modelPIDs[:4]...)
	from := rng.IntN(modelSize)
	to := min(from+rng.IntN(choose(rng, 3, 8, 50)), modelSize)
	start, size := mm.origin+Addr(from), uint64(to-from)
	if size > 0 && start+Addr(size) == 0 {
		size += rng.Uint64N(1 << 63) // past the top of the address space
	}
	space := mm.want[pid]
	switch op := rng.IntN(40); {
	case op < 2:
		parent := choose(rng, modelPIDs[:4]...)
		mm.got.Fork(realPID, parent)
		mm.want[realPID] = mm.want[parent]
	case op == 2:
		choose(rng, mm.got.Exec, func(pid PID) { mm.got.Exit(pid, pid) })(realPID)
		delete(mm.want, realPID)
	case op < 6:
		mm.got.Unmap(pid, start, size)
		clear(space[from:to])
		mm.want[pid] = space
	default:
		c := cell{event: event, path: choose(rng, "/a", "/a", "/a (deleted)", "/b", anon, anon)}
		c.offset = Offset(from + choose(rng, 0, 0, 0, 7))
		c.perm = choose(rng, Read, Read|Write, Read|Exec, Read|Exec)
		if c.path != anon {
			c.id = choose[BuildID](rng, "", "", "\x01", "\x02")
		}
		mm.got.Map(pid, Mapping{Start: start, Size: size, Offset: c.offset, Perm: c.perm, Path: c.path, BuildID: c.id})
		space.add(from, to, c)
		mm.want[pid] = space
	}
}

// space returns what the model expects of Processes.Space.
func (mm *modelMachine) space(pid PID) modelSpace {
	if pid != AnyPID {
		return mm.want[pid]
	}
	var all modelSpace
	for _, space := range mm.want {
		for i, c := range space {
			if c.event > all[i].event {
				all[i] = c
			}
		}
	}
	return all
}

func TestAgainstModel(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		mm := &modelMachine{
			want: map[PID]modelSpace{}, rng: rng, origin: choose(rng, 0, 0x7f00_0000_0000, maxAddr-modelSize+1),
		}
		unwatched := rng.IntN(100) // events before the first look
		var snapshots []func()
		for event := 1; event <= 300; event++ {
			mm.step(event)
			if event <= unwatched {
				continue
			}
			for _, pid := range []PID{choose(rng, modelPIDs[:4]...), AnyPID} {
				got, want := mm.got.Space(pid), mm.space(pid)
				want.check(t, got, mm.origin)
				if event%50 == 0 {
					snapshots = append(snapshots, func() { want.check(t, got, mm.origin) })
				}
			}
		}
		for _, check := range snapshots {
			check()
		}

		for _, pid := range modelPIDs {
			mm.got.Exit(pid, pid)
		}
		mm.got.Unmap(AnyPID, mm.origin, modelSize)
		if left := mm.got.Space(AnyPID); left != (Space{}) || mm.got.Len() != 0 {
			t.Fatalf("seed %d: %d processes and %v are left", seed, mm.got.Len(), slices.Collect(left.Mappings()))
		}
	}
}
