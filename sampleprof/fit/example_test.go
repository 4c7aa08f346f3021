package fit_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof/fit"
)

func Example() {
	// Since this was recorded, step has gained a line, and twig has been renamed.
	profile := strings.NewReader(`step:900:100
 0: 100
 1: 100
 2: 50 opaque:50
 3: mix:400
  2: 150
twig:400:50
 1: 50
relay:1000:275
 1: 275
 3: 275 leaf:275
`)
	bin, err := elfload.Open("../profgen/testdata/pie/app", nil)
	if err != nil {
		log.Fatal(err)
	}
	report, err := fit.CheckReader(context.Background(), profile, []*elfload.File{bin}, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer bin.Close()
	fmt.Print(report)
	// Output:
	// 75.0% of the profile fits, by lines
	//    20.0%  step: lines or call sites moved (offset 2 is now 3)
	//     5.0%  twig: gone
}
