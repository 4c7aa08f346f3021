package standalone

import (
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
)

const (
	library   = "github.com/pgokit/pgokit"
	examples  = library + "/examples"
	newModule = "example.com/pasted"
)

// A goPackage is part of what go list says of a package.
type goPackage struct {
	Name, ImportPath, Dir string
	GoFiles, EmbedFiles   []string
	Imports, Deps         []string
}

// goCommand runs go in a directory, with no network.
func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	out, _ := testenv.RunCmd(t, cmd)
	return out
}

// listExamples returns the packages under examples that build on this system.
func listExamples(t *testing.T) map[string]goPackage {
	t.Helper()
	packages := make(map[string]goPackage)
	decoder := json.NewDecoder(strings.NewReader(goCommand(t, testenv.Root(), "list", "-json", "./examples/...")))
	for decoder.More() {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages[p.ImportPath] = p
	}
	return packages
}

func createFile(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
}

// createModule makes a module that requires the library, as go get would leave it.
func createModule(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum"} {
		createFile(t, filepath.Join(dir, name), testenv.ReadFile(t, filepath.Join(testenv.Root(), name)))
	}
	goCommand(t, dir, "mod", "edit", "-module="+newModule,
		"-require="+library+"@v0.0.0", "-replace="+library+"="+testenv.Root())
	return dir
}

// paste copies a package into a module, and makes it import the copies of the others.
func paste(t *testing.T, p goPackage, moduleDir string) {
	t.Helper()
	dir := filepath.Join(moduleDir, strings.TrimPrefix(p.ImportPath, examples))
	for _, name := range p.GoFiles {
		source := string(testenv.ReadFile(t, filepath.Join(p.Dir, name)))
		createFile(t, filepath.Join(dir, name), []byte(strings.ReplaceAll(source, `"`+examples, `"`+newModule)))
	}
	for _, name := range p.EmbedFiles {
		createFile(t, filepath.Join(dir, name), testenv.ReadFile(t, filepath.Join(p.Dir, name)))
	}
}

// Go refuses an import of another module's internal package, so an example
// that builds here uses only the public API.
func TestExamplesBuildInAnotherModule(t *testing.T) {
	packages := listExamples(t)
	built := 0
	for _, p := range packages {
		if p.Name != "main" {
			continue
		}
		built++
		name := path.Base(p.ImportPath)
		t.Run(name, func(t *testing.T) {
			dir := createModule(t)
			paste(t, p, dir)
			for _, dep := range p.Deps {
				if shared, ok := packages[dep]; ok {
					paste(t, shared, dir)
				}
			}
			goCommand(t, dir, "build", "-buildvcs=false", "-o", os.DevNull, "./"+name)
		})
	}
	if built == 0 {
		t.Error("found no example")
	}
}

func TestQuickstartIsOneFile(t *testing.T) {
	p := listExamples(t)[examples+"/quickstart"]
	if !slices.Equal(p.GoFiles, []string{"main.go"}) {
		t.Errorf("its files are %q, want only main.go", p.GoFiles)
	}
	for _, imported := range p.Imports {
		firstElement, _, _ := strings.Cut(imported, "/")
		isStandard := !strings.Contains(firstElement, ".")
		isPublicAPI := strings.HasPrefix(imported, library) && !strings.Contains(imported, "/internal/")
		if !isStandard && !isPublicAPI {
			t.Errorf("it imports %s", imported)
		}
	}
}
