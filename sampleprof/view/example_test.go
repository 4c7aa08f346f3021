package view_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
	"github.com/pgokit/pgokit/sampleprof/view"
)

// demoProfile makes the profile of a small C++ program from a recording of it.
// For a profile in a file, use sampleprof.ReadFile.
func demoProfile() *sampleprof.Profile {
	const demo = "../../examples/quickstart/testdata/demo"
	bin, err := elfload.Open(demo, nil)
	if err != nil {
		log.Panic(err)
	}
	defer bin.Close()
	profile, _, err := profgen.Generate(context.Background(), bin, profgen.Files(demo+".data.gz"), nil)
	if err != nil {
		log.Panic(err)
	}
	return profile
}

func ExampleWriteOverview() {
	if err := view.WriteOverview(os.Stdout, demoProfile(), &view.OverviewOptions{Rows: 3}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 91633 samples, 8 functions
	//
	//  share  samples  hottest functions, in all their copies
	//  60.8%    55698  unsigned int geometry::digitSum<unsigned int>(unsigned int)
	//  28.8%    26371  geometry::survey(geometry::Shape const* const*, unsigned int)
	//   5.1%     4684  geometry::next(unsigned int)
	//
	//  share  samples  hottest lines, from the function's start
	//  17.7%    16230  geometry::digitSum<unsigned int> +2.1
	//  17.7%    16230  geometry::digitSum<unsigned int> +2.2
	//  17.7%    16230  unsigned int geometry::digitSum<unsigned int>(unsigned int) +3
	//
	//  share    calls  hottest calls
	//  58.3%     4312  geometry::survey -> geometry::Square::area(unsigned int) const
	//  33.1%     2444  geometry::survey -> geometry::digitSum<unsigned int>
	//   7.9%      586  geometry::survey -> geometry::Circle::area(unsigned int) const
}

// Print each call stack of the flame graph, with its samples.
func ExamplePprof() {
	converted := view.Pprof(demoProfile(), &view.PprofOptions{InferCallers: true})

	// converted.Write(file) would save it for go tool pprof.
	samples := make(map[string]int64)
	for _, sample := range converted.Sample {
		var stack []string
		for _, location := range sample.Location {
			for _, line := range location.Line {
				name, _, _ := strings.Cut(line.Function.Name, "(")
				stack = append(stack, name)
			}
		}
		slices.Reverse(stack)
		samples[strings.Join(stack, " > ")] += sample.Value[0]
	}
	for _, stack := range slices.Sorted(maps.Keys(samples)) {
		fmt.Println(samples[stack], stack)
	}
	// Output:
	// 138 _start
	// 26371 _start > geometry::survey
	// 571 _start > geometry::survey > geometry::Circle::area
	// 4171 _start > geometry::survey > geometry::Square::area
	// 4684 _start > geometry::survey > geometry::next
	// 55698 _start > geometry::survey > unsigned int geometry::digitSum<unsigned int>
}

const text = `main:1100:1
 2: 100 _ZN3app5parseEPKc:100
 3: _ZN3app4hashEi:300
  1: 300
_ZN3app5parseEPKc:600:100
 1: 100
 4.2: 500
`

// This profile is small enough to find each of its lines in the overview.
func ExampleWriteOverview_text() {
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
