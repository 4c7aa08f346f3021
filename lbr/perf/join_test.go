package perf_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

const kernelFrame = 0xffffffff81000010

// deferredSample returns a sample whose call stack has a cookie after its frames.
func (s shape) deferredSample(r *perf.Sample, cookie uint64) []byte {
	const userMarker, deferredMarker = 1<<64 - 512, 1<<64 - 640
	r = new(*r)
	r.Stack = append(slices.Clip(r.Stack), cookie)
	return bytes.Replace(s.sample(r), s.words(userMarker, cookie), s.words(deferredMarker, cookie), 1)
}

func (s shape) deferredStack(tid perf.TID, time perf.Time, cookie uint64, frames ...uint64) []byte {
	return s.record(22, 2, s.words(cookie, uint64(len(frames))), s.words(frames...),
		s.ints(100, int32(tid)), s.words(uint64(time), 11))
}

// deferredStory returns records in time order, and the same as perf.data and as
// text in which all user frames are deferred. Threads stay in the kernel for any
// number of samples, while the others go on and mappings change.
func deferredStory(s shape, steps int) (want []perf.Record, stored [][]byte, text string) {
	type stay struct {
		cookie uint64
		frames []uint64
	}
	var stays [5]stay
	var lines strings.Builder
	rng := rand.New(rand.NewPCG(1, 2))
	time := perf.Time(1e9)
	begin := func(tid perf.TID, rest string, frames ...uint64) {
		fmt.Fprintf(&lines, "    100/%-7d %5d.%09d: %s\n", tid, time/1e9, time%1e9, rest)
		for _, frame := range frames {
			fmt.Fprintf(&lines, "\t%16x\n", frame)
		}
	}
	leave := func(thread int) {
		time++
		st, tid := stays[thread], perf.TID(100+thread)
		stored = append(stored, s.deferredStack(tid, time, st.cookie, st.frames...))
		begin(tid, fmt.Sprintf("DEFERRED CALLCHAIN [cookie: %x]", st.cookie), st.frames...)
		lines.WriteString("\n")
		stays[thread] = stay{}
	}
	for step := range uint64(steps) {
		time++
		thread := rng.IntN(len(stays))
		if stays[thread].cookie == 0 {
			stays[thread] = stay{(step+1)<<32 | 3, []uint64{0x400000 + step, 0x500000 + step}}
		}
		st := stays[thread]
		r := &perf.Sample{PID: 100, TID: perf.TID(100 + thread), Time: time, IP: st.frames[0], Period: 1, Repeat: 1,
			Branches: branches(0xa, 0xb+step)}
		if step%3 != 0 {
			r.IP, r.Stack = kernelFrame, []uint64{kernelFrame}
		}
		stored = append(stored, s.deferredSample(r, st.cookie))
		begin(r.TID, "", append(slices.Clip(r.Stack), st.cookie)...)
		fmt.Fprintf(&lines, " 0xa/%#x/P/-/-/0//- \n", 0xb+step)
		r.Stack = append(r.Stack, st.frames...)
		want = append(want, r)

		if step%20 == 0 {
			time++
			m := &perf.Mmap{PID: 100, TID: 100, Time: time,
				Mapping: mmap.Mapping{Start: 0x400000, Size: 0x1000, Perm: rx, Path: fmt.Sprint("/lib", step)}}
			stored = append(stored, s.encode(m))
			begin(100, "PERF_RECORD_MMAP 100/100: [0x400000(0x1000) @ 0]: x "+m.Mapping.Path)
			want = append(want, m)
		}
		if rng.IntN(1+thread*thread*thread*thread*4) == 0 {
			leave(thread)
		}
	}
	for thread, st := range stays {
		if st.cookie != 0 {
			leave(thread)
		}
	}
	return want, stored, lines.String()
}

