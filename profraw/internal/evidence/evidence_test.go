package evidence

import (
	"math/rand/v2"
	"testing"
)

// The hashes are those that clang 22 gave to real functions.
func TestKind(t *testing.T) {
	type kind struct{ ir, frontEnd bool }
	var (
		isIR       = kind{ir: true}
		isFrontEnd = kind{frontEnd: true}
		untold     = kind{}
		straight   = Record{Hash: 742261418966908927, NumCounters: 1}
		loop       = Record{Hash: 618221438152379972, NumCounters: 4}
		longChain  = Record{Hash: 934653113633890294, NumCounters: 3}
		digest     = Record{Hash: 1082433965934281425, NumCounters: 10}
	)
	for _, tt := range []struct {
		name        string
		records     []Record
		counterSize int
		want        kind
	}{
		{"no records", nil, 8, untold},
		{"IR with no branch", []Record{straight}, 8, isIR},
		{"IR with a loop and an indirect call", []Record{loop}, 8, isIR},
		{"context-sensitive IR", []Record{{Hash: loop.Hash | contextBit, NumCounters: 4}}, 8, isIR},
		{"IR that only a wide search finds", []Record{longChain}, 8, untold},
		{"IR with 45 selects", []Record{{Hash: 1140085477567627263, NumCounters: 46}}, 8, untold},
		{"IR with 50 indirect calls", []Record{{Hash: 1136435459203792895, NumCounters: 1}}, 8, untold},
		{"IR with 60 copies of memory", []Record{{Hash: 1093991741175889919, NumCounters: 1}}, 8, untold},
		{"IR among functions that no search finds", []Record{digest, straight, digest}, 8, untold},
		{"mostly IR", []Record{straight, loop, {Hash: 0x18, NumCounters: 1}}, 8, isIR},
		{"a function with no statement", []Record{{Hash: 0, NumCounters: 1}}, 1, isFrontEnd},
		{"a function that returns", []Record{{Hash: 0x18, NumCounters: 1}, digest}, 1, isFrontEnd},
		{"a digest of 64 bits", []Record{{Hash: digest.Hash | 1<<63, NumCounters: 10}}, 1, isFrontEnd},
		{"a digest of 60 bits", []Record{digest}, 8, isFrontEnd},
		{"a digest of 60 bits, or block coverage", []Record{digest}, 1, untold},
		{"a huge function", []Record{{Hash: digest.Hash, NumCounters: 5000}}, 8, untold},
	} {
		got := kind{ir: AreIR(tt.records)}
		got.frontEnd = !got.ir && AreFrontEnd(tt.records, tt.counterSize)
		if got != tt.want {
			t.Errorf("%s: got %+v, want %+v", tt.name, got, tt.want)
		}
	}
}

func TestDigestsSeldomLookLikeIR(t *testing.T) {
	const trials = 20_000
	random := rand.New(rand.NewPCG(1, 2))
	edges := newEdgeTable()
	found := 0
	for range trials {
		if edges.search(Record{Hash: random.Uint64() >> 4, NumCounters: 1 + random.Uint32N(10)}, narrow[0]) {
			found++
		}
	}
	if found > trials/5000 {
		t.Errorf("%d of %d random digests pass the narrow search", found, trials)
	}
}

func TestCounterSize(t *testing.T) {
	at := func(offset int64, counters uint32) Record { return Record{Offset: offset, NumCounters: counters} }
	for _, tt := range []struct {
		name        string
		records     []Record
		sectionSize int64
		want        int
	}{
		{"no records", nil, 8, 0},
		{"bytes", []Record{at(0, 3), at(3, 2)}, 5, 1},
		{"bytes, padded", []Record{at(0, 3), at(3, 2), at(5, 1)}, 64, 1},
		{"bytes after timestamps", []Record{at(0, 11), at(16, 9)}, 25, 1},
		{"words, out of order", []Record{at(24, 2), at(0, 3)}, 40, 8},
		{"words, one weak", []Record{at(0, 1), at(8, 2), at(8, 2)}, 24, 8},
		{"words, cut short", []Record{at(0, 1), at(8, 2), at(24, 4)}, 32, 8},
		{"one word, or a padded byte", []Record{at(0, 1)}, 8, 0},
		{"far apart", []Record{at(0, 1), at(100, 1)}, 200, 0},
	} {
		if got := CounterSize(tt.records, tt.sectionSize); got != tt.want {
			t.Errorf("%s: CounterSize = %d, want %d", tt.name, got, tt.want)
		}
	}
}
