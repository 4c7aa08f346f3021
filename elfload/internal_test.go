package elfload

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func openFixture(t *testing.T, name string) *File {
	t.Helper()
	f, err := Open(filepath.Join("testdata", name), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	})
	return f
}

func TestSearchPastAFailure(t *testing.T) {
	good := filepath.Join("testdata", "app.debug")
	statFile := func(name string) (fs.FileInfo, error) {
		if name == "failing" {
			return nil, &fs.PathError{Op: "stat", Path: name, Err: syscall.EIO}
		}
		return os.Stat(name)
	}
	for _, tt := range []struct {
		kind    RequestKind
		paths   []string
		found   bool
		failure error
	}{
		{RequestDebugFile, []string{"absent"}, false, nil},
		{RequestDebugFile, []string{"failing", "absent"}, false, syscall.EIO},
		{RequestDebugFile, []string{"failing", good}, true, syscall.EIO},
		{RequestDWP, []string{"failing", good}, false, syscall.EIO},
	} {
		s := &search{
			file: openFixture(t, "app-stripped"), statFile: statFile,
			check: func(*input) error { return nil }, missing: notFoundError{kind: tt.kind},
		}
		found := s.tryPaths(tt.paths) != nil
		if found != tt.found || !errors.Is(s.failure, tt.failure) {
			t.Errorf("%v at %q: got %t, %v, want %t, %v", tt.kind, tt.paths, found, s.failure, tt.found, tt.failure)
		}
	}
}

func TestProbesFitInstructions(t *testing.T) {
	f := openFixture(t, "app")
	sym, _ := f.Symbol("work")
	span := Span{sym.Addr, sym.Addr + sym.Size}
	at := map[InstKind]uint64{}
	for i := range f.Insts(span.Start, span.End) {
		at[i.Kind] = i.Addr
	}
	for _, tt := range []struct {
		name  string
		probe Probe
		want  bool
	}{
		{"a block at any instruction", Probe{Kind: ProbeBlock, Addr: at[Plain]}, true},
		{"a block at the very end", Probe{Kind: ProbeBlock, Addr: span.End}, true},
		{"a block inside an instruction", Probe{Kind: ProbeBlock, Addr: at[Call] + 1}, false},
		{"a block before the span", Probe{Kind: ProbeBlock, Addr: span.Start - 1}, false},
		{"a call at a call", Probe{Kind: ProbeDirectCall, Addr: at[Call]}, true},
		{"a call at no branch", Probe{Kind: ProbeDirectCall, Addr: at[Plain]}, false},
	} {
		tree := &ProbeNode{Children: []*ProbeNode{{Probes: []Probe{tt.probe}}}}
		if got, err := f.fits(tree, span); got != tt.want || err != nil {
			t.Errorf("%s: fits = %t, %v, want %t", tt.name, got, err, tt.want)
		}
	}
}
