package native_test

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/native"
)

// A codePage stands in for the memory of a process. It lies at the address 0x1000.
type codePage string

func (c codePage) ReadPage(addr uint64, page *interp.Page) bool {
	clear(page[copy(page[:], c):])
	return addr == 0x1000
}

func Example() {
	// A tracer has these from wait4 and PTRACE_GETREGS. It would be asked for
	// more only if the code used vector registers.
	const tid = 0
	regs := unix.PtraceRegs{Rip: 0x1000, Rcx: 2, Cs: 0x33}
	process := codePage("" +
		"\xff\xc9" + // 1000: dec ecx
		"\x75\xfc" + // 1002: jne 1000
		"\xb0\x27" + // 1004: mov al, 39
		"\x0f\x05") //  1006: syscall

	memory := interp.NewMemory()
	cpu := native.NewCPU(memory)
	var burst interp.Burst
	burst.Reset(interp.Limits{Length: 1000, Effort: 10_000})
	memory.Reset(process, &burst)
	cpu.Run(tid, &regs, &burst)

	for _, branch := range burst.Branches {
		fmt.Printf("%x -> %x\n", branch.From, branch.To)
	}
	number, known := cpu.SystemCall()
	fmt.Println("getpid is next:", known && number == unix.SYS_GETPID)
	// Output:
	// 1002 -> 1000
	// getpid is next: true
}
