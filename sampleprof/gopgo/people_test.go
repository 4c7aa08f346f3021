package gopgo_test

import (
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/gopgo"
)

func TestPprofShowsOtherLanguages(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("the compilers must write ELF for x86-64 or AArch64")
	}
	for _, tt := range []struct{ compiler, file, source, query, shown, linkName string }{
		{
			"gcc", "app.c", "int triple(int x) {\n  return 3 * x;\n}\nint main(int n) { return triple(n); }\n",
			"triple", "triple", "^triple$",
		},
		{
			"clang++-22", "app.cpp", "namespace ns { int triple(int x) {\n  return 3 * x;\n} }\nint main() { return ns::triple(0); }\n",
			"ns::triple", "ns::triple(int)", "^_ZN2ns6tripleEi$",
		},
		{
			"rustc", "app.rs", "fn triple(x: i32) -> i32 {\n  return 3 * x;\n}\nfn main() { triple(0); }\n",
			"app::triple", "app::triple", "^_(ZN|R).*3app6triple",
		},
	} {
		t.Run(tt.file, func(t *testing.T) {
			source := testenv.WriteFile(t, tt.file, []byte(tt.source))
			path := filepath.Join(t.TempDir(), "app")
			testenv.Run(t, tt.compiler, "-g", "-o", path, source)
			bin := open(t, path)
			span := listing{t, bin}.span(tt.query)
			var onLine2 uint64
			for inst := range bin.Insts(span.Start, span.End) {
				if frames, _ := bin.AppendFrames(nil, inst.Addr); len(frames) == 1 && frames[0].Line == 2 {
					onLine2 = inst.Addr
				}
			}
			start, _ := bin.Symbol("_start") // has no debug information
			var counts lbr.Counts
			counts.AddRange(nil, lbr.Range{Start: onLine2, End: onLine2}, 75)
			counts.AddRange(nil, lbr.Range{Start: start.Addr, End: start.Addr}, 25)
			prof := symbolize(t, &counts, bin)

			for _, fn := range prof.Function {
				if fn.Name == tt.shown && (!regexp.MustCompile(tt.linkName).MatchString(fn.SystemName) || fn.Filename != source || fn.StartLine != 1) {
					t.Errorf("function %+v, want %s at %s:1", fn, tt.linkName, source)
				}
			}
			if m := prof.Location[0].Mapping; m == nil || m.File != path || m.BuildID != hex.EncodeToString(bin.BuildID()) || !m.HasFunctions || !m.HasInlineFrames {
				t.Errorf("mapping %+v, want the symbolized one of %s", m, path)
			}
			if err := os.Remove(path); err != nil { // pprof must not need it
				t.Fatal(err)
			}
			for view, want := range map[string]string{
				"-top":         `(?s)of 100 total.* 75 75.00%[^\n]*  ` + regexp.QuoteMeta(tt.shown) + `\n +25 25.00%[^\n]*  _start\n`,
				"-list=triple": `\n +75 +75 +2:  return 3 \* x;\n`,
			} {
				if got := testenv.Run(t, "go", "tool", "pprof", view, save(t, prof)); !regexp.MustCompile(want).MatchString(got) {
					t.Errorf("go tool pprof %s printed\n%s\nwant %s", view, got, want)
				}
			}
		})
	}
}

func TestNoDebugInfo(t *testing.T) {
	bin := open(t, testenv.WriteFile(t, "app", testenv.ReadFile(t, "../../elfload/testdata/app-stripped")))
	if _, err := gopgo.Symbolize(t.Context(), new(lbr.Counts), bin, nil); !errors.Is(err, elfload.ErrNoDebugInfo) {
		t.Errorf("Symbolize = %v, want ErrNoDebugInfo", err)
	}
}
