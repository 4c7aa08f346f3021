package sampleprof_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pgokit/pgokit/sampleprof"
)

func ExampleProfile_AdaptToGCC() {
	profile, err := sampleprof.Read(strings.NewReader(`
hash:1500:500
 1.1: 500
 1.2: 1000
hash.constprop.0:200:200
 1.1: 200
`), nil)
	if err != nil {
		log.Fatal(err)
	}
	notes, err := profile.AdaptToGCC(12)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(notes)
	// The format sampleprof.GCC would write it for gcc -fauto-profile.
	if err := profile.Write(os.Stdout, &sampleprof.WriteOptions{Format: sampleprof.Text}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// [GCC 12 ignores discriminators, so each line has the count of its hottest block]
	// hash:1200:700
	//  1: 1200
}
