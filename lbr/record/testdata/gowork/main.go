// Gowork spends a quarter of its time in minor and the rest in major, while Go's
// runtime preempts it with signals.
package main

import (
	"sync"
	"syscall"
	"time"
)

//go:noinline
func minor() (x uint64) {
	for range 100_000 {
		x = x*31 + 7
	}
	return x
}

//go:noinline
func major() (x uint64) {
	for range 100_000 {
		x = x*31 + 7
	}
	return x
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for cpuTime() < time.Second {
				minor()
				major()
				major()
				major()
			}
		})
	}
	group.Wait()
}
