package record

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"sync"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record/internal/journal"
	"github.com/pgokit/pgokit/lbr/record/internal/stats"
	"github.com/pgokit/pgokit/mmap"
)

// A Recorder is a recording that is under way, or has ended. Its methods are safe
// for concurrent use. Only [Start] and [Attach] make a usable one.
//
// Read its records as they come. It buffers only some thousands. While that buffer is
// full it takes no bursts, and a [perf.Lost] record says so.
type Recorder struct {
	_       [0]func()
	event   *perf.Event
	journal *journal.Journal
	stats   stats.Stats
	stop    context.CancelFunc
	ended   chan struct{} // closed when no thread is traced any more
	wait    func() error  // for the command
}

// Start starts a command and records it, until it exits or the recording is
// stopped. Children that outlive it run on unrecorded. Call [Recorder.Wait] in
// place of cmd.Wait.
//
// If ctx is done, the recording fails with its error and the command runs on; make
// it with [exec.CommandContext] to end it too. A set-user-ID command gets no
// privileges. Where ptrace is forbidden, the error matches [io/fs.ErrPermission]
// and names the likely cause.
func Start(ctx context.Context, cmd *exec.Cmd, opts *Options) (*Recorder, error) {
	opts = opts.clone()
	r, err := begin(ctx, opts, func(ctx context.Context, r *Recorder, began func(error)) {
		recordCommand(ctx, r, cmd, opts, began)
	})
	if err != nil {
		return nil, err
	}
	r.wait = sync.OnceValue(cmd.Wait)
	return r, nil
}

// Attach records running processes and their descendants, until those processes
// have exited or the recording is stopped. If one is a child of this process, it
// must not be waited for until the recording has ended.
//
// If ctx is done, the recording fails with its error. The error for a process that
// may not be traced matches [io/fs.ErrPermission] and names the likely cause. If
// a process does not exist, the error matches [io/fs.ErrNotExist].
func Attach(ctx context.Context, pids []mmap.PID, opts *Options) (*Recorder, error) {
	opts = opts.clone()
	if len(pids) == 0 {
		return nil, errors.New("no process to attach to")
	}
	if opts.EveryInstruction {
		return nil, errors.New("Options.EveryInstruction is only for a command that the recorder starts")
	}
	return begin(ctx, opts, func(ctx context.Context, r *Recorder, began func(error)) {
		recordProcesses(ctx, r, pids, opts, began)
	})
}

// A recordFunc makes a whole recording, which it ends when ctx is done. It calls
// began once: with nil as soon as it is recording, or with why it cannot.
type recordFunc func(ctx context.Context, r *Recorder, began func(error))

// begin calls record on a goroutine of its own, and returns when that has begun.
func begin(ctx context.Context, opts *Options, record recordFunc) (*Recorder, error) {
	if err := cmp.Or(opts.check(), ctx.Err()); err != nil {
		return nil, err
	}
	r := &Recorder{
		event: &perf.Event{
			Name:         "cpu-clock:u",
			BranchFilter: perf.BranchAny | perf.BranchUser,
			HasBranches:  true,
			HasStacks:    opts.Stacks,
		},
		journal: journal.New(),
		ended:   make(chan struct{}),
		wait:    func() error { return nil },
	}
	var recording context.Context
	if opts.Duration > 0 {
		recording, r.stop = context.WithTimeout(ctx, opts.Duration)
	} else {
		recording, r.stop = context.WithCancel(ctx)
	}
	began := make(chan error, 1)
	go func() {
		record(recording, r, func(err error) { began <- err })
		r.stop()
		r.journal.Close(cmp.Or(ctx.Err(), io.EOF))
		close(r.ended)
	}()
	if err := <-began; err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

// ReadBatch replaces b's content with the next records, in the order in which they
// took effect. It blocks until there are some, or until the recording ends, as it
// does when its context is done. After the last record it returns [io.EOF], or that
// context's error.
//
// A sample has up to 32 branches, in user mode. Its oldest branch is the newest of the
// sample before, unless that is a call, so that the code which ran between two samples
// is not lost. A sample must be counted as many times as its Repeat says. Its Period is
// the CPU time, in nanoseconds, that each repeat stands for, or 1 if that is unknown.
//
// Every process has its own [perf.Mmap] record for each executable mapping, which comes
// before the first sample in that mapping.
func (r *Recorder) ReadBatch(b *perf.Batch) error { return r.journal.Read(b) }

// Info describes the recording as a [perf.Reader] does. Its Events and Arch are
// what [perf.WriteOptions] need.
func (r *Recorder) Info() perf.Info {
	return perf.Info{Events: []*perf.Event{r.event}, Arch: archName()}
}

// Stop ends the recording, and returns when no thread is traced any more. The
// programs run on, and the records so far can still be read. Stop does nothing if the
// recording has ended, so it can be deferred.
func (r *Recorder) Stop() {
	r.stop()
	<-r.ended
}

// Wait waits for the recording to end. After [Start] it then waits for the command,
// and returns what cmd.Wait does. After [Attach] it returns nil.
func (r *Recorder) Wait() error {
	<-r.ended
	return r.wait()
}
