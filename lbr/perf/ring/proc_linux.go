package ring

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// onlineCPUs returns the numbers of the CPUs that threads can run on.
func onlineCPUs() ([]int, error) {
	const path = "/sys/devices/system/cpu/online"
	text, err := os.ReadFile(path)
	if err != nil {
		// The cause is not wrapped, since it would pass for a process that does not exist.
		return nil, fmt.Errorf("cannot list the CPUs: %s", err.Error())
	}
	cpus, ok := parseCPUs(strings.TrimSpace(string(text)))
	if !ok {
		return nil, fmt.Errorf("%s: want a list of CPUs such as 0-3,8, got %.40q", path, text)
	}
	return cpus, nil
}

// parseCPUs parses a rising list of numbers and ranges, such as "0-3,8".
func parseCPUs(list string) (cpus []int, ok bool) {
	const cpuBits = 16 // more than any kernel is built for
	for span := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, cpuBits)
		last, lastErr := strconv.ParseUint(to, 10, cpuBits)
		rises := len(cpus) == 0 || int(first) > cpus[len(cpus)-1]
		if firstErr != nil || lastErr != nil || last < first || !rises {
			return nil, false
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, int(cpu))
		}
	}
	return cpus, true
}

// A thread is one that exists when the events are opened.
type thread struct {
	pid mmap.PID
	tid perf.TID
}

// path returns a file of the thread. Those of a process's own directory are empty once
// its first thread has ended.
func (t thread) path(name string) string { return fmt.Sprintf("/proc/%d/%s", t.tid, name) }

// listThreads returns the threads of a process, and then perhaps those of its
// descendants.
func listThreads(root mmap.PID, descendants bool) ([]thread, error) {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil, errors.New("sampling needs /proc, mounted for this PID namespace")
	}
	all, err := listIDs("/proc")
	if err != nil {
		return nil, err
	}
	var queue []mmap.PID
	children := make(map[mmap.PID][]mmap.PID)
	for _, pid := range all {
		if pid == root {
			queue = append(queue, pid)
		} else if descendants {
			parent := parentOf(pid)
			children[parent] = append(children[parent], pid)
		}
	}
	if len(queue) == 0 {
		if _, err := os.Stat(fmt.Sprint("/proc/", root)); !errors.Is(err, fs.ErrNotExist) {
			return nil, errors.New("that is the id of a thread, and not of a process")
		}
		return nil, errNoProcess
	}
	var threads []thread
	for ; len(queue) > 0; queue = queue[1:] {
		pid := queue[0]
		tids, err := listIDs(fmt.Sprintf("/proc/%d/task", pid))
		if pid == root && errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		for _, tid := range tids { // A process that has ended has none.
			threads = append(threads, thread{pid, perf.TID(tid)})
		}
		queue = append(queue, children[pid]...)
	}
	return threads, nil
}

// listIDs returns the names in a directory that are numbers.
func listIDs(dir string) ([]mmap.PID, error) {
	entries, err := os.ReadDir(dir)
	var ids []mmap.PID
	for _, entry := range entries {
		if id, err := strconv.ParseInt(entry.Name(), 10, 32); err == nil {
			ids = append(ids, mmap.PID(id))
		}
	}
	return ids, err
}

// parentOf returns the parent of a process, or 0 if it has ended.
func parentOf(pid mmap.PID) (parent mmap.PID) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	var state string
	_, _ = fmt.Sscan(string(afterName), &state, &parent)
	return parent
}
