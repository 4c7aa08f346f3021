package profdata_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pgokit/pgokit/profraw/profdata"
)

// A run of a program built by clang 14 and one by clang 22 become one profile
// that both compilers read.
func Example() {
	p, report, err := profdata.Merge(context.Background(), []profdata.Input{
		{Path: "../testdata/ir14.profraw"},
		{Path: "../testdata/ir.profraw", Weight: 10},
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Merged, "inputs,", len(report.Conflicts), "conflicts")
	fmt.Println(p.Functions[0].Name, p.Functions[0].Counters)

	// p.WriteFile("app.profdata", nil) would save it, in this indexed version.
	version, _ := p.SuitedVersion()
	fmt.Println("version", version)
	// Output:
	// 2 inputs, 0 conflicts
	// bump [88]
	// version 7
}

// A service adds profiles as they arrive. The counts of another build are
// reported, and never mixed in.
func ExampleMerger() {
	var m profdata.Merger
	for _, upload := range []struct{ host, text string }{
		{"east", "parse\n7\n2\n10\n4\n"},
		{"west", "parse\n7\n2\n5\n1\n"},
		{"canary", "parse\n7\n3\n9\n9\n9\n"},
	} {
		p, err := profdata.Read(strings.NewReader(upload.text), nil)
		if err == nil {
			err = m.Add(upload.host, p, 1)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(m.Report().Conflicts[0])
	if err := m.Profile().Write(os.Stdout, &profdata.WriteOptions{Format: profdata.Text}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// canary: function "parse" differs in its counters from the one in east; records left out: 1
	// parse
	// # Func Hash:
	// 7
	// # Num Counters:
	// 2
	// # Counter Values:
	// 15
	// 5
}

func ExampleProfile_Summary() {
	p, err := profdata.ReadFile("../testdata/ir.profdata", nil)
	if err != nil {
		log.Fatal(err)
	}
	s := p.Summary(&profdata.SummaryOptions{Cutoffs: []uint32{600_000}})
	fmt.Printf("%d of %d counters make up 60%% of the total %d\n", s.Cutoffs[0].Counters, s.Counters, s.Total)
	// Output: 3 of 10 counters make up 60% of the total 53
}

func ExampleProfile_Overlap() {
	base := &profdata.Profile{Functions: []profdata.Function{{Name: "f", Counters: []uint64{75, 25}}}}
	test := &profdata.Profile{Functions: []profdata.Function{{Name: "f", Counters: []uint64{500, 500}}}}
	overlap, err := base.Overlap(test, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(overlap.Counters.Overlap)
	// Output: 0.75
}
