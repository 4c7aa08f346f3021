package recipes

import (
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
)

const fence = "```"

var (
	pagesDir = filepath.Join(testenv.Root(), "docs", "recipes")

	headingLine   = regexp.MustCompile(`^#+ (.+)`)
	notTestedLine = regexp.MustCompile(`^# Not tested: \S`)
	fileLine      = regexp.MustCompile(`^# In (\S+)\n`)
)

// A block is a part of a page that the reader is to run, or to put in a file.
type block struct {
	Heading string // the nearest above it
	Line    int    // of its opening fence
	File    string // where the text belongs, or "" for commands
	Text    string
}

// parsePage returns the blocks of a page that a test must follow.
func parsePage(page string) ([]block, error) {
	var blocks []block
	var heading, language string
	var open *block
	for i, line := range strings.Split(page, "\n") {
		info, isFence := strings.CutPrefix(strings.TrimSpace(line), fence)
		switch {
		case isFence && open == nil:
			language = info
			open = &block{Heading: heading, Line: i + 1}
		case isFence:
			if language == "bash" || language == "shell" || language == "console" {
				return nil, errors.New("commands belong in a block of sh, not of " + language)
			}
			file := fileLine.FindStringSubmatch(open.Text)
			if language == "sh" && !notTestedLine.MatchString(open.Text) {
				blocks = append(blocks, *open)
			} else if file != nil {
				open.File = file[1]
				blocks = append(blocks, *open)
			}
			open = nil
		case open != nil:
			open.Text += line + "\n"
		case headingLine.MatchString(line):
			heading = headingLine.FindStringSubmatch(line)[1]
		}
	}
	if open != nil {
		return nil, errors.New("a block has no end")
	}
	return blocks, nil
}

func TestParsePage(t *testing.T) {
	page := strings.ReplaceAll(`# Title
~sh
# a comment, not a heading
make
~
## Next
~sh
# Not tested: needs branch records.
perf record -b ./app
~
~
output
~
~toml
# In Cargo.toml
debug = 1
~
~sh
# Not tested:
true
~
`, "~", fence)
	want := []block{
		{Heading: "Title", Line: 2, Text: "# a comment, not a heading\nmake\n"},
		{Heading: "Next", Line: 14, File: "Cargo.toml", Text: "# In Cargo.toml\ndebug = 1\n"},
		{Heading: "Next", Line: 18, Text: "# Not tested:\ntrue\n"}, // it gives no reason
	}
	got, err := parsePage(page)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("parsePage (-want +got):\n%s", diff)
	}
	for _, bad := range []string{fence + "sh\nmake\n", fence + "bash\nmake\n" + fence} {
		if _, err := parsePage(bad); err == nil {
			t.Errorf("parsePage(%q) succeeded", bad)
		}
	}
}

func TestEveryPageHasATest(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(pagesDir, "*.md"))
	if len(pages) == 0 {
		t.Fatalf("%s has no pages", pagesDir)
	}
	files, _ := filepath.Glob("*_test.go")
	var tests strings.Builder
	for _, file := range files {
		tests.Write(testenv.ReadFile(t, file))
	}
	for _, page := range pages {
		call := `follow(t, "` + filepath.Base(page) + `"`
		if !strings.Contains(tests.String(), call) {
			t.Errorf("no test calls %s)", call)
		}
	}
}
