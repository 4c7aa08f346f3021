package recipes

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
)

// appOutput is what each of the programs in testdata prints.
const appOutput = "28770470\n"

// inlinedCommon is in the code of their dispatch once it has promoted the indirect call
// and inlined its usual target. It is that target's factor, or on AArch64 its upper half.
const inlinedCommon = `(?i)0x9e3779b1|#0x9e37\b`

// commandsDir is where buildCommands puts them.
var commandsDir string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "recipes")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	commandsDir = dir
	m.Run()
}

var buildCommands = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-buildvcs=false", "-o", commandsDir,
		"../../profgen", "../../profdata", "../../stepprof").CombinedOutput()
})

// A recipe is a page that a test is following.
type recipe struct {
	*shell
	dir  string  // the scratch directory
	left []block // those that have yet to run
}

// follow begins a page of docs/recipes in an empty directory, and makes the test
// parallel. The tools are those that the page needs besides LLVM's and our own.
func follow(t *testing.T, page string, tools ...string) *recipe {
	t.Helper()
	t.Parallel()
	blocks, err := parsePage(string(testenv.ReadFile(t, filepath.Join(pagesDir, page))))
	if err != nil {
		t.Fatalf("%s: %v", page, err)
	}
	for _, tool := range tools {
		testenv.Tool(t, tool)
	}
	if slices.Contains(tools, "perf") {
		needPerfEvents(t)
	}
	r := newRecipe(t, blocks)
	t.Cleanup(func() {
		if t.Failed() || t.Skipped() {
			return
		}
		for _, b := range r.left {
			t.Errorf("%s:%d: the test never ran this block of the section %q", page, b.Line, b.Heading)
		}
	})
	return r
}

func newRecipe(t *testing.T, blocks []block) *recipe {
	t.Helper()
	dir := t.TempDir()
	env := append(os.Environ(), "PATH="+searchPath(t))
	return &recipe{shell: startShell(t, dir, env), dir: dir, left: blocks}
}

// searchPath returns a PATH that begins with our commands and with LLVM's.
func searchPath(t *testing.T) string {
	t.Helper()
	clang, err := filepath.EvalSymlinks(testenv.Tool(t, "clang-22"))
	if err != nil {
		t.Fatal(err)
	}
	if output, err := buildCommands(); err != nil {
		t.Fatalf("building the commands: %v\n%s", err, output)
	}
	return strings.Join([]string{commandsDir, filepath.Dir(clang), os.Getenv("PATH")}, string(filepath.ListSeparator))
}

func needPerfEvents(t *testing.T) {
	t.Helper()
	probe := filepath.Join(t.TempDir(), "perf.data")
	if exec.Command("perf", "record", "-qN", "-e", "cpu-clock:u", "-o", probe, "true").Run() != nil {
		t.Skip("perf may not record here")
	}
}

// copy puts files of testdata in the scratch directory. For a directory, it puts
// the content there.
func (r *recipe) copy(names ...string) {
	r.t.Helper()
	for _, name := range names {
		source := filepath.Join("testdata", name)
		info, err := os.Stat(source)
		if err != nil {
			r.t.Fatal(err)
		}
		if info.IsDir() {
			err = os.CopyFS(r.dir, os.DirFS(source))
		} else {
			err = os.WriteFile(r.path(filepath.Base(name)), testenv.ReadFile(r.t, source), 0o666)
		}
		if err != nil {
			r.t.Fatal(err)
		}
	}
}

// path returns the path of a file in the scratch directory.
func (r *recipe) path(name string) string {
	return filepath.Join(r.dir, name)
}

// section follows the blocks between a heading and the next, and returns their output.
func (r *recipe) section(heading string) string {
	r.t.Helper()
	inSection := func(b block) bool { return b.Heading == heading }
	if !slices.ContainsFunc(r.left, inSection) {
		r.t.Fatalf("no block is left under the heading %q", heading)
	}
	var output strings.Builder
	for _, b := range r.left {
		if !inSection(b) {
			continue
		}
		script := b.Text
		if b.File != "" {
			script = fmt.Sprintf("mkdir -p %s\ncat >>%s <<'END_OF_BLOCK'\n%sEND_OF_BLOCK\n", filepath.Dir(b.File), b.File, b.Text)
		}
		output.WriteString(r.run(script))
	}
	r.left = slices.DeleteFunc(r.left, inSection)
	return output.String()
}

// wantOutput runs commands of the test's own, which must print exactly this.
func (r *recipe) wantOutput(script, want string) {
	r.t.Helper()
	if got := r.run(script); got != want {
		r.t.Errorf("%s printed %q, want %q", script, got, want)
	}
}

// wantMatch runs commands of the test's own, whose output must match each pattern.
func (r *recipe) wantMatch(script string, patterns ...string) {
	r.t.Helper()
	output := r.run(script)
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			r.t.Errorf("the output of %s does not match `%s`:\n%s", script, pattern, output)
		}
	}
}

// wantNoMatch runs commands of the test's own, whose output must not match the pattern.
func (r *recipe) wantNoMatch(script, pattern string) {
	r.t.Helper()
	output := r.run(script)
	if regexp.MustCompile(pattern).MatchString(output) {
		r.t.Errorf("the output of %s matches `%s`:\n%s", script, pattern, output)
	}
}
