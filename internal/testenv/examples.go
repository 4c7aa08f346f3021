package testenv

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// SkipExamples keeps a package's Examples from running, and prints why. It is for
// TestMain, since an Example cannot skip itself.
func SkipExamples(why error) {
	if !flag.Parsed() {
		flag.Parse()
	}
	pattern := "^Example"
	if given := flag.Lookup("test.skip").Value.String(); given != "" {
		pattern = given + "|" + pattern
	}
	if err := flag.Set("test.skip", pattern); err != nil {
		panic(err)
	}
	fmt.Println("skipping the Examples:", why)
}

// SkipExamplesWithoutDemo calls [SkipExamples] if the program of examples/quickstart
// cannot run. It is built for x86-64, and is not executable in Go's module cache.
func SkipExamplesWithoutDemo() {
	demo := filepath.Join(Root(), "examples", "quickstart", "testdata", "demo")
	info, err := os.Stat(demo)
	if runtime.GOARCH != "amd64" || err == nil && info.Mode()&0o111 == 0 {
		SkipExamples(fmt.Errorf("%s cannot run here", demo))
	}
}
