// A mixed Go workload, most of it in the standard library: it encodes and decodes
// JSON, matches regular expressions, parses Go, sorts and compresses.
//
//	index ROUNDS    prints a checksum that every build must agree on
//
// If CPU_PROFILE names a file, the program writes its own profile there.
package main

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"math/rand"
	"os"
	"regexp"
	"runtime/pprof"
	"sort"
	"strconv"
)

type entry struct {
	Name  string
	Size  int
	Score float64
	Tags  []string
}

var (
	words   = []string{"alpha", "beta", "gamma", "delta", "read", "write", "open", "close"}
	pattern = regexp.MustCompile(`(read|write)_[a-z]+\d*7`)
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func round(random *rand.Rand, packer *flate.Writer) (sum int) {
	word := func() string { return words[random.Intn(len(words))] }
	entries := make([]entry, 400)
	for i := range entries {
		name := fmt.Sprintf("%s_%s%d", word(), word(), random.Intn(1000))
		entries[i] = entry{name, random.Intn(1 << 20), random.Float64(), []string{word(), word()}}
	}
	text, err := json.Marshal(entries)
	check(err)
	var decoded []entry
	check(json.Unmarshal(text, &decoded))
	sort.Slice(decoded, func(i, j int) bool { return decoded[i].Name < decoded[j].Name })
	sum += len(pattern.FindAll(text, -1))

	source := []byte("package p\n")
	for _, e := range decoded {
		source = fmt.Appendf(source, "func %s(x int) int { if x > %d { return %s(x - 1) }; return x }\n", e.Name, e.Size, e.Tags[0])
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", source, 0)
	check(err)
	ast.Inspect(file, func(ast.Node) bool {
		sum++
		return true
	})

	var packed bytes.Buffer
	packer.Reset(&packed)
	_, err = packer.Write(text)
	check(err)
	check(packer.Close())
	return sum + packed.Len()
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: index ROUNDS")
	}
	rounds, err := strconv.Atoi(os.Args[1])
	check(err)
	if path := os.Getenv("CPU_PROFILE"); path != "" {
		file, err := os.Create(path)
		check(err)
		check(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	packer, err := flate.NewWriter(nil, flate.DefaultCompression)
	check(err)
	random := rand.New(rand.NewSource(1))
	sum := 0
	for range rounds {
		sum += round(random, packer)
	}
	fmt.Println(sum)
}
