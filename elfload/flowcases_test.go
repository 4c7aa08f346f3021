package elfload_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

// assemble links assembly into a static program, and returns its path.
func assemble(t *testing.T, source, flags string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app")
	args := strings.Fields("--target=x86_64-linux-gnu -fuse-ld=lld -nostdlib -static -Wl,-e,0 " + flags)
	testenv.Run(t, "clang-22", append(args, "-o", path, testenv.WriteFile(t, "app.s", []byte(source)))...)
	return path
}

// function returns the assembly of a function.
func function(name, body string) string {
	return fmt.Sprintf(".text\n.type %[1]s, @function\n%[1]s:\n%[2]s\n.size %[1]s, . - %[1]s\n", name, body)
}

func TestShapesOfJumpTables(t *testing.T) {
	const (
		absolute = "table: .quad one, two, three"
		relative = "table: .long one - table, two - table, three - table"
		viaRDX   = "movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax"
		gccStart = "cmp w0, #1; b.hi three; adrp x1, table; add x1, x1, :lo12:table;"
	)
	for _, tt := range []struct {
		name, flags, code, data, want string
	}{
		{"a comparison", "", "cmp $1, %edi; ja three; jmp *table(,%rdi,8)", absolute, "one two"},
		{"a comparison that jumps to the table", "", "cmp $2, %edi; jb 1f; ret; 1: jmp *table(,%rdi,8)", absolute, "one two"},
		{"a comparison of a copy", "", "mov %edi, %eax; cmp $1, %dil; ja three; jmp *table(,%rax,8)", absolute, "one two"},
		{"a comparison of another value", "", "cmp $1, %esi; ja three; jmp *table(,%rdi,8)", absolute, "one two three"},
		{"flags that are overwritten", "", "cmp $1, %edi; test %esi, %esi; ja three; jmp *table(,%rdi,8)", absolute, "one two three"},
		{"an index that changes", "", "cmp $1, %edi; ja three; inc %edi; jmp *table(,%rdi,8)", absolute, "one two three"},
		{"memory that changes", "", "cmpl $1, (%rsi); ja three; incl (%rsi); mov (%rsi), %edi; jmp *table(,%rdi,8)", absolute, "one two three"},
		{"a path around the comparison", "", "js 1f; cmp $1, %edi; ja three; 1: jmp *table(,%rdi,8)", absolute, "one two three"},
		{"a mask", "", "and $1, %edi; jmp *table(,%rdi,8)", absolute, "one two"},
		{"a lea at a later address", "", "jmp 2f; 1: " + viaRDX + "; 2: lea table(%rip), %rdx; jmp 1b", relative, "one two three"},
		{"a spilled address", "", "lea table(%rip), %rdx; mov %rdx, 8(%rsp); call other; mov 8(%rsp), %rdx;" + viaRDX, relative, "one two three"},
		{"another address before a dead end", "", "lea table(%rip), %rdx; js 1f; lea f(%rip), %rbx; call abort; 1: mov %rdx, %rbx; jns 2f; lea f(%rip), %rbx; call abort; 2: mov %rbx, %rdx;" + viaRDX, relative, "one two three"},
		{"one of two tables", "", "lea table(%rip), %rdx; js 1f; lea table+4(%rip), %rdx; 1:" + viaRDX, relative, ""},
		{"an overwritten address", "", "lea table(%rip), %rdx; cltd;" + viaRDX, relative, ""},
		{"a known index", "", "movslq table+4(%rip), %rax; lea table(%rip), %rdx; add %rdx, %rax; jmp *%rax", relative, "two"},
		{"a part that is not given", "", "cmp $1, %edi; ja three; jmp *table(,%rdi,8)", "table: .quad one, abort", "one abort"},
		{"functions", "", "cmp $1, %edi; ja three; jmp *table(,%rdi,8)", "table: .quad f, other", ""},
		{"the table of the next function", "", "lea table(%rip), %rdx;" + viaRDX, "table: .long one - table; next: .long two - table", "one"},
		{"a table outside the file", "", "jmp *0x7000000(,%rdi,8)", absolute, ""},
		{"a length beyond the file", "", "cmp $60000, %edi; ja three; jmp *table(,%rdi,8)", absolute, "one two three"},
		{"gcc's bytes", forARM64, gccStart + "ldrb w0, [x1, w0, uxtw]; adr x1, three; add x0, x1, w0, sxtb #2; br x0", "table: .byte (one - three) / 4, (two - three) / 4, 0", "one two"},
		{"gcc's halfwords", forARM64, gccStart + "ldrh w0, [x1, w0, uxtw #1]; adr x1, three; add x0, x1, w0, sxth #2; br x0", "table: .hword (one - three) / 4, (two - three) / 4, 0", "one two"},
		{"gcc's words", forARM64, gccStart + "ldr w0, [x1, w0, uxtw #2]; adr x1, three; add x0, x1, w0, sxtw #2; br x0", "table: .word (one - three) / 4, (two - three) / 4, 0", "one two"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			other := "lea next(%rip), %rax; ret"
			if tt.flags == forARM64 {
				other = "ret"
			}
			f := open(t, assemble(t, function("f", tt.code+"\none: ret; two: ret; three: ret")+
				function("other", other)+function("abort", "ret")+".weak next\n.section .rodata\n"+tt.data, tt.flags), nil)
			var got []string
			for _, targets := range f.JumpTables(functions(f)["f"]) {
				for _, target := range targets {
					name := fmt.Sprintf("%#x", target)
					for sym := range f.SymbolsIn(target, target+1) {
						name = sym.Name
					}
					got = append(got, name)
				}
			}
			if diff := cmp.Diff(tt.want, strings.Join(got, " ")); diff != "" {
				t.Errorf("JumpTables (-want +got):\n%s", diff)
			}
		})
	}
}

