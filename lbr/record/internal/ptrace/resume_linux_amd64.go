package ptrace

import "golang.org/x/sys/unix"

// AsResumed changes this copy of the registers at a [Trap] to those with which the thread
// will go on if no signal handler runs. A system call that was cut short begins again.
func (r *Regs) AsResumed() {
	const restartByOtherCall = -516 // ERESTART_RESTARTBLOCK
	if int64(r.Orig_rax) < 0 || !IsRestartCode(r.Result()) {
		return
	}
	if r.Result() == restartByOtherCall {
		r.Rax = unix.SYS_RESTART_SYSCALL
	} else {
		r.Rax = r.Orig_rax
	}
	r.Rip -= uint64(len(systemCallCode))
}
