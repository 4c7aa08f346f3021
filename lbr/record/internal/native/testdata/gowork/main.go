// Gowork never ends, and spreads the time of its first thread over the runtime and the standard library.
package main

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

var (
	random     = rand.New(rand.NewPCG(1, 2))
	sink       atomic.Int64
	pattern    = regexp.MustCompile(`(\d+)\.\d*7 `)
	deflate, _ = flate.NewWriter(nil, flate.BestSpeed)
)

func init() { runtime.LockOSThread() }

// observe makes a branch depend on the bits of a result.
func observe(x int) {
	if bits.OnesCount(uint(x))%2 == 1 {
		sink.Add(1)
	}
}

func collections() {
	counts := make(map[int]int)
	var values []int
	for range 1000 {
		values = append(values, random.IntN(5000))
	}
	slices.Sort(values)
	for _, v := range values[:200] {
		counts[v/8]++
	}
	observe(len(counts))
}

func text() {
	var all bytes.Buffer
	for range 60 {
		fmt.Fprintf(&all, "%v %x é%q ", random.Float64()*1000, random.Uint32(), "word")
	}
	for word := range strings.FieldsSeq(all.String()) {
		x, _ := strconv.ParseFloat(word, 64)
		observe(int(x*1e6) + strings.Index(word, "7f") + strings.Compare(word, "5"))
	}
	observe(len(pattern.FindAll(all.Bytes(), 5)) + bytes.Count(all.Bytes(), []byte("1")))
	observe(int(crc32.Checksum(all.Bytes()[:100], crc32.MakeTable(crc32.Castagnoli))))
	var packed bytes.Buffer
	deflate.Reset(&packed)
	deflate.Write(all.Bytes())
	deflate.Close()
	observe(packed.Len())
}

type tree struct {
	Weight   float64
	Children []*tree
}

func grow(depth int) *tree {
	t := &tree{Weight: random.NormFloat64()}
	for range depth {
		t.Children = append(t.Children, grow(depth-1))
	}
	return t
}

func trees() {
	defer func() { observe(len(fmt.Sprint(recover()))) }()
	encoded, _ := json.Marshal(grow(4))
	var decoded tree
	json.Unmarshal(encoded, &decoded)
	observe(int(decoded.Children[random.IntN(5)].Weight * 1e9))
}

func numbers() {
	for range 300 {
		x := random.Float64() * 50
		observe(int(math.Float64bits(math.Sin(x) + math.Exp(x)*math.Log(x) + math.Floor(x) + math.Pow(x, 0.7))))
	}
	power := new(big.Int).Exp(big.NewInt(random.Int64()), big.NewInt(90), nil)
	observe(int(crc32.Checksum([]byte(power.String()), crc32.MakeTable(crc32.Koopman))))
}

func main() {
	jobs := []func(){collections, text, trees, numbers}
	for {
		jobs[random.IntN(len(jobs))]()
	}
}
