package main

import (
	"os/signal"
	"syscall"
)

// refuseSuspension keeps a terminal from stopping this process, which may be holding
// a thread of another at that moment.
func refuseSuspension() { signal.Ignore(syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU) }
