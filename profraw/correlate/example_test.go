package correlate_test

import (
	"context"
	"fmt"
	"log"

	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/correlate"
	"github.com/pgokit/pgokit/profraw/profdata"
)

// Give a raw profile that holds only counters its functions.
func Example() {
	// The directory has the debug files of several programs.
	binaries, err := correlate.Open(context.Background(), []string{"testdata"}, nil)
	if err != nil {
		log.Fatal(err)
	}
	file, err := profraw.ReadFile("testdata/coverage.profraw", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, countersOnly := range file.Profiles {
		records, err := binaries.Records(countersOnly)
		if err != nil {
			log.Fatal(err)
		}
		p, unclaimed, err := countersOnly.Correlate(records)
		if err != nil {
			log.Fatal(err)
		}
		for _, fn := range p.Functions {
			fmt.Println(fn.Name, fn.Counters)
		}
		fmt.Println("counts of no function:", unclaimed)
	}
	// Output:
	// bump [8]
	// unused [0 0]
	// tally.c:halve [4]
	// in_range [12 11 8 5]
	// copy [6]
	// main [1 12 6 2]
	// counts of no function: 0
}

// Package profdata takes the same steps itself when it is given the binaries.
func ExampleOpen() {
	binaries, err := correlate.Open(context.Background(), []string{"testdata"}, nil)
	if err != nil {
		log.Fatal(err)
	}
	profile, err := profdata.ReadFile("testdata/coverage.profraw", &profdata.ReadOptions{Binaries: binaries})
	if err != nil {
		log.Fatal(err)
	}
	// profile.WriteFile("app.profdata", nil) would save it for the compiler.
	for _, fn := range profile.Functions {
		fmt.Println(fn.Name, fn.Counters)
	}
	// Output:
	// bump [8]
	// unused [0 0]
	// tally.c:halve [4]
	// in_range [12 11 8 5]
	// copy [6]
	// main [1 12 6 2]
}
