package x86

import (
	"encoding/binary"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

const trapFlag = 1 << 8

// A realProcessor runs single instructions in a child process, which does nothing else.
type realProcessor struct {
	Processor
	t    *testing.T
	pid  int
	regs unix.PtraceRegs
	area []byte // the extended state at the start
}

func startProcessor(t *testing.T) *realProcessor {
	t.Helper()
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI1 {
		t.Skip("the processor is too old")
	}
	runtime.LockOSThread()
	cmd := exec.Command("/proc/self/exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Pdeathsig: syscall.SIGKILL}
	err := cmd.Start()
	if os.IsPermission(err) {
		t.Skipf("ptrace is forbidden: %v", err)
	}
	p := &realProcessor{t: t, area: make([]byte, 1<<16)}
	p.check(err)
	p.pid = cmd.Process.Pid
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		runtime.UnlockOSThread()
	})
	p.wait()
	p.area = p.transferState(unix.PTRACE_GETREGSET, p.area)
	p.mapWorld()
	p.describe()
	return p
}

func (p *realProcessor) check(err error) {
	if err != nil {
		p.t.Helper()
		p.t.Fatal(err)
	}
}

func (p *realProcessor) wait() syscall.Signal {
	var status unix.WaitStatus
	_, err := unix.Wait4(p.pid, &status, 0, nil)
	p.check(err)
	p.check(unix.PtraceGetRegs(p.pid, &p.regs))
	return status.StopSignal()
}

func (p *realProcessor) step() syscall.Signal {
	p.check(unix.PtraceSetRegs(p.pid, &p.regs))
	p.check(unix.PtraceSingleStep(p.pid))
	return p.wait()
}

// runCode runs one instruction in place of the child's next.
func (p *realProcessor) runCode(code string) {
	_, err := unix.PtracePokeText(p.pid, uintptr(p.regs.Rip), []byte(code))
	p.check(err)
	if signal := p.step(); signal != unix.SIGTRAP {
		p.t.Fatalf("% x: %v", code, signal)
	}
}

func (p *realProcessor) mapWorld() {
	r := &p.regs
	r.Rax, r.Rdi, r.Rsi = unix.SYS_MMAP, codeAddress, uint64(len(world{}.memory))
	r.Rdx = unix.PROT_READ | unix.PROT_WRITE | unix.PROT_EXEC
	r.R10 = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_FIXED
	p.runCode("\x0f\x05") // syscall
	if r.Rax != codeAddress {
		p.t.Skipf("cannot map memory for code: %v", unix.Errno(-r.Rax))
	}
	// A stray address must fault here too.
	const worldEnd, userEnd = dataAddress + dataSize, addressLimit - 4096
	for _, rest := range [][2]uint64{{0, codeAddress}, {worldEnd, userEnd}} {
		r.Rip, r.Rax, r.Rdi, r.Rsi = codeAddress, unix.SYS_MUNMAP, rest[0], rest[1]-rest[0]
		p.runCode("\x0f\x05")
	}
}

func (p *realProcessor) describe() {
	const featureLeaf, isHybrid, stateLeaf = 7, 1 << 15, 0xd
	p.Processor = Processor{IsHost: true, HasTZCNT: true, HasLZCNT: true, Components: make([]Component, 64)}
	p.regs.Rax, p.regs.Rcx = featureLeaf, 0
	p.runCode("\x0f\xa2") // cpuid
	p.IsHybrid = p.regs.Rdx&isHybrid != 0
	p.regs.Rcx = 0
	p.runCode("\x0f\x01\xd0") // xgetbv
	enabled := componentSet(p.regs.Rax)
	for i := ymmComponent; i < len(p.Components); i++ {
		if enabled.has(i) {
			p.regs.Rax, p.regs.Rcx = stateLeaf, uint64(i)
			p.runCode("\x0f\xa2") // cpuid
			p.Components[i] = Component{Size: int(p.regs.Rax), Offset: int(p.regs.Rbx), IsAligned: p.regs.Rcx&2 != 0}
		}
	}
}