func TestDeferredStacks(t *testing.T) {
	for _, bigEndian := range []bool{false, true} {
		s := shape{extraFields: fieldStack, bigEndian: bigEndian}
		want, stored, text := deferredStory(s, 6000)

		// Each record goes to the buffer of any CPU.
		var parts [][]byte
		var files [2][]byte
		rng := rand.New(rand.NewPCG(3, 4))
		for round := range slices.Chunk(stored, 200) {
			var buffers [2][]byte
			for _, record := range round {
				cpu := rng.IntN(2)
				buffers[cpu] = append(buffers[cpu], record...)
				files[cpu] = append(files[cpu], record...)
			}
			parts = append(parts, slices.Concat(buffers[0], buffers[1], s.round()))
		}
		compressed := s
		compressed.compressed = 83
		for name, data := range map[string][]byte{
			"file": s.file(parts...), "compressed": compressed.file(parts...), "text": []byte(text),
		} {
			got, err := readSmall(pipe(data), nil)
			if err != nil {
				t.Fatal(err)
			}
			checkRecords(t, name, got.records, want)
			check(t, "trouble in "+name, got.Info, perf.Info{}, ignore("Format", "Events", "Bytes", "LateIDs"))
		}

		dir := t.TempDir()
		for name, data := range map[string][]byte{"data": s.file(s.round()), "data.0": files[0], "data.1": files[1]} {
			if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		checkRecords(t, "directory", readPath(t, dir).records, want)
	}
}

func TestUnusualDeferredStacks(t *testing.T) {
	s := shape{extraFields: fieldStack}
	sample := func(tid perf.TID, time perf.Time, cookie uint64) []byte {
		return s.deferredSample(&perf.Sample{PID: 100, TID: tid, Time: time, IP: 0x400}, cookie)
	}
	stacks := func(records []perf.Record) (list [][]uint64) {
		for _, r := range only[*perf.Sample](records) {
			list = append(list, r.Stack)
		}
		return list
	}
	for _, tt := range []struct {
		name    string
		records [][]byte
		want    [][]uint64
		missing uint64
	}{
		{"it never comes", [][]byte{sample(7, 1, 1), sample(7, 2, 2), s.deferredStack(7, 3, 2, 0xb)},
			[][]uint64{nil, {0xb}}, 1},
		{"once for each event", [][]byte{sample(7, 1, 1), s.deferredStack(7, 2, 1, 0xa), s.deferredStack(7, 3, 1, 0xa)},
			[][]uint64{{0xa}}, 0},
		{"before a sample", [][]byte{s.deferredStack(7, 1, 1, 0xa), sample(7, 2, 1)}, [][]uint64{{0xa}}, 0},
		{"after the exit", [][]byte{sample(7, 1, 1), s.encode(&perf.Exit{PID: 100, TID: 7, Time: 2}),
			s.deferredStack(7, 3, 1, 0xa)}, [][]uint64{{0xa}}, 0},
		{"one cookie in two threads", [][]byte{sample(7, 1, 1), sample(8, 2, 1), s.deferredStack(8, 3, 1, 0xb),
			s.deferredStack(7, 4, 1, 0xa)}, [][]uint64{{0xa}, {0xb}}, 0},
	} {
		got := read(t, s.file(tt.records...))
		check(t, tt.name, stacks(got.records), tt.want)
		check(t, "MissingStacks if "+tt.name, got.MissingStacks, tt.missing)
	}

	_, err := tryRead(pipe(s.file(s.record(22, 2, s.words(1, 1<<60, 0, 0, 11)))), nil)
	checkError(t, err, perf.ErrMalformed, "type 22")
}

// A stack that never comes must not keep the whole recording in memory.
func TestWaitForAStackIsBounded(t *testing.T) {
	const waiting = "      7 \n\t       b00000006 (cookie)\n\n"
	others := strings.Repeat("      8            4005dc\n", 1<<17)
	for name, tt := range map[string]struct {
		first string
		opts  perf.ReadOptions
	}{
		"by the limit":           {waiting, perf.ReadOptions{MaxReorderSize: 1 << 20}},
		"by the thread's end":    {waiting + "PERF_RECORD_EXIT(7:7):(1:1)\n", perf.ReadOptions{}},
		"by the thread's return": {waiting + "      7 \n\t       d00000006 (cookie)\n\n", perf.ReadOptions{}},
	} {
		r, err := perf.NewReader(strings.NewReader(tt.first+others), &tt.opts)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := r.Next(); err != nil {
			t.Fatal(err)
		}
		if info := r.Info(); info.Bytes > info.Size/2 || info.MissingStacks != 1 {
			t.Errorf("%s: the first sample came after %d of %d bytes, with MissingStacks = %d",
				name, info.Bytes, info.Size, info.MissingStacks)
		}
	}
}

func TestJoiningAllocatesLittle(t *testing.T) {
	const samples = 6000
	s := shape{extraFields: fieldStack}
	_, stored, text := deferredStory(s, samples)
	for name, data := range map[string][]byte{"data": s.file(stored...), "text": []byte(text)} {
		allocations := testing.AllocsPerRun(1, func() {
			r, err := perf.NewReader(bytes.NewReader(data), nil)
			for err == nil {
				_, err = r.Next()
			}
		})
		if allocations > samples/2 { // the mappings take some
			t.Errorf("reading %d samples of %s takes %v allocations", samples, name, allocations)
		}
	}
}
