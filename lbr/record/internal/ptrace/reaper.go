//go:build linux && (amd64 || arm64)

package ptrace

import (
	"sync"
	"time"
)

// A Reaper reaps traced threads that have ended while their tracer is busy.
//
// An exec waits until the other threads of its process have been reaped, and a tracer
// that seizes a thread of that process waits for the exec. With no Reaper, both would
// wait for ever. The tracer then finds that the thread has [Vanished].
//
// The zero Reaper is ready to use. It is safe for concurrent use.
type Reaper struct {
	mu      sync.Mutex
	threads map[Thread]bool
	isArmed bool
}

// reapInterval is how long an exec may have to wait. Each look wakes a thread, which has its cost.
const reapInterval = 50 * time.Millisecond

// Watch adds a traced thread, which must not be the first of its process.
func (r *Reaper) Watch(t Thread) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.threads == nil {
		r.threads = make(map[Thread]bool)
	}
	r.threads[t] = true
	r.arm()
}

// Forget takes a thread out, if it was added.
func (r *Reaper) Forget(t Thread) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.threads, t)
}

func (r *Reaper) arm() {
	if !r.isArmed && len(r.threads) > 0 {
		r.isArmed = true
		time.AfterFunc(reapInterval, r.reap)
	}
}

func (r *Reaper) reap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for t := range r.threads {
		// Any thread of the tracer's process may wait for what it traces.
		if t.Poll().Kind == Ended {
			t.Reap()
		}
	}
	r.isArmed = false
	r.arm()
}
