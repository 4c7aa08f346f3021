package perf_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
)

// rounds stores records as perf does. Each goes to the buffer of a random CPU,
// and a round empties the buffers in turn while they go on filling.
func rounds(s shape, records []perf.Record, cpus int, rng *rand.Rand) (parts [][]byte) {
	buffers := make([][]byte, cpus)
	for len(records) > 0 || len(slices.Concat(buffers...)) > 0 {
		var round []byte
		for cpu := range buffers {
			n := min(rng.IntN(40), len(records))
			for _, r := range records[:n] {
				i := rng.IntN(cpus)
				buffers[i] = append(buffers[i], s.encode(r)...)
			}
			records = records[n:]
			round = append(round, buffers[cpu]...)
			buffers[cpu] = nil
		}
		parts = append(parts, round)
	}
	return parts
}

func TestTimeOrder(t *testing.T) {
	for seed := range uint64(4) {
		var s shape
		want := story(seed, 1500, false)
		parts := rounds(s, want, 1+int(seed*5), rand.New(rand.NewPCG(seed, 1)))
		for name, data := range map[string][]byte{
			"rounds":     s.file(bytes.Join(parts, s.round())),
			"no rounds":  s.file(parts...),
			"compressed": shape{compressed: 81}.file(parts...),
		} {
			got := readFrom(t, pipe(data), nil)
			checkRecords(t, name, got.records, want)
			check(t, "LateRecords", got.LateRecords, 0)
		}
		got := readFrom(t, pipe(s.file(parts...)), &perf.ReadOptions{MaxReorderSize: 600 << 10})
		checkRecords(t, "no rounds, in less memory than the file", got.records, want)
	}
}

func TestLateRecordsAreCounted(t *testing.T) {
	var s shape
	records := s.story(200)
	data := s.file(s.encode(records[2:]...), s.encode(records[:2]...))
	got := readFrom(t, pipe(data), &perf.ReadOptions{MaxReorderSize: 10 << 10})
	check(t, "LateRecords", got.LateRecords, 2)
	check(t, "number of records", len(got.records), len(records))
}

func TestWithoutTimesTheFileDecides(t *testing.T) {
	s := shape{untimed: true}
	want := s.story(10)
	slices.Reverse(want)
	check(t, "records", read(t, s.file(s.encode(want...))).records, want, ignore("Event", "Time"))
}

func TestDirectory(t *testing.T) {
	s := shape{compressed: 81}
	want := s.story(900)
	var threads [3][]byte
	for i, r := range want[2:] {
		threads[i%2] = append(threads[i%2], s.encode(r)...)
	}
	dir := t.TempDir()
	directory := shape{features: map[int][]byte{24: s.words(1)}}
	files := map[string][]byte{"data": directory.file(s.encode(want[:2]...)), "data.old": {1}}
	for i, data := range threads {
		files["data."+strconv.Itoa(i)] = s.compress(data[:len(data)/3], nil, data[len(data)/3:])
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got := readPath(t, dir)
	checkRecords(t, "records", got.records, want)
	check(t, "Truncated", got.Truncated, false)

	_, err := perf.Open(t.TempDir(), nil)
	checkError(t, err, perf.ErrUnsupported, "directory")
}

func TestLateSamplesAreCounted(t *testing.T) {
	var s shape
	got := read(t, s.file(s.encode(&perf.Comm{Time: 5}), s.round(), s.round(),
		s.encode(&perf.Sample{Time: 4}, &perf.Sample{Time: 5})))
	check(t, "LateRecords", got.LateRecords, 1)
}

func TestUnknownTimeKeepsItsPlace(t *testing.T) {
	var s shape
	want := []perf.Record{&perf.Comm{Time: 1}, &perf.Comm{Time: math.MaxUint64}, &perf.Comm{Time: 2}}
	check(t, "records", read(t, s.file(s.encode(want...))).records, want)
}

// Once two records have come out of order, a long sorted run proves nothing.
func TestDisorderIsRemembered(t *testing.T) {
	var s shape
	sample := s.encode(&perf.Sample{Time: 9, Branches: make([]lbr.Branch, 2000)})
	longRun := bytes.Repeat(sample, (9<<20)/len(sample))
	oldest := &perf.Comm{Time: 1}
	got := read(t, s.file(s.encode(&perf.Comm{Time: 3}, &perf.Comm{Time: 2}), longRun, s.encode(oldest)))
	check(t, "first record", got.records[0], perf.Record(oldest))
}
