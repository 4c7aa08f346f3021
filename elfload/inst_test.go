package elfload_test

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

var (
	x86Prefixes = regexp.MustCompile(`^((notrack|rep|repne|data16|rex64|addr32|bnd|cs|ds)\s+)+`)
	listedKinds = map[elf.Machine][]struct {
		text *regexp.Regexp
		kind elfload.InstKind
	}{
		elf.EM_X86_64: {
			{regexp.MustCompile(`^l?call\w*\s+\*`), elfload.IndirectCall},
			{regexp.MustCompile(`^call`), elfload.Call},
			{regexp.MustCompile(`^l?jmp\w*\s+\*`), elfload.IndirectJump},
			{regexp.MustCompile(`^jmp`), elfload.Jump},
			{regexp.MustCompile(`^(j|loop|xbegin)`), elfload.CondJump},
			{regexp.MustCompile(`^[li]?ret`), elfload.Return},
		},
		elf.EM_AARCH64: {
			{regexp.MustCompile(`^blr`), elfload.IndirectCall},
			{regexp.MustCompile(`^bl\s`), elfload.Call},
			{regexp.MustCompile(`^br(a[ab]z?)?\s`), elfload.IndirectJump},
			{regexp.MustCompile(`^b\s`), elfload.Jump},
			{regexp.MustCompile(`^(bc?\.|cb|tbn?z)`), elfload.CondJump},
			{regexp.MustCompile(`^e?ret`), elfload.Return},
		},
	}
	listedTarget = regexp.MustCompile(`0x([0-9a-f]+)( <.*>)?$`)
)

// parseObjdump returns the instructions in llvm-objdump's listing, without their sizes.
func parseObjdump(machine elf.Machine, listing string) (insts []elfload.Inst) {
	stubs := false
	for line := range strings.Lines(listing) {
		if name, ok := strings.CutPrefix(line, "Disassembly of section "); ok {
			stubs = strings.Contains(name, "plt")
		}
		vaddr, text, ok := listedInst(line)
		if !ok || stubs || strings.Contains(text, ".word") {
			continue
		}
		i := elfload.Inst{Addr: vaddr}
		text = x86Prefixes.ReplaceAllString(text, "")
		for _, k := range listedKinds[machine] {
			if k.text.MatchString(text) {
				i.Kind = k.kind
				break
			}
		}
		if i.Kind == elfload.Call || i.Kind == elfload.Jump || i.Kind == elfload.CondJump {
			i.Target, _ = strconv.ParseUint(listedTarget.FindStringSubmatch(text)[1], 16, 64)
		}
		insts = append(insts, i)
	}
	return insts
}

// checkInsts compares all instructions with a listing, and returns their kinds.
func checkInsts(t *testing.T, f *elfload.File, listing string) map[elfload.InstKind]bool {
	t.Helper()
	got, want := slices.Collect(f.Insts(0, everything)), parseObjdump(f.Machine(), listing)
	kinds := map[elfload.InstKind]bool{}
	for n := range min(len(got), len(want)) {
		i := got[n]
		if n+1 < len(want) && i.Addr+uint64(i.Size) > want[n+1].Addr {
			t.Fatalf("%+v (%s) overlaps the instruction at %#x", i, f.InstText(i), want[n+1].Addr)
		}
		want[n].Size = i.Size
		if i != want[n] {
			t.Fatalf("got %+v (%s at %#x), want %+v", i, f.InstText(i), i.Addr, want[n])
		}
		kinds[i.Kind] = true
	}
	if len(got) != len(want) || len(got) == 0 {
		t.Errorf("got %d instructions, want %d", len(got), len(want))
	}
	return kinds
}

func objdump(t *testing.T, path string) string {
	return testenv.Run(t, "llvm-objdump-22", "-d", "-z", "--no-show-raw-insn", "--debug-file-directory="+t.TempDir(),
		path)
}

func TestInstsOfFixtures(t *testing.T) {
	for name, listing := range map[string]string{
		"app": "app", "app-stripped": "app", "app-gcc": "app-gcc", "app-arm64": "app-arm64",
	} {
		t.Run(name, func(t *testing.T) {
			f, err := fromBytes(testenv.ReadFile(t, fixture(name)), elfload.Options{})
			if err != nil {
				t.Fatal(err)
			}
			checkInsts(t, f, string(testenv.ReadFile(t, fixture(listing+".objdump"))))
		})
	}
}

