package pace

import "time"

// A Shadow estimates how much of a program's time lies where no stop can land.
//
// To stop a thread on another processor, Linux marks it and then interrupts that
// processor, which takes some microseconds. A thread that enters the kernel meanwhile
// sees the mark, and stops there. So no stop lands in the first microseconds after a
// system call or a page fault, and a program that makes calls more often than that is
// only ever found in the kernel.
//
// Some of the stops in the kernel must therefore begin a burst, one that is as long as
// the shadow. Their weight is the user time that the kernel has counted and the other
// stops have not found.
//
// The zero Shadow is ready to use. It is not safe for concurrent use.
type Shadow struct {
	// all is the program's CPU time, and user and system are samples of how that divides.
	all, user, system time.Duration
	// These are the times that the stops in the program's own code, and those that may
	// hide a shadow, have stood for.
	found, suspect time.Duration
	// delay is the mean time from asking for a stop in the program's own code to seeing it.
	delay time.Duration
}

// Ran notes CPU time that the program has used.
func (s *Shadow) Ran(cpuTime time.Duration) { s.all += cpuTime }

// Divided notes how the kernel has divided some of that time between the program's code and its own.
func (s *Shadow) Divided(user, system time.Duration) {
	s.user += user
	s.system += system
}

// A Stop is one that a tick has caused.
type Stop struct {
	// CPUTime is the time that it stands for.
	CPUTime time.Duration
	// Delay is the time from asking for the stop to seeing it.
	Delay    time.Duration
	InKernel bool
}

const (
	// promptDelay is the most that it takes to stop a thread that is running its own code.
	promptDelay = 100 * time.Microsecond
	// usualDelay is that time on a virtual machine.
	usualDelay = 16 * time.Microsecond
	// unitsPerMicrosecond turns a stop's delay into the length of its shadow. About half of
	// the delay has passed when the thread is interrupted, and it runs some 6,000 in a microsecond.
	unitsPerMicrosecond = 3000
	// maxLength is the longest shadow that can be run while a thread is held.
	maxLength = 60_000
	// doubt is the time that stops must stand for before they count more than a guess does.
	doubt = 10 * time.Millisecond
)

// Add notes a stop. For one in the kernel, it returns the length of the burst that
// should begin there and the CPU time for which that stands, which may be 0.
func (s *Shadow) Add(stop Stop) (length int, cpuTime time.Duration) {
	if s.delay == 0 {
		s.delay = usualDelay
	}
	isPrompt := stop.Delay <= promptDelay
	switch {
	case !stop.InKernel:
		s.found += stop.CPUTime
		if isPrompt {
			s.delay += (stop.Delay - s.delay) / memory
		}
		return 0, 0
	case !isPrompt:
		return 0, 0
	}
	s.suspect += stop.CPUTime
	length = int(s.delay * unitsPerMicrosecond / time.Microsecond)
	return min(max(length, FullLength), maxLength), time.Duration(float64(stop.CPUTime) * s.share())
}

// share returns the part of the suspect stops that were asked for while the thread ran its own code.
func (s *Shadow) share() float64 {
	const guess = 0.5
	if s.user+s.system == 0 {
		return guess
	}
	userShare := float64(s.user) / float64(s.user+s.system)
	missing := userShare*float64(s.all) - float64(s.found)
	return min(max((missing+guess*float64(doubt))/float64(s.suspect+doubt), 0), 1)
}
