package elfload_test

import (
	"path/filepath"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
)

var _ lbr.Outline = (*elfload.File)(nil)

func TestOutlineOfColdPart(t *testing.T) {
	f := open(t, fixture("app-gcc"), nil)
	work := symbol(t, f, "work")
	cold := symbol(t, f, "work.cold")
	start := symbol(t, f, "_start")
	last := work.Addr + work.Size - 1
	if got, ok := f.SymbolAt(last); !ok || got != work {
		t.Errorf("SymbolAt(the last byte of work) = %v, %v", got, ok)
	}
	if got, ok := f.SymbolAt(last + 1); ok {
		t.Errorf("SymbolAt(the padding after work) = %v", got)
	}
	for _, tt := range []struct {
		call      string
		got, want bool
	}{
		{"IsEntry(work)", f.IsEntry(work.Addr), true},
		{"IsEntry(work+1)", f.IsEntry(work.Addr + 1), false},
		{"IsEntry(work.cold)", f.IsEntry(cold.Addr), false},
		{"SameFunction(work, its end)", f.SameFunction(work.Addr, last), true},
		{"SameFunction(work.cold, work)", f.SameFunction(cold.Addr, last), true},
		{"SameFunction(work, _start)", f.SameFunction(work.Addr, start.Addr), false},
		{"SameFunction(work, padding)", f.SameFunction(work.Addr, last+1), true},
		{"IsStub(work)", f.IsStub(work.Addr), false},
		{"IsStub(nothing)", f.IsStub(1 << 40), false},
	} {
		if tt.got != tt.want {
			t.Errorf("%s = %v", tt.call, tt.got)
		}
	}
}

// Without symbols and DWARF, the unwinding tables give the same answers.
func TestEntriesAndProloguesWithoutSymbols(t *testing.T) {
	whole := open(t, fixture("app"), nil)
	stripped, err := fromBytes(testenv.ReadFile(t, fixture("app-stripped")), elfload.Options{})
	if err != nil {
		t.Fatal(err)
	}
	work := symbol(t, whole, "work")
	var insts []elfload.Inst
	for i := range whole.Insts(work.Addr, work.Addr+work.Size) {
		insts = append(insts, i)
	}
	for n, i := range insts {
		want := n < 2 || i.Kind == elfload.Return || n+1 < len(insts) && insts[n+1].Kind == elfload.Return
		for _, f := range []*elfload.File{whole, stripped} {
			if got := f.InPrologueOrEpilogue(i.Addr); got != want {
				t.Errorf("%q: InPrologueOrEpilogue(instruction %d of work) = %v", f.Name(), n, got)
			}
			if got := f.IsEntry(i.Addr); got != (n == 0) {
				t.Errorf("%q: IsEntry(instruction %d of work) = %v", f.Name(), n, got)
			}
		}
	}
}

const tailCalls = `
	.macro func name, code:vararg
	.type \name, @function
\name:	\code
	.size \name, . - \name
	.endm

	.globl _start, exported
	func _start, ret
	func callsLeaf, call leaf
	func callsWrapper, call wrapper
	func callsCycle, call ping
	func callsDispatch, call dispatch
	func callsStub, call outside@PLT
	func callsPointer, call *%rax

	func leaf, jmp outside@PLT
	func exported, jmp outside@PLT
	func wrapper, jne inner
	func inner, jmp leaf
	func ping, jmp pong
	func pong, jmp ping
	func dispatch, jmp *%rax
	func callsSwitch, call switches
	func callsColdSwitch, call splits
	func switches.cold, ret
	func splits.cold, jmp leaf
	.macro switch name, table
	.type \name, @function
\name:	lea \table(%rip), %rax
	movslq (%rax,%rdi,4), %rdx
	add %rdx, %rax
	jmp *%rax
	ret
	.size \name, . - \name
	.pushsection .rodata
\table:	.long \name + 16 - \table, \name\().cold - \table, 0
	.popsection
	.endm
	switch switches, .Lfirst
	switch splits, .Lsecond
	func shares, jmp middle
	func _Unwind_Resume, ret

	.type long, @function
long:	nop
middle:	ret
	.size long, . - long
`

func TestTailCalls(t *testing.T) {
	link := func(source string, flags ...string) *elfload.File {
		path := filepath.Join(t.TempDir(), "app")
		flags = append(flags, "--target=x86_64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-o", path,
			testenv.WriteFile(t, "app.s", []byte(source)))
		testenv.Run(t, "clang-22", flags...)
		return open(t, path, nil)
	}
	library := link(tailCalls, "-shared")
	other := link(".globl outside\n.type outside, @function\noutside: ret\n", "-shared").Name()
	program := link(tailCalls, "-pie", other)
	withIfunc := link(tailCalls+".type picks, @gnu_indirect_function\npicks: ret\n", "-pie", other)
	for _, tt := range []struct {
		name       string
		f          *elfload.File
		exit, call string
		want       bool
	}{
		{"the callee", program, "leaf", "callsLeaf", true},
		{"after two tail calls", program, "leaf", "callsWrapper", true},
		{"not the callee", program, "exported", "callsWrapper", false},
		{"a cycle that leads elsewhere", program, "leaf", "callsCycle", false},
		{"an indirect tail call", program, "leaf", "callsDispatch", true},
		{"a jump table", program, "leaf", "callsSwitch", false},
		{"a tail call in a cold case", program, "leaf", "callsColdSwitch", true},
		{"an indirect call", program, "leaf", "callsPointer", true},
		{"a program's stub", program, "exported", "callsStub", false},
		{"a stub beside an ifunc", withIfunc, "leaf", "callsStub", true},
		{"a library's stub and its export", library, "exported", "callsStub", true},
		{"a library's stub and its static function", library, "leaf", "callsStub", false},
		{"a return", program, "_start", "callsLeaf", true},
		{"the end of a throw", program, "_Unwind_Resume", "callsPointer", false},
	} {
		got := tt.f.MayReturnTo(symbol(t, tt.f, tt.exit).Addr, symbol(t, tt.f, tt.call).Addr)
		if got != tt.want {
			t.Errorf("%s: MayReturnTo(%s, %s) = %v", tt.name, tt.exit, tt.call, got)
		}
	}

	middle := symbol(t, program, "middle").Addr
	if sym, _ := program.SymbolAt(middle); sym.Name != "long" {
		t.Errorf("SymbolAt(a label inside long) = %+v", sym)
	}
	if !program.SameFunction(symbol(t, program, "shares").Addr, middle) {
		t.Error("SameFunction is false for a direct jump into another function")
	}
	if program.SameFunction(symbol(t, program, "dispatch").Addr, middle) {
		t.Error("SameFunction is true for an indirect jump into another function")
	}
	if call, _ := program.InstAt(symbol(t, program, "callsStub").Addr); !program.IsStub(call.Target) {
		t.Errorf("IsStub(%#x) is false for the target of a call through the PLT", call.Target)
	}
}
