package main

import (
	"context"
	"os/exec"
	"syscall"
	"time"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/lbr/record"
)

// A session is a recording that is under way.
type session struct {
	*command
	recorder *record.Recorder
	began    time.Time
	// child is the program that was started, or nil.
	child *exec.Cmd
}

// exitGrace is how long a program has to exit when -duration is over.
const exitGrace = 2 * time.Second

func (c *command) beginRecording(ctx context.Context) (*session, error) {
	s := &session{command: c, began: time.Now()}
	var err error
	if len(c.pids) > 0 {
		refuseSuspension()
		s.recorder, err = record.Attach(ctx, c.pids, &c.record)
		if err == nil {
			c.OnInterrupt(func() { go s.recorder.Stop() })
		}
		if err == nil && c.record.Duration == 0 {
			c.Logf("attached; interrupt to detach and write the profile")
		}
		return s, err
	}
	s.child = exec.CommandContext(ctx, c.program[0], c.program[1:]...)
	s.child.Stdin = c.In
	s.child.Stdout = c.Out
	s.child.Stderr = c.Err
	if c.output == cli.Stdio || c.perfdata == cli.Stdio {
		s.child.Stdout = c.Err
	}
	s.recorder, err = record.Start(ctx, s.child, &c.record)
	return s, err
}

// abort ends a recording that has failed, and the program that was started for it.
func (s *session) abort() {
	s.recorder.Stop()
	if s.child != nil {
		_ = s.child.Process.Kill() // It may have exited.
		_ = s.recorder.Wait()
	}
}

// finish waits for the program that was started, which it ends if its time is up.
func (s *session) finish() {
	if s.child == nil {
		return
	}
	timeIsUp := s.record.Duration > 0 && time.Since(s.began) >= s.record.Duration
	if timeIsUp {
		_ = s.child.Process.Signal(syscall.SIGTERM) // It may have exited.
		kill := time.AfterFunc(exitGrace, func() { _ = s.child.Process.Kill() })
		defer kill.Stop()
	}
	err := s.recorder.Wait()
	wasEnded := timeIsUp && !s.child.ProcessState.Exited()
	if err != nil && !wasEnded {
		s.Warnf("%s failed or was killed: %v", s.child.Path, err)
	}
}
