// Package deferred joins samples to the call stacks that come after them.
//
// Since Linux 6.19, the kernel can put off unwinding a thread's user frames
// until the thread returns to user mode. The sample then has a cookie in their
// place, and a later record has the cookie and the frames. All samples of one
// stay in the kernel share a cookie, and a thread that sleeps there can take any
// time to return. Some never do, and the record can be lost.
//
// A sample means something only among the mappings of its moment, so it must
// keep its place. Therefore all that follows a waiting sample waits too.
package deferred

// A Key ties samples to their call stack.
type Key struct {
	TID    int32 // 0 if the recording names no threads
	Cookie uint64
}

// A Stack is the deferred part of a call stack. Nothing changes it, so the
// samples of a Key share one.
type Stack struct {
	Frames []uint64
	Files  []string // empty, or one for each frame
}

// size returns about how many bytes of memory s keeps in use.
func (s Stack) size() int64 {
	const overhead, frameSize, fileSize = 128, 8, 16
	return int64(overhead + frameSize*len(s.Frames) + fileSize*len(s.Files))
}

// grace is the number of bytes of records by which a stack may miss its usual
// place, which is after its samples and before the thread's next cookie or exit.
// The kernel can sample a thread again between unwinding it and returning, and
// it flushes the last stack of a thread after the exit record.
const grace = 1 << 20

// A Queue delivers records of type T in the order of their arrival, each once the
// samples up to it have their stacks or have given up. Which of them give up
// depends only on what was added, and not on when it is taken out.
type Queue[T any] struct {
	maxSize  int64
	position int64 // the sum of the sizes of all that was added

	// The entries before head have been taken out, and those before blocked can be.
	entries       []Entry[T]
	head, blocked int

	waits   map[Key]wait
	cookies map[int32]uint64 // the newest that each thread is waiting for

	// Stacks stay in recent and then in older, for samples that come after them.
	recent, older map[Key]Stack
	recentSince   int64
}

// An Entry is a record with what became of its wait.
type Entry[T any] struct {
	Record T
	// Deferred is set if the record was added with a key, and Joined if Stack came.
	Deferred, Joined bool
	Stack            Stack

	key      Key
	position int64
}

// A wait is the state of the samples of one Key.
type wait struct {
	samples  int
	arrived  bool
	stack    Stack
	deadline int64 // the position at which they give up, or 0 for none
}

// NewQueue returns a queue in which a sample gives up once maxSize bytes of
// records are waiting behind it.
func NewQueue[T any](maxSize int64) *Queue[T] {
	return &Queue[T]{
		maxSize: maxSize,
		waits:   make(map[Key]wait),
		cookies: make(map[int32]uint64),
		recent:  make(map[Key]Stack),
		older:   make(map[Key]Stack),
	}
}

// Empty reports whether all records have been taken out.
func (q *Queue[T]) Empty() bool { return q.head == len(q.entries) }

// HasReady reports whether [Queue.Pop] has a record to return.
func (q *Queue[T]) HasReady() bool { return q.head < q.blocked }

// Add adds a record that needs no stack, and keeps size bytes in use.
func (q *Queue[T]) Add(record T, size int) { q.add(Entry[T]{Record: record}, size) }

// AddDeferred adds a sample that is to get the stack of a key.
func (q *Queue[T]) AddDeferred(sample T, size int, key Key) {
	w, known := q.waits[key]
	if !known {
		w.stack, w.arrived = q.recent[key]
		if !w.arrived {
			w.stack, w.arrived = q.older[key]
		}
		q.MovedOn(key.TID)
		q.cookies[key.TID] = key.Cookie
	}
	w.samples++
	q.waits[key] = w
	q.add(Entry[T]{Record: sample, Deferred: true, key: key}, size)
}

func (q *Queue[T]) add(e Entry[T], size int) {
	if q.head > len(q.entries)/2 {
		kept := copy(q.entries, q.entries[q.head:])
		clear(q.entries[kept:])
		q.entries = q.entries[:kept]
		q.blocked -= q.head
		q.head = 0
	}
	e.position = q.position
	q.entries = append(q.entries, e)
	q.position += int64(size)
	q.unblock(false)
}

// AddStack gives the samples of a key their stack. The kernel writes it once for
// each event that asks, and the first counts.
func (q *Queue[T]) AddStack(key Key, stack Stack) {
	if q.position-q.recentSince > grace {
		q.recent, q.older = q.older, q.recent
		clear(q.recent)
		q.recentSince = q.position
	}
	q.recent[key] = stack
	if w, ok := q.waits[key]; ok && !w.arrived {
		w.arrived = true
		w.stack = stack
		q.waits[key] = w
	}
	q.position += stack.size()
	q.unblock(false)
}

// MovedOn says that a thread has ended or has been back in user mode, so that
// the stack that it is waiting for comes soon or never.
func (q *Queue[T]) MovedOn(tid int32) {
	cookie, ok := q.cookies[tid]
	if !ok || tid == 0 {
		return
	}
	delete(q.cookies, tid)
	key := Key{TID: tid, Cookie: cookie}
	w := q.waits[key]
	w.deadline = q.position + grace
	q.waits[key] = w
}

// End says that no more stacks will come.
func (q *Queue[T]) End() { q.unblock(true) }

// unblock makes the records ready that need not wait any longer.
func (q *Queue[T]) unblock(ended bool) {
	for ; q.blocked < len(q.entries); q.blocked++ {
		e := &q.entries[q.blocked]
		if !e.Deferred {
			continue
		}
		w := q.waits[e.key]
		overdue := w.deadline != 0 && q.position > w.deadline
		full := q.position-e.position > q.maxSize
		if !w.arrived && !overdue && !full && !ended {
			return
		}
		e.Joined = w.arrived
		e.Stack = w.stack
		q.leave(e.key, w)
	}
}

// leave takes one sample off the wait of a key.
func (q *Queue[T]) leave(key Key, w wait) {
	w.samples--
	if w.samples > 0 {
		q.waits[key] = w
		return
	}
	delete(q.waits, key)
	if q.cookies[key.TID] == key.Cookie {
		delete(q.cookies, key.TID)
	}
}

// Pop takes out the next record. [Queue.HasReady] must have reported one.
func (q *Queue[T]) Pop() Entry[T] {
	e := q.entries[q.head]
	q.entries[q.head] = Entry[T]{}
	q.head++
	return e
}
