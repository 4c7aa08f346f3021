package propeller_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
)

// These two bodies give the same code, but the blocks have other numbers. The third gives other code.
const (
	rareFirst = `(int x) { if (__builtin_expect(x == 77, 0)) { rare(x); __builtin_trap(); } return x * x; }`
	rareLast  = `(int x) { if (__builtin_expect(x != 77, 1)) return x * x; rare(x); __builtin_trap(); }`
	otherBody = `(int x) { if (x > 5) rare(x); return x + 1; }`
)

func TestNoFunctionTakesAnothersLayout(t *testing.T) {
	static := func(body, user string) string {
		return "static int work" + body + "\nvoid *" + user + " = (void *)work;"
	}
	global, local := "int work"+otherBody, static(rareFirst, "b")
	const both = "a/x.c b/x.c"
	const fromWithin = "a/x.o b/x.o $(cd a; $CC $FLAGS -c x.c; cd ../b; $CC $FLAGS -c x.c)"
	for _, tt := range []struct {
		name, a, b    string
		flags, inputs string
		want          string // the names that have blocks
		says          string // in the notes, which are empty if this is
	}{
		{"folded", "int f" + rareFirst + "int h" + rareLast, "", "-g -Wl,--icf=all", both, "f kept", `"h": their code`},
		{"folded, without DWARF", "int f" + rareFirst, "int h" + rareLast, "-Wl,--icf=all", both, "kept", "without --icf"},
		{"folded namesakes", static(rareLast, "a"), local, "-g -Wl,--icf=all", both, "kept", "without --icf"},
		{"folded into a static without a symbol", static(rareLast, "a"), "int h" + rareFirst + "static void s(void) {} void *p = s;", "-g -Wl,--icf=all,-x", both, "a/x.c:kept", `"h": their code`},
		{"an alias", "int f" + rareFirst + `int e(int) __attribute__((alias("f")));`, "", "-g", both, "f kept", ""},
		{"an alias, without DWARF", "int f" + rareFirst + `int e(int) __attribute__((alias("f")));`, "", "", both, "kept", "build with -g"},
		{"a constructor", "struct A { A(int); }; A::A(int x) { if (x) rare(x); }", "", "-x c++", both, "_Z4keptv _ZN1AC1Ei _ZN1AC2Ei", ""},
		{"names like a constructor's", "int C1" + rareFirst + "int C2" + rareLast, "", "-x c++ -Wl,--icf=all", both, "_Z4keptv", "without --icf"},
		{"a static without a symbol", global, local, "-g -Wl,-x", both, "a/x.c:kept a/x.c:work", "without a symbol"},
		{"the same, without DWARF", global, local, "-Wl,-x", both, "kept work", "may take the layout"},
		{"the same, in a unit without DWARF", global, local, "-Wl,-x", "-g a/x.c b/x.o $(cd b; $CC $FLAGS -c x.c)", "a/x.c:kept a/x.c:work", "without a symbol"},
		{"the same, in a unit of the same name", global, local, "-g -Wl,-x", fromWithin, "x.c:kept", "a different path"},
		{"unique names that are not", static(otherBody, "a"), local, "-funique-internal-linkage-names", fromWithin, "kept", "name; give the compiler a different path"},
		{"split DWARF that is gone", static(otherBody, "a"), local, "-g -gsplit-dwarf", fromWithin + " $(rm */x.dwo)", "kept", "x.dwo is missing"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			testenv.Tool(t, "ld.lld-22")
			dir := t.TempDir()
			for unit, source := range map[string]string{"a": tt.a + "\nvoid kept(void) { rare(0); }", "b": tt.b} {
				if err := os.Mkdir(filepath.Join(dir, unit), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(filepath.Join(dir, unit, "x.c"), []byte("void rare(int);\n"+source), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			cmd := exec.Command("sh", "-c", "$CC $FLAGS -shared -nostdlib -fuse-ld=lld -o out "+tt.inputs)
			cmd.Dir = dir
			cmd.Env = append(os.Environ(), "CC="+testenv.Tool(t, "clang-22"),
				"FLAGS=--target=x86_64-linux-gnu -O2 -fPIC -fno-semantic-interposition -ffunction-sections -fbasic-block-address-map "+tt.flags)
			testenv.RunCmd(t, cmd)

			bin, counts := simulate.Open(t, filepath.Join(dir, "out")), new(lbr.Counts)
			for m, err := range bin.BlockMaps() {
				if err != nil {
					t.Fatal(err)
				}
				entry := m.Ranges[0].Span.Start
				counts.AddRange(nil, lbr.Range{Start: entry, End: entry}, 100)
			}
			r := layOut(t, counts, bin)
			if got := strings.Join(slices.Sorted(maps.Keys(r.blocks())), " "); got != tt.want {
				t.Errorf("the profile has the blocks of %q, want %q", got, tt.want)
			}
			if !strings.Contains(r.notes, tt.says) || tt.says == "" && r.notes != "" {
				t.Errorf("the notes are %q, want %q", r.notes, tt.says)
			}
		})
	}
}