// With an edge for each pair of handlers, this would exceed the bound on the work.
func TestManyJumpsShareATable(t *testing.T) {
	const handlers = 5000
	var code, table strings.Builder
	code.WriteString("lea table(%rip), %rbx\n")
	for i := range handlers {
		fmt.Fprintf(&code, ".L%d: movzwl (%%rdi), %%eax; jmp *(%%rbx,%%rax,8)\n", i)
		fmt.Fprintf(&table, ".quad .L%d\n", i)
	}
	f := open(t, assemble(t, function("f", code.String())+".section .rodata\ntable:\n"+table.String(), ""), nil)
	tables := f.JumpTables(functions(f)["f"])
	shared := map[*uint64]int{}
	var jumps []uint64
	for jump, targets := range tables {
		jumps = append(jumps, jump)
		shared[&targets[0]] = len(targets)
	}
	if !slices.IsSorted(jumps) {
		t.Error("the jumps are not in the order of their addresses")
	}
	for jump := range tables {
		if jump != jumps[0] {
			t.Errorf("a second pass begins at %#x, want %#x", jump, jumps[0])
		}
		break
	}
	for _, n := range shared {
		if n != handlers {
			t.Errorf("a table has %d targets, want %d", n, handlers)
		}
	}
	if len(jumps) != handlers || len(shared) != 1 {
		t.Errorf("%d jumps have %d tables, want %d with one", len(jumps), len(shared), handlers)
	}
}

func TestEndingsInAnyOrder(t *testing.T) {
	source := ".data\nvariable: .quad diesTrapping.callee\n"
	for _, tt := range []struct{ caller, callee string }{
		{"diesTrapping", "ud2"},
		{"diesHalting", "syscall; hlt; nop"},
		{"diesInPing", "jmp diesInPong.callee"},
		{"diesInPong", "js diesTrapping.callee; jmp diesInPing.callee"},
		{"livesInPing", "jmp livesInPong.callee"},
		{"livesInPong", "js livesReturning.callee; jmp livesInPing.callee"},
		{"diesRecursing", "call diesRecursing.callee"},
		{"diesThroughSlot", "jmp *diesTrapping.callee@GOTPCREL(%rip)"},
		{"diesThroughRegister", "mov diesTrapping.callee@GOTPCREL(%rip), %rax; nop; call *%rax"},
		{"livesThroughEither", "js 1f; mov diesTrapping.callee@GOTPCREL(%rip), %rax; 1: call *%rax"},
		{"livesThroughVariable", "jmp *variable(%rip)"},
		{"livesThroughPointer", "jmp *%rax"},
		{"livesRunningOff", "syscall"},
		{"livesAfterLastCall", "call livesReturning.callee"},
		{"livesOnAnotherStack", "mov (%rdi), %rsp; call *%rsi; ud2"},
		{"livesUndecoded", ".byte 6; ud2"},
		{"livesReturning", "ret"},
	} {
		source += function(tt.caller, "call "+tt.caller+".callee; ret") + function(tt.caller+".callee", tt.callee)
	}
	path := assemble(t, source, "-Wl,--no-relax")
	callers := slices.DeleteFunc(slices.Collect(open(t, path, nil).SymbolsIn(0, everything)),
		func(sym elfload.Symbol) bool { return strings.HasSuffix(sym.Name, ".callee") })
	for first := range callers {
		checkCallers(t, open(t, path, nil), slices.Concat(callers[first:], callers[:first]))
	}
}

func TestTraps(t *testing.T) {
	for flags, want := range map[string]bool{"": true, "-Wl,--image-base=0xffffffff81000000": false} {
		f := open(t, assemble(t, function("f", "ud2; nop"), flags), nil)
		trap := symbol(t, f, "f").Addr
		if got := f.NeverReturns(trap); got != want || f.NeverReturns(trap+1) || f.NeverReturns(trap+2) {
			t.Errorf("NeverReturns(%#x) = %t, want %t there and false after", trap, got, want)
		}
	}
}
