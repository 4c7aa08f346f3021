package mmap_test

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/mmap"
)

const (
	ro = mmap.Read
	rw = mmap.Read | mmap.Write
	rx = mmap.Read | mmap.Exec
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func mapping(start mmap.Addr, size uint64, offset mmap.Offset, perm mmap.Perm, path string) mmap.Mapping {
	return mmap.Mapping{Start: start, Size: size, Offset: offset, Perm: perm, Path: path}
}

func withID(m mmap.Mapping, id mmap.BuildID) mmap.Mapping {
	m.BuildID = id
	return m
}

func spaceOf(mappings ...mmap.Mapping) mmap.Space {
	var space mmap.Space
	for _, m := range mappings {
		space.Map(m)
	}
	return space
}

func checkMappings(t *testing.T, space mmap.Space, want ...mmap.Mapping) {
	t.Helper()
	if diff := cmp.Diff(want, slices.Collect(space.Mappings())); diff != "" {
		t.Errorf("Mappings (-want +got):\n%s", diff)
	}
}

func TestMap(t *testing.T) {
	text := withID(mapping(0x1000, 0x4000, 0x800, rx, "/app"), "id")
	middle := func(perm mmap.Perm, path string) mmap.Mapping { return mapping(0x2000, 0x1000, 0x1800, perm, path) }
	anon := func(perm mmap.Perm) mmap.Mapping { return mapping(0x2000, 0x1000, 0x2000, perm, "//anon") }
	kept := withID(middle(rx, "/app"), "id")
	for _, tt := range []struct {
		name   string
		events []mmap.Mapping // after text
		want   mmap.Mapping   // at 0x2000
	}{
		{"another library", []mmap.Mapping{middle(rx, "/lib")}, middle(rx, "/lib")},
		{"permissions change", []mmap.Mapping{middle(rw, "/app")}, withID(middle(rw|rx, "/app"), "id")},
		{
			"deleted meanwhile", []mmap.Mapping{middle(0, "/app (deleted)")},
			withID(middle(mmap.Exec, "/app (deleted)"), "id"),
		},
		{"another build", []mmap.Mapping{withID(middle(ro, "/app"), "new")}, withID(middle(ro, "/app"), "new")},
		{
			"another base", []mmap.Mapping{mapping(0x2000, 0x1000, 0, rw, "/app")},
			mapping(0x2000, 0x1000, 0, rw, "/app"),
		},
		{"huge pages", []mmap.Mapping{anon(rx)}, kept},
		{"hugetlb", []mmap.Mapping{mapping(0x2000, 0x1000, 0, rx, "/anon_hugepage (deleted)")}, kept},
		{"huge pages being filled", []mmap.Mapping{anon(rw)}, anon(rw)},
		{"huge pages once filled", []mmap.Mapping{anon(0), anon(rw), anon(rx)}, kept},
		{"huge pages over pieces", []mmap.Mapping{mapping(0x2800, 0x100, 0x2000, ro, "/app"), anon(rx)}, kept},
		{"JIT over two files", []mmap.Mapping{mapping(0x2800, 0x100, 0x2000, rx, "/lib"), anon(rx)}, anon(rx)},
		{"JIT past the text", []mmap.Mapping{mapping(0x2000, 0x4000, 0, rx, "")}, mapping(0x2000, 0x4000, 0, rx, "")},
		{"JIT in a reservation", []mmap.Mapping{mapping(0, 0x9000, 0, 0, "//anon"), anon(rx)}, anon(rx)},
		{"memfd", []mmap.Mapping{middle(rx, "/memfd:jit (deleted)")}, middle(rx, "/memfd:jit (deleted)")},
		{"empty", []mmap.Mapping{mapping(0x2000, 0, 0, rx, "/lib")}, text},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got, _ := spaceOf(append([]mmap.Mapping{text}, tt.events...)...).Find(0x2000); got != tt.want {
				t.Errorf("Find = %v, want %v", got, tt.want)
			}
		})
	}
}

func TestUnmap(t *testing.T) {
	text := mapping(0x1000, 0x3000, 0, rx, "/app")
	space := spaceOf(text)
	before := space
	space.Unmap(0x2000, 0x1000)
	jit := mapping(0x2000, 0x1000, 0, rx, "//anon")
	space.Map(jit)
	checkMappings(t, space, mapping(0x1000, 0x1000, 0, rx, "/app"), jit, mapping(0x3000, 0x1000, 0x2000, rx, "/app"))
	checkMappings(t, before, text)

	space.Unmap(0x800, math.MaxUint64)
	if space != (mmap.Space{}) {
		t.Errorf("a size past the top left %v", slices.Collect(space.Mappings()))
	}
}

func TestMappingsStopEarly(t *testing.T) {
	var ps mmap.Processes
	for i := range mmap.Addr(9) {
		ps.Map(1, mapping(i, 1, 0, rx, "/app"))
	}
	for _, pid := range []mmap.PID{1, mmap.AnyPID} {
		var starts []mmap.Addr
		for m := range ps.Space(pid).Mappings() {
			starts = append(starts, m.Start)
			if m.Start == 2 {
				break
			}
		}
		if want := []mmap.Addr{0, 1, 2}; !slices.Equal(starts, want) {
			t.Errorf("pid %d: got %v, want %v", pid, starts, want)
		}
	}
}
