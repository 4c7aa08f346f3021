package profraw

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// takeRecords returns a profile of the fixtures, and the same as it would have been written
// with all but its first keep records left in the binary. It also returns all the records.
func takeRecords(t *testing.T, name string, keep int) (whole, cut *Profile, records []Record) {
	t.Helper()
	f, err := ReadFile("testdata/"+name+".profraw", nil)
	if err != nil {
		t.Fatal(err)
	}
	whole = f.Profiles[0]
	img := *whole.source
	own := img.records()
	for i, r := range own {
		fn := &whole.Functions[i]
		fn.Sites = Sites{}
		fn.Address = 0
		records = append(records, Record{
			Name: fn.Name, Hash: fn.Hash,
			CounterOffset: r.counters.offset, NumCounters: r.numCounters,
			BitmapOffset: r.bitmap.offset, BitmapSize: r.bitmapSize,
		})
		clear(own[i].numSites[:])
		own[i].address = 0
	}
	img.setRecords(own[:keep])
	img.parts[ValuesSection] = part{}
	return whole, img.reread(), records
}

func TestCorrelate(t *testing.T) {
	for _, name := range []string{"ir", "ir14", "mcdc", "mcdc23", "temporal", "bytes"} {
		for _, keep := range []int{0, 3, 6} {
			whole, cut, records := takeRecords(t, name, keep)
			_, untouched, _ := takeRecords(t, name, keep)
			full, unclaimed, err := cut.Correlate(slices.Concat(records, records))
			if err != nil {
				t.Fatalf("%s with %d records of its own: %v", name, keep, err)
			}
			if !reflect.DeepEqual(full.Functions, whole.Functions) || full.Uncorrelated != nil || unclaimed != 0 {
				t.Errorf("%s with %d records of its own: got %+v and %d unclaimed, want %+v", name, keep, full, unclaimed, whole)
			}
			if !reflect.DeepEqual(cut, untouched) {
				t.Errorf("%s with %d records of its own was changed", name, keep)
			}
			var file bytes.Buffer
			if err := (&File{Profiles: []*Profile{full}}).Write(&file, nil); err != nil {
				t.Fatal(err)
			}
			again, err := Read(&file, nil)
			if err != nil || !reflect.DeepEqual(again.Profiles[0].Functions, whole.Functions) {
				t.Errorf("%s with %d records of its own does not survive writing: %v", name, keep, err)
			}
		}
	}
}

func TestCorrelateFindsUnclaimedCounts(t *testing.T) {
	for _, tt := range []struct {
		name, without string
		least, most   int
	}{
		{"mcdc", "in_range", 5, 5}, // four counters and a byte of bitmap
		{"mcdc", "unused", 0, 0},
		{"temporal", "bump", 2, 2},
		{"bytes", "unused", 0, 0}, // and the padding after it
		{"bytes", "bump", 1, 16},
	} {
		_, cut, records := takeRecords(t, tt.name, 0)
		records = slices.DeleteFunc(records, func(r Record) bool { return r.Name == tt.without })
		_, unclaimed, err := cut.Correlate(records)
		if err != nil || len(records) != 5 || unclaimed < tt.least || unclaimed > tt.most {
			t.Errorf("%s without %s: %d unclaimed, %v; want %d to %d", tt.name, tt.without, unclaimed, err, tt.least, tt.most)
		}
	}
}

func TestCorrelateTakesChangedCounts(t *testing.T) {
	_, cut, records := takeRecords(t, "mcdc", 0)
	cut.Flags |= DebugCorrelate
	cut.Uncorrelated.Counters[0] = 99
	full, _, err := cut.Correlate(records)
	if err != nil || full.Functions[0].Counters[0] != 99 || full.Flags != 0 {
		t.Errorf("Correlate = %+v, %v; want a first count of 99 and no flag", full, err)
	}
}

func TestCorrelateRefuses(t *testing.T) {
	first := Record{Name: "first", CounterOffset: 16, NumCounters: 2, BitmapOffset: 1, BitmapSize: 1}
	for _, tt := range []struct {
		record Record
		words  string
	}{
		{Record{NumCounters: 2}, "no name"},
		{Record{Name: "f", NumCounters: 1}, "no counters"}, // only a timestamp
		{Record{Name: "f", NumCounters: 3}, "counters of another"},
		{Record{Name: "f", CounterOffset: 1, NumCounters: 2}, "middle of a counter"},
		{Record{Name: "f", CounterOffset: 32, NumCounters: 2}, "end at 40"},
		{Record{Name: "f", CounterOffset: math.MaxUint64 - 7, NumCounters: 2}, "end at 40"},
		{Record{Name: "f", NumCounters: math.MaxUint32}, "end at 40"},
		{Record{Name: "f", NumCounters: 2, BitmapSize: 2}, "bitmap of another"},
		{Record{Name: "f", NumCounters: 2, BitmapOffset: math.MaxUint64, BitmapSize: 2}, "end at 2"},
	} {
		p := &Profile{Flags: Temporal, Uncorrelated: &Function{Counters: make([]uint64, 5), Bitmap: make([]byte, 2)}}
		_, _, err := p.Correlate([]Record{first, tt.record})
		if !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), tt.words) {
			t.Errorf("Correlate(%+v) gives %v, want ErrMalformed with %q", tt.record, err, tt.words)
		}
	}
	for _, p := range []*Profile{
		{Flags: 1 << 40, Uncorrelated: &Function{Counters: []uint64{1}}},
		{Uncorrelated: &Function{Counters: []uint64{1}, UniformCounters: []uint64{1}}},
	} {
		if _, _, err := p.Correlate(nil); !errors.Is(err, ErrUnsupported) {
			t.Errorf("Correlate of %+v gives %v, want ErrUnsupported", p, err)
		}
	}
}

func BenchmarkCorrelate(b *testing.B) {
	const functions, countersEach = 10_000, 8
	p := &Profile{Uncorrelated: &Function{Counters: make([]uint64, functions*countersEach)}}
	records := make([]Record, functions)
	for i := range records {
		records[i] = Record{Name: "f", CounterOffset: uint64(i) * countersEach * 8, NumCounters: countersEach}
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := p.Correlate(records); err != nil {
			b.Fatal(err)
		}
	}
}
