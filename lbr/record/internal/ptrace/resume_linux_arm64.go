package ptrace

// AsResumed does nothing: here the kernel moves a thread back to a system call that
// was cut short before the [Trap], and not after it.
func (r *Regs) AsResumed() {}
