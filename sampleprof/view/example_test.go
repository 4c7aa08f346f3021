package view_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/view"
)

const text = `main:1100:1
 2: 100 _ZN3app5parseEPKc:100
 3: _ZN3app4hashEi:300
  1: 300
_ZN3app5parseEPKc:600:100
 1: 100
 4.2: 500
`

func ExampleWriteOverview() {
	p, err := sampleprof.Read(strings.NewReader(text), nil) // or ReadFile
	if err != nil {
		log.Fatal(err)
	}
	if err := view.WriteOverview(os.Stdout, p, nil); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1000 samples, 3 functions
	//
	//  share  samples  hottest functions, in all their copies
	//  60.0%      600  app::parse(char const*)
	//  30.0%      300  app::hash(int)
	//  10.0%      100  main
	//
	//  share  samples  hottest lines, from the function's start
	//  50.0%      500  app::parse(char const*) +4.2
	//  30.0%      300  app::hash(int) +1
	//  10.0%      100  app::parse(char const*) +1
	//  10.0%      100  main +2
	//
	//  share    calls  hottest calls
	// 100.0%      100  main -> app::parse(char const*)
	//             300  main -> app::hash(int) (inlined)
}

func ExamplePprof() {
	p, err := sampleprof.Read(strings.NewReader(text), nil)
	if err != nil {
		log.Fatal(err)
	}
	converted := view.Pprof(p, &view.PprofOptions{InferCallers: true})
	// converted.Write(file) writes what go tool pprof reads.
	for _, sample := range converted.Sample {
		fmt.Print(sample.Value[0])
		for _, location := range sample.Location {
			for _, line := range location.Line {
				fmt.Printf(" in %s", line.Function.Name)
			}
		}
		fmt.Println()
	}
	// Output:
	// 100 in app::parse(char const*) in main
	// 500 in app::parse(char const*) in main
	// 100 in main
	// 300 in app::hash(int) in main
}
