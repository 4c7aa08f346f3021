package gopgo_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof/gopgo"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// A small C++ program, and a recording of it with branch stacks.
const (
	demo     = "../../examples/quickstart/testdata/demo"
	demoData = demo + ".data.gz"
)

func demoProfile() (*profile.Profile, error) {
	bin, err := elfload.Open(demo, nil)
	if err != nil {
		return nil, err
	}
	defer bin.Close()
	counts, _, err := profgen.Count(context.Background(), bin, profgen.Files(demoData), nil)
	if err != nil {
		return nil, err
	}
	return gopgo.Symbolize(context.Background(), counts, bin, nil)
}

func Example() {
	ctx := context.Background()
	bin, err := elfload.Open(demo, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer bin.Close()

	counts, _, err := profgen.Count(ctx, bin, profgen.Files(demoData), nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	prof, err := gopgo.Symbolize(ctx, counts, bin, nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	// gopgo.WriteFile("default.pgo", prof, nil) would save it for go build.
	if err := gopgo.Write(io.Discard, prof, nil); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("for the compiler:", prof.SampleType[0].Type)
	fmt.Println("for people:", prof.DefaultSampleType)
	// Output:
	// for the compiler: samples
	// for people: instructions
}

// The samples with a value of the first type are the calls, as the Go compiler
// reads them.
func ExampleSymbolize() {
	prof, err := demoProfile()
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range prof.Sample {
		if s.Value[0] == 0 {
			continue
		}
		callee, caller := s.Location[0].Line[0], s.Location[1].Line[0]
		if strings.HasPrefix(caller.Function.Name, "geometry::survey") {
			fmt.Printf("line +%d calls %s\n", caller.Line-caller.Function.StartLine, callee.Function.Name)
		}
	}
	// Output:
	// line +3 calls geometry::next(unsigned int)
	// line +4 calls geometry::Circle::area(unsigned int) const
	// line +4 calls geometry::Square::area(unsigned int) const
	// line +5 calls unsigned int geometry::digitSum<unsigned int>(unsigned int)
}
