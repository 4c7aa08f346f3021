package apicheck

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
)

var update = flag.Bool("update", false, "add new features to docs/api.txt")

const module = "github.com/pgokit/pgokit/"

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Env = os.Environ()
	if args[0] == "list" {
		cmd.Env = append(cmd.Env, "GOOS=linux") // where the API is whole
	}
	cmd.Dir = testenv.Root()
	out, _ := testenv.RunCmd(t, cmd)
	return out
}

// The listing has a line for everything that a program could depend on, so any
// incompatible change takes a line away.
func TestAPIOnlyGrows(t *testing.T) {
	path := filepath.Join(testenv.Root(), "docs", "api.txt")
	endsLine := func(r rune) bool { return r == '\n' || r == '\r' }
	promised := strings.FieldsFunc(string(testenv.ReadFile(t, path)), endsLine)
	current := slices.Concat(packageFeatures(t), flagFeatures(t))
	slices.Sort(current)
	current = slices.Compact(current)
	for _, line := range promised {
		if !slices.Contains(current, line) {
			t.Errorf("incompatible change; this was promised: %s", line)
		}
	}
	if *update && !t.Failed() {
		if err := os.WriteFile(path, []byte(strings.Join(current, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range current {
		if !slices.Contains(promised, line) {
			t.Errorf("not in docs/api.txt; -update promises it for good: %s", line)
		}
	}
}

// flagFeatures returns a line for each flag of each example.
func flagFeatures(t *testing.T) []string {
	dir := t.TempDir()
	goCommand(t, "build", "-o", dir, "./examples/...")
	var lines []string
	for _, command := range []string{
		"profgen", "quickstart", "stepprof",
		"profdata show", "profdata merge", "profdata overlap", "profdata check", "profdata rewrite", "profdata extract",
	} {
		words := strings.Fields(command)
		help, _ := testenv.RunCmd(t, exec.Command(filepath.Join(dir, words[0]), append(words[1:], "--help")...))
		for _, m := range regexp.MustCompile(`(?m)^  (-[\w-]+)`).FindAllStringSubmatch(help, -1) {
			lines = append(lines, fmt.Sprintf("cmd %s, flag %s", command, m[1]))
		}
	}
	return lines
}

// isPublic reports whether a package is one of this module that another module can import.
func isPublic(name, path string) bool {
	return strings.HasPrefix(path+"/", module) && name != "main" && !strings.Contains(path, "/internal/")
}

// packageFeatures returns the lines of every package that another module can import.
func packageFeatures(t *testing.T) []string {
	exports := make(map[string]string)
	var public []string
	packages := goCommand(t, "list", "-deps", "-export", "-f", "{{.Name}} {{.ImportPath}} {{.Export}}", "./...")
	for line := range strings.Lines(packages) {
		fields := strings.SplitN(strings.TrimRight(line, "\r\n"), " ", 3)
		name, path := fields[0], fields[1]
		exports[path] = fields[2]
		if isPublic(name, path) {
			public = append(public, path)
		}
	}
	openExport := func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", openExport)
	var l listing
	for _, path := range public {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		l.pkg = pkg
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				l.object(object)
			}
		}
	}
	return l.lines
}

// shortPath names a package of this module by its directory, or the root by its name.
func shortPath(pkg *types.Package) string {
	if pkg.Path()+"/" == module {
		return pkg.Name()
	}
	return strings.TrimPrefix(pkg.Path(), module)
}

// A listing describes declarations as Go's own api directory does.
type listing struct {
	pkg   *types.Package
	lines []string
}

func (l *listing) add(parts ...string) {
	l.lines = append(l.lines, "pkg "+shortPath(l.pkg)+", "+strings.Join(parts, ""))
}

func (l *listing) spell(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == l.pkg {
			return ""
		}
		return shortPath(p)
	})
}

// signature leaves out the names of parameters, which may change.
func (l *listing) signature(f *types.Func) string {
	sig := f.Signature()
	var generic, params, results []string
	for p := range sig.TypeParams().TypeParams() {
		generic = append(generic, l.spell(p)+" "+l.spell(p.Constraint()))
	}
	for v := range sig.Params().Variables() {
		params = append(params, l.spell(v.Type()))
	}
	if sig.Variadic() {
		last := len(params) - 1
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	for v := range sig.Results().Variables() {
		results = append(results, l.spell(v.Type()))
	}
	text := f.Name()
	if len(generic) > 0 {
		text += "[" + strings.Join(generic, ", ") + "]"
	}
	text += "(" + strings.Join(params, ", ") + ")"
	if len(results) > 0 {
		text += " (" + strings.Join(results, ", ") + ")"
	}
	return text
}

func (l *listing) object(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		l.add("const ", o.Name(), " ", l.spell(o.Type()), " = ", o.Val().ExactString())
	case *types.Var:
		l.add("var ", o.Name(), " ", l.spell(o.Type()))
	case *types.Func:
		l.add("func ", l.signature(o))
	case *types.TypeName:
		l.namedType(o.Name(), o.Type())
	}
}

func (l *listing) namedType(name string, t types.Type) {
	switch u := t.Underlying().(type) {
	case *types.Struct:
		l.structType(name, u)
	case *types.Interface:
		// Others may implement it, so its methods are one feature, which cannot grow.
		var methods []string
		for m := range u.Methods() {
			if m.Exported() {
				methods = append(methods, l.signature(m))
			} else {
				methods = append(methods, "unexported")
			}
		}
		l.add("type ", name, " interface { ", strings.Join(slices.Compact(methods), "; "), " }")
		return
	default:
		l.add("type ", name, " ", l.spell(u))
	}
	byValue := types.NewMethodSet(t)
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		f := m.Obj().(*types.Func)
		if !f.Exported() {
			continue
		}
		receiver := name
		if byValue.Lookup(nil, f.Name()) == nil {
			receiver = "*" + name
		}
		l.add("method (", receiver, ") ", l.signature(f))
	}
}

func (l *listing) structType(name string, s *types.Struct) {
	l.add("type ", name, " struct")
	var order []string
	for i := range s.NumFields() {
		if f := s.Field(i); f.Exported() {
			order = append(order, f.Name())
			l.add("type ", name, " struct, ", strings.TrimSpace(f.Name()+" "+l.spell(f.Type())+" "+s.Tag(i)))
		}
	}
	if len(order) == s.NumFields() {
		l.add("type ", name, " struct, unkeyed {", strings.Join(order, ", "), "}")
	}
	if types.Comparable(s) {
		l.add("type ", name, " struct, comparable")
	}
}
