package apicheck

import (
	"slices"
	"strings"
	"testing"
)

func dependencies(t *testing.T, pkg string) []string {
	t.Helper()
	return strings.Fields(goCommand(t, "list", "-f", `{{join .Deps " "}}`, "./"+pkg))
}

func TestBasePackagesAreIndependent(t *testing.T) {
	base := []string{"elfload", "lbr", "mmap", "profraw", "sampleprof"}
	for _, pkg := range base {
		for _, dep := range dependencies(t, pkg) {
			if top, _, _ := strings.Cut(strings.TrimPrefix(dep, module), "/"); strings.HasPrefix(dep, module) && top != pkg && slices.Contains(base, top) {
				t.Errorf("%s imports %s", pkg, dep)
			}
			if strings.Contains(dep, "google/pprof") || pkg != "elfload" && strings.HasPrefix(dep, "golang.org/x/arch") {
				t.Errorf("%s pulls in %s", pkg, dep)
			}
		}
	}
}

func TestLibraryRunsNoProgram(t *testing.T) {
	for _, pkg := range []string{"sampleprof/profgen", "sampleprof/gopgo", "profraw/profdata"} {
		if slices.Contains(dependencies(t, pkg), "os/exec") {
			t.Errorf("%s imports os/exec", pkg)
		}
	}
}

// What an example needs, an importer needs. Package cli is only their manners.
func TestExamplesUseThePublicAPI(t *testing.T) {
	for line := range strings.Lines(goCommand(t, "list", "-f", `{{.Name}} {{.ImportPath}} {{join .Imports " "}}`, "./examples/...")) {
		fields := strings.Fields(line)
		for _, imported := range fields[2:] {
			if fields[0] == "main" && strings.Contains(imported, "/internal/") && imported != module+"examples/internal/cli" {
				t.Errorf("%s imports %s", fields[1], imported)
			}
		}
	}
}
