package profgen_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// A small program, and a recording of it with branch stacks.
const (
	demo     = "../../examples/quickstart/testdata/demo"
	demoData = demo + ".data.gz"
)

func openDemo() *elfload.File {
	bin, err := elfload.Open(demo, nil)
	if err != nil {
		log.Fatal(err)
	}
	return bin
}

func Example() {
	bin, err := elfload.Open(demo, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer bin.Close()

	profile, report, err := profgen.Generate(context.Background(), bin, profgen.Files(demoData), nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	// profile.WriteFile("demo.prof", nil) would give clang its input.
	fmt.Println("counted by", report.Method)
	for f := range profile.Functions() {
		fmt.Println(elfload.Demangle(f.Name()))
	}
	// Output:
	// counted by branches
	// geometry::survey(geometry::Shape const* const*, unsigned int)
	// unsigned int geometry::digitSum<unsigned int>(unsigned int)
	// geometry::Circle::area(unsigned int) const
	// geometry::Square::area(unsigned int) const
	// _start
}

// Hosts count without debug information, and one machine symbolizes the sum.
func ExampleCount() {
	ctx, bin := context.Background(), openDemo()
	defer bin.Close()

	var sum profgen.Unsymbolized
	for range 2 {
		var stored bytes.Buffer
		counts, _, err := profgen.Count(ctx, bin, profgen.Files(demoData), nil)
		if err == nil {
			err = profgen.WriteUnsymbolized(ctx, &stored, counts, bin, nil)
		}
		if err == nil {
			err = sum.Read(&stored, bin, nil)
		}
		if err != nil {
			fmt.Println(err)
			return
		}
	}
	profile, err := sum.Symbolize(ctx, bin, nil)
	fmt.Println(profile.Len(), "functions", err)
	// Output: 5 functions <nil>
}

// The error says what went wrong, and the report where the samples went.
func ExampleReport() {
	bin := openDemo()
	defer bin.Close()

	text := "PERF_RECORD_MMAP2 7/7: [0x5000(0x1000) @ 0 00:00 0 0]: r-xp /bin/other\n" +
		"5010 0x5020/0x5010/P/-/-/0 0x5020/0x5010/P/-/-/0\n"
	recordings := []profgen.Recording{{Name: "perf.txt", Reader: strings.NewReader(text)}}
	_, report, err := profgen.Generate(context.Background(), bin, recordings, nil)
	fmt.Println(errors.Is(err, profgen.ErrNoSamples), report.DroppedFor(profgen.OtherBinary))
	// Output: true 1
}
