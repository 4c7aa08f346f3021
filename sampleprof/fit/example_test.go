package fit_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof/fit"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// A small C++ program and a recording of it. In the edited program, one function has
// been renamed, and another has gained two lines.
const (
	demo       = "../../examples/quickstart/testdata/demo"
	demoData   = demo + ".data.gz"
	editedDemo = "testdata/edited-demo"
)

// Make a profile, and check it against the program before and after an edit.
func Example() {
	ctx := context.Background()
	recorded, err := elfload.Open(demo, nil)
	if err != nil {
		log.Panic(err)
	}
	defer recorded.Close()
	profile, _, err := profgen.Generate(ctx, recorded, profgen.Files(demoData), nil)
	if err != nil {
		log.Panic(err)
	}

	edited, err := elfload.Open(editedDemo, nil)
	if err != nil {
		log.Panic(err)
	}
	defer edited.Close()
	for _, bin := range []*elfload.File{recorded, edited} {
		report, err := fit.Check(ctx, profile, []*elfload.File{bin}, nil)
		if err != nil {
			log.Panic(err)
		}
		fmt.Print(report)
	}
	// Output:
	// 100.0% of the profile fits, by lines
	// 41.1% of the profile fits, by lines
	//    58.2%  unsigned int geometry::digitSum<unsigned int>(unsigned int): lines or call sites moved (offset 2 is now 4)
	//     0.6%  geometry::Circle::area(unsigned int) const: gone
}

// Check a profile in any format, here LLVM's text.
func ExampleCheckReader() {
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
