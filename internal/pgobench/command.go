package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	// maxMessage is how many bytes from the end of a failed command's messages are shown.
	maxMessage = 2000
	// stopDelay is how long an interrupted command has to end before it is killed.
	stopDelay = 5 * time.Second
)

// An outcome is what a command left behind.
type outcome struct {
	stdout string
	// cpu is the user and system time of the command and its children.
	cpu time.Duration
}

// execute runs a command in dir. If the command fails, the error has its last messages.
func execute(ctx context.Context, dir string, argv ...string) (outcome, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	// An interrupt lets a recorder end the program that it started.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = stopDelay

	err := cmd.Run()
	if ctx.Err() != nil {
		return outcome{}, context.Cause(ctx)
	}
	if err != nil {
		message := strings.TrimSpace(stderr.String())
		message = message[max(0, len(message)-maxMessage):]
		if message != "" {
			message = "\n" + message
		}
		return outcome{}, fmt.Errorf("%s: %w%s", strings.Join(argv, " "), err, message)
	}
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return outcome{stdout: stdout.String(), cpu: cpu}, nil
}
