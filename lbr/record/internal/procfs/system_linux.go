package procfs

import (
	"fmt"
	"os"
	"strconv"
)

// Check returns an error unless /proc shows processes by the ids that this
// process knows them by.
func Check() error {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return fmt.Errorf("recording needs /proc, mounted for this PID namespace: %w", err)
	}
	if self != strconv.Itoa(os.Getpid()) {
		return fmt.Errorf("/proc is of another PID namespace: it calls process %d %s; mount it anew", os.Getpid(), self)
	}
	return nil
}

// Processes returns the ids of all processes.
func Processes() ([]int, error) { return listNumbers("/proc") }

// Threads returns the ids of a process's threads.
func Threads(pid int) ([]int, error) { return listNumbers("/proc/" + strconv.Itoa(pid) + "/task") }

// YamaScope returns the setting kernel.yama.ptrace_scope, which is 0 without Yama.
func YamaScope() int {
	var buf [16]byte
	text, _ := read("/proc/sys/kernel/yama/ptrace_scope", buf[:])
	return int(number(text, 10))
}
