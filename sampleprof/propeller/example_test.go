package propeller_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/propeller"
)

// The binary is a small C++ program that was built with -fbasic-block-address-map. Its counts
// were stored; profgen.Count makes them from a recording.
func Example() {
	counts, err := lbr.ReadFile("testdata/throws.counts", nil)
	if err != nil {
		log.Fatal(err)
	}
	bin, err := elfload.Open("testdata/throws", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer bin.Close()

	opts := &propeller.Options{Note: func(text string) { log.Print(text) }}
	prof, err := propeller.Layout(context.Background(), counts, bin, opts)
	if err != nil {
		fmt.Println(err)
		return
	}
	// prof.WriteDir("profiles") would save both files for the rebuild.
	if err := prof.WriteClusters(os.Stdout); err != nil {
		fmt.Println(err)
	}
	if err := prof.WriteOrder(os.Stdout); err != nil {
		fmt.Println(err)
	}
	// Output:
	// v1
	// f main
	// c 0 2 1
	// f stormy
	// c 0 2 4 3 1
	// f calm
	// c 0 1 2
	// f may_throw
	// c 0 2 1
	// main
	// stormy
	// calm
	// may_throw
	// calm.cold
}
