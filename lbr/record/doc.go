// Package record records the branches that running programs take, on any Linux
// machine. It needs no branch hardware, no perf, no privileges and no rebuild of
// the program, and by default costs 5% of the program's CPU time.
//
// [Start] runs a command, and [Attach] joins processes that are running. Either
// follows all threads and children, through exec and the loading of libraries. The
// [Recorder] delivers the records that "perf record -b" would: it is a Source for
// package profgen, and a [perf.Writer] can save it for other tools.
//
// # Method
//
// At random moments of its CPU time a thread is stopped with ptrace, for less than a
// millisecond. Its next few thousand instructions are interpreted on a
// private copy of its registers and memory, and it goes on unchanged. The branches
// of such a burst are those that it is about to take, unless a signal or another
// thread's store comes between. What cannot be computed, such as the time, is never
// guessed: it ends the burst where it matters, and the [Report] says how often.
//
// # Safety
//
// A thread is traced only during its bursts. It gets no signal, its signals and job
// control work as ever, and it runs on if the recorder dies. Its memory is never
// written. A register is written in one case: Linux makes epoll_wait and a few other
// calls fail with EINTR if a thread is stopped just as it enters them, and the
// recorder then has the call begin again.
//
// Two effects of a stop cannot be undone, as under any tracer. A large transfer on a
// pipe, socket or device may return a short count. And an ignored signal, such as
// SIGCHLD, that comes during a burst may end another thread's epoll_wait with EINTR.
// On AArch64, some kernels also keep some calls from being restarted.
// [Options.Files] spares the programs that are of no interest. docs/recorder.md has all limits.
//
// # The process that records
//
// To Linux, a stop of a traced thread is an event of a child. So while it records,
// this process gets SIGCHLDs, and nothing in it may wait for a recorded process or
// for any child at all. Waiting for other children by their ids, as package os/exec
// does, is fine. The recorder also ends operating-system threads, as any goroutine
// does that exits while locked to one, which matters to users of Pdeathsig.
//
// While it takes bursts, the recorder occupies one of Go's GOMAXPROCS processors, on a
// thread whose priority it raises if it may. It keeps some files of /proc open: up to a
// sixteenth of the process's limit.
//
// The package builds for every system, but records only 64-bit programs on Linux
// for x86-64 and AArch64. Elsewhere Start and Attach return [ErrUnsupported].
package record
