package groundtruth

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr"
)

// Step runs the x86-64 program at path in single steps. The program must exit
// with 0, and get no signal but from its own system calls.
func Step(path string) (*Trace, error) {
	bin, err := readProgram(path)
	if err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := exec.Command(path)
	cmd.Env = []string{}
	cmd.SysProcAttr = &unix.SysProcAttr{Ptrace: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer func() {
		// Both fail after a whole run.
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()

	p := &tracee{pid: cmd.Process.Pid, decoded: make(map[uint64]block)}
	if err := p.wait(); err != nil {
		return nil, err
	}
	p.mem, err = os.OpenFile(fmt.Sprintf("/proc/%d/mem", p.pid), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer p.mem.Close()
	if err := p.runToEntry(); err != nil {
		return nil, err
	}
	t := &Trace{program: bin, bias: p.regs.Rip - bin.entry}
	t.blocks, err = p.stepToExit()
	return t, err
}

type tracee struct {
	pid     int
	mem     *os.File
	status  unix.WaitStatus
	regs    unix.PtraceRegs
	decoded map[uint64]block
}

func (p *tracee) wait() error {
	if _, err := unix.Wait4(p.pid, &p.status, 0, nil); err != nil || !p.status.Stopped() {
		return err
	}
	return unix.PtraceGetRegs(p.pid, &p.regs)
}

func (p *tracee) resume(request uintptr, signal unix.Signal) error {
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, request, uintptr(p.pid), 0, uintptr(signal), 0, 0)
	if errno != 0 {
		return errno
	}
	return p.wait()
}

// runToEntry lets the dynamic loader run at full speed, up to an illegal
// instruction in place of the program's first.
func (p *tracee) runToEntry() error {
	auxv, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", p.pid))
	if err != nil {
		return err
	}
	const atEntry = 9
	var entry int64
	for pair := range slices.Chunk(auxv, 16) {
		if binary.LittleEndian.Uint64(pair) == atEntry {
			entry = int64(binary.LittleEndian.Uint64(pair[8:]))
		}
	}
	ud2, first := []byte{0x0f, 0x0b}, make([]byte, 2)
	_, readErr := p.mem.ReadAt(first, entry)
	_, plantErr := p.mem.WriteAt(ud2, entry)
	runErr := p.resume(unix.PTRACE_CONT, 0)
	_, restoreErr := p.mem.WriteAt(first, entry)
	return errors.Join(readErr, plantErr, runErr, restoreErr)
}

func (p *tracee) stepToExit() ([]block, error) {
	var blocks []block
	for p.status.Stopped() {
		var signal unix.Signal
		if len(blocks) > 0 && p.status.StopSignal() != unix.SIGTRAP {
			signal = p.status.StopSignal()
			blocks = blocks[:len(blocks)-1] // its instruction has not run
		} else {
			b := p.decode(p.regs.Rip)
			b.sp, b.fp = p.regs.Rsp, p.regs.Rbp
			if len(blocks) > 0 && blocks[len(blocks)-1].kind != plain {
				b.walk = lbr.AppendStack(nil, p.mem, b.start, b.fp)
			}
			blocks = append(blocks, b)
		}
		if err := p.resume(unix.PTRACE_SINGLESTEP, signal); err != nil {
			return nil, err
		}
	}
	if p.status != 0 {
		return nil, fmt.Errorf("the program ended with wait status %#x", p.status)
	}
	return blocks, nil
}

func (p *tracee) decode(addr uint64) block {
	b, known := p.decoded[addr]
	if !known {
		b = decodeX86(p.mem, addr)
		p.decoded[addr] = b
	}
	return b
}

func decodeX86(mem io.ReaderAt, addr uint64) block {
	b := block{start: addr, last: addr}
	var code [arch.MaxInstSize]byte
	n, _ := mem.ReadAt(code[:], int64(addr)) // short at the end of a mapping
	inst, err := x86asm.Decode(code[:n], 64)
	isVector := code[0] == 0x62 || code[0]&^1 == 0xc4 // EVEX or VEX
	if err != nil || isVector {
		return b // x86asm knows every branch
	}
	b.next = addr + uint64(inst.Len)
	switch op := inst.Op; {
	case op == x86asm.CALL:
		b.kind = call
	case op == x86asm.RET:
		b.kind = ret
	case op == x86asm.JMP:
		b.kind = jump
	case op == x86asm.SYSCALL:
		b.kind = syscall
	case strings.HasPrefix(op.String(), "J"):
		b.kind = condJump
	}
	return b
}
