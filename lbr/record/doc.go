// Package record records the branches that running programs take, on any Linux machine. It
// needs no branch hardware, no perf, no privileges and no rebuild of the program. By
// default it costs 5% of the program's CPU time.
//
// [Start] runs a command, and [Attach] joins processes that are already running. Both
// follow all threads and children, through exec and the loading of libraries. The
// [Recorder] delivers the records that "perf record -b" would. So it is a Source for
// package profgen, and a [perf.Writer] can save its records for other tools.
//
// This runs a program, and makes a profile of its binary, bin, which comes from
// elfload.Open:
//
//	recorder, err := record.Start(ctx, exec.Command("./app"), nil)
//	if err != nil {
//		return err
//	}
//	defer recorder.Stop()
//	profile, _, err := profgen.Generate(ctx, bin, []profgen.Recording{{Name: "app", Source: recorder}}, nil)
//	if err != nil {
//		return err
//	}
//	if err := recorder.Wait(); err != nil {
//		return err // The program has failed.
//	}
//	return profile.WriteFile("app.prof", nil)
//
// # Method
//
// At random moments of a thread's CPU time, the recorder stops the thread with ptrace for
// less than a millisecond. It interprets the thread's next few thousand instructions on a
// private copy of its registers and memory, and lets the thread go on unchanged. One such
// look ahead is called a burst. The branches of a burst are those that the thread is about
// to take, unless a signal or another thread's store comes between.
//
// The recorder never guesses a value that it cannot compute, such as the time. It ends the
// burst where such a value matters, and the [Report] says how often that happened.
//
// # Safety
//
// A thread is traced only during its bursts. The recorder sends it no signal, its own
// signals and job control work as usual, and it runs on if the recorder dies. Its memory is
// never written. A register is written in one case: Linux makes epoll_wait and a few other
// system calls fail with EINTR if a thread is stopped just as it enters them, and the
// recorder then restarts the call.
//
// Two effects of a stop cannot be undone, as under any tracer. A large transfer on a pipe,
// socket or device may return a short count. And an ignored signal, such as SIGCHLD, that
// comes during a burst may end another thread's epoll_wait with EINTR. On AArch64, some
// kernels also keep some calls from being restarted. Use [Options.Files] to leave alone the
// programs that are of no interest. The file docs/recorder.md lists all limits.
//
// # The process that records
//
// Linux reports a stop of a traced thread as an event of a child. So the process that
// records gets SIGCHLD signals, and while it records, nothing in it may wait for a recorded
// process or for "any child". It may wait for other children by their ids, as package
// os/exec does. The recorder also ends operating-system threads, as any goroutine does that
// exits while it is locked to one. That matters to users of Pdeathsig.
//
// While it takes bursts, the recorder occupies one of Go's GOMAXPROCS processors, on a
// thread whose priority it raises if it may. It keeps some files of /proc open, up to a
// sixteenth of the process's limit.
//
// The package builds for every system, but records only 64-bit programs on Linux for x86-64
// and AArch64. Elsewhere Start and Attach return [ErrUnsupported].
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_linux_test.go: Example runs a program and makes its profile, ExampleAttach
//     does that for a process that is already running, and ExampleRecorder_ReadBatch reads
//     the samples themselves.
package record
