package sampleprof_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pgokit/pgokit/sampleprof"
)

// Build a profile from your own counts, and write it for the compiler.
func Example() {
	var p sampleprof.Profile
	f := p.AddFunction("main")
	f.Head = 1
	f.AddSamples(sampleprof.Location{Line: 2}, 500)
	f.AddCall(sampleprof.Location{Line: 2}, "parse", 500)
	f.AddInlinee(sampleprof.Location{Line: 3}, "hash").AddSamples(sampleprof.Location{Line: 1}, 480)
	f.RecomputeTotal()

	if err := p.Write(os.Stdout, &sampleprof.WriteOptions{Format: sampleprof.Text}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// main:980:1
	//  2: 500 parse:500
	//  3: hash:480
	//   1: 480
}

// List the lines that the compiler will take to be hot.
func ExampleReadFile() {
	p, err := sampleprof.ReadFile("testdata/llvm/lines.ext", nil)
	if err != nil {
		log.Fatal(err)
	}
	hot := p.Summary().HotThreshold()
	for f := range p.Functions() {
		for loc, count := range f.Lines() {
			if count >= hot {
				fmt.Printf("%v+%v: %d\n", f, loc, count)
			}
		}
	}
	// Output:
	// _Z4scanPKc+1: 1900
	// main+2.1: 900
	// main+3: 900
	// parse+0: 600
	// parse+2.4096: 1700
}

// Let today's profile count three times as much as yesterday's.
func ExampleProfile_Merge() {
	var merged sampleprof.Profile
	for _, input := range []struct {
		text   string
		weight uint64
	}{
		{"main:100:1\n 1: 100\n", 1},
		{"main:30:1\n 1: 10\n 2: 20\n", 3},
	} {
		p, err := sampleprof.Read(strings.NewReader(input.text), nil)
		if err != nil {
			log.Fatal(err)
		}
		if err := merged.Merge(p, input.weight); err != nil {
			log.Fatal(err)
		}
	}
	for loc, count := range merged.Function("main").Lines() {
		fmt.Println(loc, count)
	}
	// Output:
	// 1 130
	// 2 60
}

// Add up the profiles of many hosts, although one of them sent none.
func ExampleMerge() {
	inputs := []sampleprof.Input{
		{Path: "testdata/llvm/lines.ext"},
		{Path: "testdata/llvm/lines.text", Weight: 3},
		{Path: "testdata/missing.prof"},
	}
	merged, report, err := sampleprof.Merge(context.Background(), inputs, &sampleprof.MergeOptions{SkipBadInputs: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("inputs merged:", report.Merged)
	for _, failure := range report.Failed {
		fmt.Println("passed over:", failure.Path)
	}
	samples, _ := merged.Function("main").Samples(sampleprof.Location{Line: 3})
	fmt.Println("samples of main+3:", samples)
	// Output:
	// inputs merged: 2
	// passed over: testdata/missing.prof
	// samples of main+3: 3600
}

// Tell whether the profile that a build uses has gone stale.
func ExampleProfile_Overlap() {
	var inUse, fresh sampleprof.Profile
	inUse.AddFunction("parse").AddSamples(sampleprof.Location{Line: 1}, 1000)
	fresh.AddFunction("parse").AddSamples(sampleprof.Location{Line: 1}, 40)
	fresh.AddFunction("decompress").AddSamples(sampleprof.Location{Line: 4}, 10)

	o, err := inUse.Overlap(&fresh)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("similarity %.2f\n", o.Similarity)
	for d := range o.Details() {
		if d.Base == nil {
			fmt.Println("new:", d.Test)
		}
	}
	// Output:
	// similarity 0.72
	// new: decompress
}

// Fold cold contexts into their functions, and turn the others into inlinees.
func ExampleProfile_Nest() {
	p, err := sampleprof.Read(strings.NewReader(`
[main]:902:1
 1: 900 parse:900
 2: 2 parse:2
[main:1 @ parse]:2700:900
 1: 2700
[main:2 @ parse]:6:2
 1: 6
`), nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := p.TrimContexts(&sampleprof.TrimOptions{Threshold: 100, Merge: true}); err != nil {
		log.Fatal(err)
	}
	if err := p.Nest(nil); err != nil {
		log.Fatal(err)
	}
	if err := p.Write(os.Stdout, &sampleprof.WriteOptions{Format: sampleprof.Text}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// main:2702:1
	//  2: 2 parse:2
	//  1: parse:2700
	//   1: 2700
	// parse:6:2
	//  1: 6
}

func ExampleGUID() {
	fmt.Println(sampleprof.GUID("main"))
	// Output: 15822663052811949562
}
