package bolt_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof/bolt"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// A small C++ program, and a recording of it with branch stacks.
const (
	demo     = "../../examples/quickstart/testdata/demo"
	demoData = demo + ".data.gz"
)

// Turn a recording into the profile that llvm-bolt reads.
func Example() {
	ctx := context.Background()
	bin, err := elfload.Open(demo, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer bin.Close()

	counts, _, err := profgen.Count(ctx, bin, profgen.Files(demoData), &profgen.CountOptions{FlatBranches: true})
	if err != nil {
		fmt.Println(err)
		return
	}
	// This program was linked without --emit-relocs, which is otherwise an error.
	var text strings.Builder
	if err := bolt.Write(ctx, &text, counts, bin, &bolt.Options{WithoutRelocations: true}); err != nil {
		fmt.Println(err)
		return
	}
	// llvm-bolt --pa -data=FILE reads this.
	for _, line := range strings.Split(text.String(), "\n")[:3] {
		fmt.Println(line)
	}
	// Output:
	// T 201244 201257 20127a 47
	// T 201255 201290 20129c 46
	// T 20127a 201350 201355 4171
}

// Find out before recording that a binary must be linked again.
func ExampleCheck() {
	bin, err := elfload.Open(demo, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer bin.Close()

	if err := bolt.Check(bin, nil); errors.Is(err, bolt.ErrUnfit) {
		fmt.Println(err)
	}
	// Output:
	// BOLT cannot use the binary: ../../examples/quickstart/testdata/demo has no relocations; link it with -Wl,--emit-relocs, or do without moving its functions (Options.WithoutRelocations)
}
