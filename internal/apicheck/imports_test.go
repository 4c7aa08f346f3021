package apicheck

import (
	"path"
	"slices"
	"strings"
	"testing"
)

func dependencies(t *testing.T, pkg string) []string {
	t.Helper()
	return strings.Fields(goCommand(t, "list", "-f", `{{join .Deps " "}}`, "./"+pkg))
}

// directImports returns what each package under the pattern imports, with this
// module's packages named without the module.
func directImports(t *testing.T, pattern string) map[string][]string {
	t.Helper()
	imports := make(map[string][]string)
	listing := goCommand(t, "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, pattern)
	for line := range strings.Lines(strings.ReplaceAll(listing, module, "")) {
		fields := strings.Fields(line)
		imports[fields[0]] = fields[1:]
	}
	return imports
}

var basePackages = []string{"elfload", "lbr", "mmap", "profraw", "sampleprof"}

// topDirectory returns the first element of a package's path in this module.
func topDirectory(pkg string) string {
	top, _, _ := strings.Cut(strings.TrimPrefix(pkg, module), "/")
	return top
}

func TestBasePackagesAreIndependent(t *testing.T) {
	for _, pkg := range basePackages {
		for _, dep := range dependencies(t, pkg) {
			if top := topDirectory(dep); top != pkg && slices.Contains(basePackages, top) {
				t.Errorf("%s imports %s", pkg, dep)
			}
			isDisassembler := strings.HasPrefix(dep, "golang.org/x/arch")
			if strings.Contains(dep, "google/pprof") || isDisassembler && pkg != "elfload" {
				t.Errorf("%s pulls in %s", pkg, dep)
			}
		}
	}
}

// The way from a recording to a profile has no step back, and counting knows nothing
// of profiles. Each package on it may import only these of the five base
// packages and of those below them. docs/architecture.md draws the same.
var mayImport = map[string][]string{
	"pprofsrc": {"mmap", "perf"},
	"match":    {"mmap", "elfload", "fileid"},
	"fileid":   {"mmap"},
	"local":    {"mmap", "elfload", "fileid", "match"},
	"stacks":   {"mmap", "elfload", "lbr", "perf", "match"},
	"count":    {"mmap", "elfload", "lbr", "perf", "match", "stacks"},

	"discriminator": {},
	"symtab":        {"elfload", "lbr"},
	"callstacks":    {"elfload", "lbr", "symtab"},
	"minheap":       {},
	"toycode":       {"elfload", "lbr"},
	"flow":          {"minheap"},
	"estimate":      {"elfload", "lbr", "symtab", "callstacks", "minheap", "flow"},
	"unfold":        {"lbr", "elfload", "symtab", "callstacks"},

	"ctxtree":   {"sampleprof"},
	"preinline": {"sampleprof", "ctxtree"},
	"codesize":  {"sampleprof", "elfload", "symtab", "discriminator", "ctxtree"},
	"build":     {"sampleprof", "elfload", "lbr", "symtab", "callstacks", "unfold", "discriminator", "ctxtree"},
	"refine":    {"sampleprof", "symtab", "ctxtree", "codesize", "preinline"},

	"fit": {"sampleprof", "elfload", "discriminator", "gcc"},

	"sorted": {},
	"view":   {"sampleprof"},
	"gopgo":  {"elfload", "lbr", "symtab", "callstacks", "estimate", "unfold"},

	"gcc":      {},
	"gccbuild": {"sampleprof", "elfload", "lbr", "symtab", "discriminator", "gcc"},

	"bolt":      {"elfload", "lbr", "symtab", "estimate"},
	"layout":    {"minheap"},
	"propeller": {"elfload", "lbr", "symtab", "estimate", "layout", "minheap"},
}

func TestProfilesAreMadeOneWay(t *testing.T) {
	checked := 0
	for pkg, imports := range directImports(t, "./sampleprof/...") {
		if pkg == "sampleprof" || pkg == "sampleprof/profgen" {
			continue
		}
		allowed, listed := mayImport[path.Base(pkg)]
		if !listed {
			t.Errorf("%s has no row in the table of what may be imported", pkg)
			continue
		}
		checked++
		for _, imported := range imports {
			if slices.Contains(basePackages, topDirectory(imported)) && !slices.Contains(allowed, path.Base(imported)) {
				t.Errorf("%s imports %s", pkg, imported)
			}
		}
	}
	if checked != len(mayImport) {
		t.Errorf("the table has %d rows, for %d packages", len(mayImport), checked)
	}
}

// A profiler that embeds only these two takes on next to nothing.
func TestTheSmallestPackagesNeedOnlyXText(t *testing.T) {
	for _, pkg := range []string{"mmap", "lbr"} {
		for _, dep := range dependencies(t, pkg) {
			isStandard := !strings.Contains(topDirectory(dep), ".")
			if !isStandard && dep+"/" != module && !strings.HasPrefix(dep, "golang.org/x/text/") {
				t.Errorf("%s pulls in %s", pkg, dep)
			}
		}
	}
}

func TestLibraryRunsNoProgram(t *testing.T) {
	for _, pkg := range []string{"sampleprof/profgen", "sampleprof/gopgo", "sampleprof/bolt", "sampleprof/propeller", "profraw/profdata"} {
		if slices.Contains(dependencies(t, pkg), "os/exec") {
			t.Errorf("%s imports os/exec", pkg)
		}
	}
}

// What an example needs, an importer needs.
func TestExamplesUseThePublicAPI(t *testing.T) {
	for pkg, imports := range directImports(t, "./examples/...") {
		for _, imported := range imports {
			isInternal := slices.Contains(strings.Split(imported, "/"), "internal")
			mayShare := topDirectory(imported) == "examples" && pkg != "examples/quickstart"
			if isInternal && !mayShare {
				t.Errorf("%s imports %s", pkg, imported)
			}
		}
	}
}