func TestInstsOfLibraries(t *testing.T) {
	for _, path := range []string{
		"/usr/lib/x86_64-linux-gnu/libc.so.6",
		"/usr/lib/x86_64-linux-gnu/libstdc++.so.6",
		"/usr/aarch64-linux-gnu/lib/libc.so.6",
	} {
		t.Run(path, func(t *testing.T) {
			if _, err := os.Stat(path); err != nil {
				testenv.Missing(t, path)
			}
			t.Parallel()
			checkInsts(t, open(t, path, &elfload.Options{DebugDirs: []string{}}), objdump(t, path))
		})
	}
}

func TestInstsOfExtensions(t *testing.T) {
	for _, tt := range []struct{ name, flags, uses string }{
		{
			"AVX-512", "--target=x86_64-linux-gnu -march=sapphirerapids -mprefer-vector-width=512 -fcf-protection",
			"%zmm",
		},
		{"APX", "--target=x86_64-linux-gnu -march=diamondrapids -funroll-loops", "%r16"},
		{"XOP and FMA4", "--target=x86_64-linux-gnu -march=bdver1", "vfmadd"},
		{
			"pointer authentication",
			"--target=aarch64-linux-gnu -march=armv9-a -mbranch-protection=standard -Xclang -fptrauth-calls",
			"blraa",
		},
		{
			"compare and branch",
			"--target=aarch64-linux-gnu -march=armv9.6-a+cmpbr+pauth-lr -mbranch-protection=pac-ret+pc",
			"retaasppc",
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			path := build(t, "clang-22 -O3 -ffast-math -fPIC -shared -nostdlib -fuse-ld=lld vector.c -o out "+tt.flags)
			listing := objdump(t, path)
			if !strings.Contains(listing, tt.uses) {
				t.Errorf("the build has no %s", tt.uses)
			}
			if kinds := checkInsts(t, open(t, path, nil), listing); len(kinds) != 7 {
				t.Errorf("the build has only the kinds %v", kinds)
			}
		})
	}
}

// Data between functions must not swallow the start of the next one.
func TestDataInCode(t *testing.T) {
	const program = `.globl _start
_start:	.cfi_startproc
	ret
	.cfi_endproc
	%s
second:	.cfi_startproc
	ret
	.cfi_endproc
`
	for _, tt := range []struct {
		name, data, flags string
		second            uint64
	}{
		{"by symbols", ".byte 0x48, 0xb8", "--target=x86_64-linux-gnu", 3},
		{"by the unwind table", ".byte 0x48, 0xb8", "--target=x86_64-linux-gnu -s", 3},
		{"by mapping symbols", ".word 0xd65f03c0", "--target=aarch64-linux-gnu", 8},
	} {
		t.Run(tt.name, func(t *testing.T) {
			src := testenv.WriteFile(t, "data.s", []byte(strings.Replace(program, "%s", tt.data, 1)))
			f := open(t, build(t, "clang-22 -nostdlib -static -fuse-ld=lld -o out "+src+" "+tt.flags), nil)
			insts := slices.Collect(f.Insts(0, everything))
			if len(insts) != 2 || insts[1].Addr-insts[0].Addr != tt.second || insts[1].Kind != elfload.Return {
				t.Errorf("got %+v, want two returns %d bytes apart", insts, tt.second)
			}
		})
	}
}

