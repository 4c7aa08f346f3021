package apicheck

import (
	"go/ast"
	"go/doc"
	"go/doc/comment"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	// exampleName does not match the plural, which is the word and not a name.
	exampleName = regexp.MustCompile(`\bExample([A-Z_]\w*)?\b`)
	testFile    = regexp.MustCompile(`\b\w+_test\.go\b`)
)

// The go doc command prints no Examples. So each package's comment shows some code, and
// says where the Examples are.
func TestPackageComments(t *testing.T) {
	for line := range strings.Lines(goCommand(t, "list", "-f", "{{.Name}} {{.ImportPath}} {{.Dir}}", "./...")) {
		fields := strings.SplitN(strings.TrimRight(line, "\r\n"), " ", 3)
		name, path, dir := fields[0], fields[1], fields[2]
		if isPublic(name, path) {
			t.Run(name, func(t *testing.T) { checkPackageComment(t, dir) })
		}
	}
}

func checkPackageComment(t *testing.T, dir string) {
	text := parseFile(t, filepath.Join(dir, "doc.go")).Doc.Text()
	blocks := new(comment.Parser).Parse(text).Content
	if !slices.ContainsFunc(blocks, isGoCode) {
		t.Error("the comment has no block of Go statements")
	}

	// A name belongs to the last file that was named before it.
	examples := make(map[string]*doc.Example)
	file, hasRunnable := "any file that is named before it", false
	for word := range strings.FieldsSeq(text) {
		if name := testFile.FindString(word); name != "" {
			file = name
			clear(examples)
			for _, example := range doc.Examples(parseFile(t, filepath.Join(dir, file))) {
				examples["Example"+example.Name] = example
			}
		} else if name := exampleName.FindString(word); name != "" {
			if example := examples[name]; example == nil {
				t.Errorf("the comment names %s, which is not in %s", name, file)
			} else if example.Output != "" {
				hasRunnable = true
			}
		}
	}
	if !hasRunnable {
		t.Error("the comment names no Example that has an Output")
	}
}

func parseFile(t *testing.T, path string) *ast.File {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// isGoCode reports whether a block holds statements, and not a table or a command.
func isGoCode(block comment.Block) bool {
	code, ok := block.(*comment.Code)
	if !ok {
		return false
	}
	_, err := parser.ParseExpr("func() {\n" + code.Text + "}")
	return err == nil
}