func (p *realProcessor) transferState(request uintptr, area []byte) []byte {
	vector := unix.Iovec{Base: &area[0], Len: uint64(len(area))}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, request, uintptr(p.pid), unix.NT_X86_XSTATE, uintptr(unsafe.Pointer(&vector)), 0, 0)
	if errno != 0 {
		p.t.Fatalf("transferring the extended state: %v", errno)
	}
	return area[:vector.Len]
}

func (p *realProcessor) transferMemory(transfer func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error), w *world) {
	local := []unix.Iovec{{Base: &w.memory[0], Len: uint64(len(w.memory))}}
	_, err := transfer(p.pid, local, []unix.RemoteIovec{{Base: codeAddress, Len: len(w.memory)}}, 0)
	p.check(err)
}

// pairState calls visit with each piece of a world's extended state, and its place in
// the area. That is nil if the processor lacks the piece.
func (p *realProcessor) pairState(w *world, area []byte, visit func(component int, inWorld, inArea []byte)) {
	pair := func(component int, inWorld []byte, offset int) {
		if component > xmmComponent && p.Components[component].Size == 0 {
			visit(component, inWorld, nil)
			return
		}
		visit(component, inWorld, area[p.Components[component].Offset+offset:][:len(inWorld)])
	}
	for i := range 16 {
		pair(xmmComponent, w.vectors[i][:16], 160+16*i)
		pair(ymmComponent, w.vectors[i][16:32], 16*i)
		pair(zmmComponent, w.vectors[i][32:], 32*i)
		pair(highZMMComponent, w.vectors[16+i][:], 64*i)
	}
	pair(maskComponent, unsafe.Slice((*byte)(unsafe.Pointer(&w.masks)), 8*len(w.masks)), 0)
}

// limit clears the registers that the processor lacks.
func (p *realProcessor) limit(w *world) {
	p.pairState(w, p.area, func(_ int, inWorld, inArea []byte) { clear(inWorld[len(inArea):]) })
}

// run changes a world by its next instruction. It returns SIGTRAP, unless that faults.
func (p *realProcessor) run(w *world, repeats bool) syscall.Signal {
	r := &p.regs
	general := [...]*uint64{
		&r.Rax, &r.Rcx, &r.Rdx, &r.Rbx, &r.Rsp, &r.Rbp, &r.Rsi, &r.Rdi,
		&r.R8, &r.R9, &r.R10, &r.R11, &r.R12, &r.R13, &r.R14, &r.R15,
	}
	for i, register := range general {
		*register = w.General[i]
	}
	r.Rip, r.Eflags, r.Fs_base, r.Gs_base, r.Orig_rax = w.PC, w.Flags, w.FSBase, w.GSBase, allOnes

	area := append([]byte(nil), p.area...)
	area[inUseOffset] |= 1 << x87Component
	p.pairState(w, area, func(component int, inWorld, inArea []byte) {
		area[inUseOffset] |= byte(oneIf(copy(inArea, inWorld) > 0)) << component
	})
	copy(area, w.x87[:x87TagsOffset+1])
	copy(area[x87StackOffset:], w.x87[x87StackOffset:])
	binary.LittleEndian.PutUint32(area[mxcsrOffset:], w.mxcsr)
	p.transferState(unix.PTRACE_SETREGSET, area)
	p.transferMemory(unix.ProcessVMWritev, w)

	signal := p.step()
	for repeats && signal == unix.SIGTRAP && r.Rip == w.PC {
		signal = p.step()
	}

	p.transferMemory(unix.ProcessVMReadv, w)
	p.transferState(unix.PTRACE_GETREGSET, area)
	p.pairState(w, area, func(_ int, inWorld, inArea []byte) { copy(inWorld, inArea) })
	copy(w.x87[:], area)
	w.mxcsr = binary.LittleEndian.Uint32(area[mxcsrOffset:])
	for i, register := range general {
		w.General[i] = *register
	}
	w.PC, w.Flags = r.Rip, r.Eflags&^(resumeFlag|trapFlag)
	return signal
}