func TestWithoutSectionHeaders(t *testing.T) {
	whole := open(t, fixture("app-gcc"), nil)
	data := testenv.ReadFile(t, fixture("app-gcc"))
	binary.LittleEndian.PutUint64(data[40:], 0) // e_shoff
	f, err := fromBytes(data, elfload.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := f.BuildID(), whole.BuildID(); !slices.Equal(got, want) {
		t.Errorf("BuildID() = %x, want %x", got, want)
	}
	for want := range whole.Insts(0, everything) {
		if got, _ := f.InstAt(want.Addr); got != want {
			t.Errorf("InstAt(%#x) = %+v, want %+v", want.Addr, got, want)
		}
	}
}

func TestQuestionsAgreeWithInsts(t *testing.T) {
	for _, name := range []string{"app", "app-arm64"} {
		f := open(t, fixture(name), nil)
		insts := slices.Collect(f.Insts(0, everything))
		last := insts[len(insts)-1]
		first, end := insts[0].Addr, last.Addr+uint64(last.Size)
		at, callEnding := map[uint64]elfload.Inst{}, map[uint64]uint64{}
		for _, i := range insts {
			at[i.Addr] = i
			if i.Kind == elfload.Call || i.Kind == elfload.IndirectCall {
				callEnding[i.Addr+uint64(i.Size)] = i.Addr
			}
		}
		for vaddr := first - 20; vaddr < end+20; vaddr++ {
			want, ok := at[vaddr]
			got, gotOK := f.InstAt(vaddr)
			call, afterCall := f.CallBefore(vaddr)
			if got != want || gotOK != ok || f.IsInstruction(vaddr) != ok ||
				(f.InstText(elfload.Inst{Addr: vaddr}) != "") != ok ||
				f.IsBranch(vaddr) != (want.Kind != elfload.Plain) ||
				f.IsReturn(vaddr) != (want.Kind == elfload.Return) ||
				f.IsCall(vaddr) != (want.Kind == elfload.Call || want.Kind == elfload.IndirectCall) ||
				call != callEnding[vaddr] || afterCall != (call != 0) {
				t.Errorf("%s: the answers at %#x disagree with %+v", name, vaddr, want)
			}
			through := vaddr >= first
			for to := vaddr; to < end+2; to++ {
				if got, want := f.FallsThrough(vaddr, to), through && to < end; got != want {
					t.Fatalf("%s: FallsThrough(%#x, %#x) = %t, want %t", name, vaddr, to, got, want)
				}
				through = through && (at[to].Kind == elfload.Plain || at[to].Kind == elfload.CondJump ||
					at[to].Kind == elfload.IndirectJump)
			}
			if f.FallsThrough(vaddr, vaddr-1) {
				t.Errorf("%s: FallsThrough(%#x) backwards = true", name, vaddr)
			}
		}
		if got := slices.Collect(f.Insts(insts[3].Addr-1, insts[6].Addr)); !slices.Equal(got[len(got)-3:], insts[3:6]) {
			t.Errorf("%s: Insts of a part = %+v, want %+v", name, got, insts[3:6])
		}
	}
}

func TestEnumStrings(t *testing.T) {
	for _, tt := range [][2]string{
		{elfload.CondJump.String(), "conditional jump"},
		{elfload.InstKind(7).String(), "InstKind(7)"},
		{elfload.ProbeDirectCall.String(), "direct call"},
		{elfload.ProbeKind(-1).String(), "ProbeKind(-1)"},
		{elfload.RequestDWO.String(), ".dwo file"},
	} {
		if tt[0] != tt[1] {
			t.Errorf("String() = %q, want %q", tt[0], tt[1])
		}
	}
}

// setsFramePointerByText is SetsFramePointer, judged by the assembly text.
var setsFramePointerByText = regexp.MustCompile(
	`^((mov|add|xchg|cmov\w+) %rsp,%rbp$|lea \S*\(%rsp\),%rbp$|(mov|adds?|subs?) x29, sp\b)`).MatchString

func TestSetsFramePointerAgreesWithText(t *testing.T) {
	check := func(t *testing.T, path string) (found int) {
		f := open(t, path, &elfload.Options{DebugDirs: []string{}})
		wrong := mismatches{t: t}
		for i := range f.Insts(0, everything) {
			text := f.InstText(i)
			got := f.SetsFramePointer(i.Addr)
			if got != setsFramePointerByText(text) {
				wrong.errorf("SetsFramePointer(%#x) = %t for %s", i.Addr, got, text)
			}
			if got {
				found++
			}
			if got && f.SetsFramePointer(i.Addr+1) {
				wrong.errorf("SetsFramePointer is true inside %s", text)
			}
		}
		return found
	}
	if check(t, fixture("app-arm64")) == 0 {
		t.Error("no function of app-arm64 has a frame pointer")
	}
	for _, path := range []string{"/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/aarch64-linux-gnu/lib/libc.so.6"} {
		t.Run(path, func(t *testing.T) {
			if testing.Short() {
				t.Skip("-short reads no library")
			}
			if _, err := os.Stat(path); err != nil {
				testenv.Missing(t, path)
			}
			if check(t, path) == 0 {
				t.Error("no function has a frame pointer")
			}
		})
	}
}
