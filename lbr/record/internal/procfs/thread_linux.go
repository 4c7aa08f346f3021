package procfs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// A Thread is a thread's directory. Its files also tell of the whole process,
// and do so even if the first thread has ended.
type Thread string

// ThreadOf returns the directory of a thread of the given process.
func ThreadOf(pid, tid int) Thread {
	return Thread("/proc/" + strconv.Itoa(pid) + "/task/" + strconv.Itoa(tid))
}

// AnyThread returns the directory of a thread of whatever process. Unlike that
// of [ThreadOf], it has map_files.
func AnyThread(tid int) Thread { return Thread("/proc/" + strconv.Itoa(tid)) }

// Path returns the path of a file in the directory.
func (t Thread) Path(name string) string { return string(t) + "/" + name }

// A State is what a thread is doing, as the letter that ps prints.
type State byte

// The states that matter here.
const (
	Runnable State = 'R' // on a processor, or waiting for one
	Zombie   State = 'Z'
	Dead     State = 'X'
)

// Ended reports whether the thread will never run again.
func (s State) Ended() bool { return s == Zombie || s == Dead }

// shortLine is the size of all that is wanted of the files that have one line.
const shortLine = 256

// State returns the thread's state, which is [Dead] if there is no such thread.
func (t Thread) State() State {
	var buf [shortLine]byte
	text, _ := read(t.Path("stat"), buf[:])
	return parseStat(text).State
}

// Stat is the part of a thread's file "stat" that matters here.
type Stat struct {
	State State
	// User and System are its CPU time in its own code and in the kernel's. The kernel
	// divides the time between them by samples.
	User, System time.Duration
}

// parseStat reads a line that begins "1234 (name) R ". The name may hold any byte,
// but is short, and only numbers follow it.
func parseStat(text []byte) Stat {
	const (
		userField, systemField = 11, 12 // counted from the state
		clockTick              = 10 * time.Millisecond
	)
	fields := bytes.SplitN(text[bytes.LastIndexByte(text, ')')+1:], []byte(" "), systemField+3)[1:]
	if len(fields) <= systemField || len(fields[0]) == 0 {
		return Stat{State: Dead}
	}
	return Stat{
		State:  State(fields[0][0]),
		User:   time.Duration(number(fields[userField], 10)) * clockTick,
		System: time.Duration(number(fields[systemField], 10)) * clockTick,
	}
}

// Status is the part of a thread's file "status" that matters here.
type Status struct {
	Name  string
	State State
	// PID is the thread's process, and Parent that process's parent.
	PID, Parent int
	// Tracer is the thread that traces this one, or 0.
	Tracer int
	// UID is the real user.
	UID int
	// Seccomp is whether a filter restricts the thread's system calls.
	Seccomp bool
	// Sleeps and Preemptions count the thread's two kinds of context switch.
	Sleeps, Preemptions uint64
	// Pending has the signals for the thread and those for its process.
	Pending, Blocked, Caught Signals
}

// Signals is a set in which signal n is bit n-1.
type Signals uint64

// Has reports whether a signal is in the set.
func (s Signals) Has(signal syscall.Signal) bool { return signal > 0 && s>>(signal-1)&1 != 0 }

// Status returns the thread's status.
func (t Thread) Status() (Status, error) {
	// Long lists of groups and processors make this file's size unbounded.
	text, err := os.ReadFile(t.Path("status"))
	if err != nil {
		return Status{}, err
	}
	var s Status
	for line := range bytes.Lines(text) {
		key, value, _ := bytes.Cut(line, []byte(":\t"))
		s.set(string(key), value)
	}
	if s.PID == 0 {
		return Status{}, fmt.Errorf("%s names no process: %w", t.Path("status"), os.ErrNotExist)
	}
	return s, nil
}

func (s *Status) set(key string, value []byte) {
	switch key {
	case "Name":
		s.Name = string(bytes.TrimSuffix(value, []byte("\n")))
	case "State":
		s.State = State(value[0])
	case "Tgid":
		s.PID = int(number(value, 10))
	case "PPid":
		s.Parent = int(number(value, 10))
	case "TracerPid":
		s.Tracer = int(number(value, 10))
	case "Uid":
		first, _, _ := bytes.Cut(value, []byte("\t"))
		s.UID = int(number(first, 10))
	case "Seccomp":
		s.Seccomp = number(value, 10) != 0
	case "voluntary_ctxt_switches":
		s.Sleeps = number(value, 10)
	case "nonvoluntary_ctxt_switches":
		s.Preemptions = number(value, 10)
	case "SigPnd", "ShdPnd":
		s.Pending |= Signals(number(value, 16))
	case "SigBlk":
		s.Blocked = Signals(number(value, 16))
	case "SigCgt":
		s.Caught = Signals(number(value, 16))
	}
}

// A Program is what the kernel told a process of the program that it began. It
// changes with nearly every exec, and is comparable.
type Program struct {
	// Entry is the program's entry point.
	Entry uint64
	// random is the address of the process's random bytes.
	random uint64
}

// Program reads the auxiliary vector of the thread's process, which must be a 64-bit one.
func (t Thread) Program() (Program, error) {
	const (
		atEntry   = 9
		atRandom  = 25
		entrySize = 16
	)
	var buf [64 * entrySize]byte
	vector, err := read(t.Path("auxv"), buf[:])
	var p Program
	for entry := range slices.Chunk(vector[:len(vector)/entrySize*entrySize], entrySize) {
		value := binary.NativeEndian.Uint64(entry[8:])
		switch binary.NativeEndian.Uint64(entry) {
		case atEntry:
			p.Entry = value
		case atRandom:
			p.random = value
		}
	}
	return p, err
}
