package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A program is a workload to measure.
type program struct {
	name   string
	source string // The path is absolute.
	needs  []need
}

// A need is a file or a command, with the Debian package that has it.
type need struct{ what, debianPackage string }

// ownPrograms are the programs in testdata, with the files that they include or read.
var ownPrograms = []struct {
	file  string
	needs []need
}{
	{"app.cpp", []need{
		{"/usr/include/nlohmann/json.hpp", "nlohmann-json3-dev"},
		{"/usr/include/fmt/format.h", "libfmt-dev"},
		{"/usr/include/stb/stb_image.h", "libstb-dev"},
	}},
	{"font.c", []need{
		{"/usr/include/stb/stb_truetype.h", "libstb-dev"},
		{"/usr/include/stb/stb_image_resize.h", "libstb-dev"},
		{"/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf", "fonts-dejavu-core"},
	}},
	{"js.c", []need{{"/usr/share/duktape/duktape.c", "duktape-dev"}}},
	{"query.cpp", nil},
	{"sheet.rs", nil},
	{"index.go", nil},
}

// findPrograms returns the programs of the given source files, or, if there are none,
// those in the directory testdata whose language is wanted.
func findPrograms(sources []string, testdata string, wanted func(program) bool) ([]program, error) {
	needs := make(map[string][]need)
	var ownSources []string
	for _, own := range ownPrograms {
		source := filepath.Join(testdata, own.file)
		needs[source] = own.needs
		if wanted(program{source: source}) {
			ownSources = append(ownSources, source)
		}
	}
	if len(sources) == 0 {
		sources = ownSources
	}

	var programs []program
	taken := make(map[string]bool)
	for _, source := range sources {
		source, err := filepath.Abs(source)
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(source); err != nil {
			return nil, err
		}
		if !wanted(program{source: source}) {
			return nil, fmt.Errorf("none of the compilers that are measured takes %s", source)
		}
		name := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
		if taken[name] {
			return nil, fmt.Errorf("two programs are called %s, and the tables could not tell them apart", name)
		}
		taken[name] = true
		programs = append(programs, program{name: name, source: source, needs: needs[source]})
	}
	return programs, nil
}

func (p program) isC() bool { return filepath.Ext(p.source) == ".c" }

// compiler returns the name of clang for the program's language.
func (p program) compiler() string {
	if p.isC() {
		return "clang"
	}
	return "clang++"
}
