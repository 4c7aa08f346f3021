// Goapp is a workload with calls of many kinds. Given a path, it writes its own CPU profile there.
package main

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"go/format"
	"iter"
	"log"
	"os"
	"regexp"
	"runtime/pprof"
	"slices"
	"sort"
	"sync"
	"time"
)

type shape interface{ area() uint64 }

type square struct{ side uint64 }

func (s square) area() uint64 { return churn(s.side * s.side) }

// churn is too large to be inlined without a profile.
func churn(x uint64) uint64 {
	for i := range uint64(12) {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
		x += i * 0x9e3779b97f4a7c15
		x ^= x >> 31
		x *= 0xbf58476d1ce4e5b9
		x ^= x >> 27
		x *= 0x94d049bb133111eb
		x ^= x >> 33
		x += x<<3 ^ x>>5 ^ x<<7 ^ x>>11
		x -= x<<2 ^ x>>9 ^ x<<21 ^ x>>43
	}
	return x
}

func small(x uint64) uint64 { return x*x/(x|1) + 1 }

//go:noinline
func digest(x uint64) uint64 {
	for range 20 {
		x = x*6364136223846793005 + x>>29
	}
	return x
}

func fold[T any](items []T, f func(T) uint64) (sum uint64) {
	for _, item := range items {
		sum += f(item)
	}
	return sum
}

func upTo(n uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i := range n {
			if !yield(digest(i)) {
				return
			}
		}
	}
}

func hot(shapes []shape) uint64 {
	var sum uint64
	for i := range uint64(20000) {
		// inside hot
		sum += churn(i)
		sum += digest(sum)
		sum += small(sum)
		sum += shapes[i%2].area()
	}
	return sum
}

var mu sync.Mutex

func order(keys []uint64) uint64 {
	mu.Lock()
	defer mu.Unlock()
	sort.Slice(keys, func(i, j int) bool { return digest(keys[i]) < digest(keys[j]) })
	return keys[0]
}

// Where stirrer is inlined, its literal has another name.
//
//go:noinline
func stirrer(salt uint64) func(uint64) uint64 {
	return func(x uint64) uint64 { return digest(x + salt) }
}

var stir func(uint64) uint64

func stirred() (sum uint64) {
	for i := range uint64(20000) {
		stir = stirrer(i)
		sum += stir(sum)
	}
	return sum
}

func mixed() uint64 {
	var keys []uint64
	for key := range upTo(1000) {
		keys = append(keys, churn(key))
	}
	return order(keys) + fold(slices.Sorted(slices.Values(keys)), func(key uint64) uint64 { return churn(key) })
}

var words = regexp.MustCompile(`[a-z]+[0-9]{2,}`)

func library() uint64 {
	table := make(map[string][]int)
	for i := range 200 {
		table[fmt.Sprint("key", i)] = []int{i, i * i}
	}
	text, _ := json.Marshal(table)
	_ = json.Unmarshal(text, &table)
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.DefaultCompression)
	_, _ = w.Write(text)
	_ = w.Close()
	source, _ := format.Source(bytes.Repeat([]byte("func f(a,b int)int{if a>b{return a};return f(b,a)+1}\n"), 40))
	return uint64(packed.Len() + len(words.FindAll(text, -1)) + len(source))
}

func cold(path string) {
	// inside cold
	file, err := os.Create(path)
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) > 1 {
		cold(os.Args[1])
		defer pprof.StopCPUProfile()
	}
	var sum uint64
	for start := time.Now(); time.Since(start) < 2*time.Second; {
		sum += hot([]shape{square{3}, &square{4}})
		sum += stirred()
		sum += mixed()
		sum += library()
	}
	fmt.Println(sum)
}
