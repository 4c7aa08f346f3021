//go:build linux && (amd64 || arm64)

package ptrace_test

import (
	"fmt"
	"log"
	"os/exec"

	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
)

func Example() {
	cmd := exec.Command("true")
	if err := ptrace.StartStopped(cmd); err != nil {
		log.Fatal(err)
	}
	ptrace.OnNewThread(func() {
		thread := ptrace.Thread(cmd.Process.Pid)
		if err := thread.SeizeStopped(0); err != nil {
			log.Fatal(err)
		}
		var regs ptrace.Regs
		fmt.Println("stopped:", thread.Poll().Kind == ptrace.Trap)
		fmt.Println("registers:", thread.ReadRegs(&regs))
		thread.Detach(0)
	})
	fmt.Println("exit:", cmd.Wait())
	// Output:
	// stopped: true
	// registers: <nil>
	// exit: <nil>
}
