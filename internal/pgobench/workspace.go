package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// A workspace is the directory in which one program is built, recorded and timed.
type workspace struct {
	*bench
	program program
	name    string // The name is for messages.
	dir     string
	// roundTime is the CPU time of one round of the plain build.
	roundTime time.Duration
}

// openWorkspace makes or reopens the directory for a program. Its name has a hash of
// the source file, the flags and the compiler, so a change to one of these starts
// afresh. A change to a file that the source includes goes unnoticed.
func (b *bench) openWorkspace(p program) (*workspace, error) {
	source, err := os.ReadFile(p.source)
	if err != nil {
		return nil, err
	}
	name := p.name
	if b.probes {
		name += "-probes"
	}
	dir := filepath.Join(b.scratch, hashedName(name, fmt.Appendln(source, p.source, b.compilerFlags(), b.clangVersion)))
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return &workspace{bench: b, program: p, name: p.name, dir: dir}, nil
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

// run runs a command in the workspace.
func (w *workspace) run(ctx context.Context, argv ...string) error {
	_, err := execute(ctx, w.dir, argv...)
	return err
}

// announce tells the user which step begins.
func (w *workspace) announce(step string) { log.Printf("%s: %s", w.name, step) }

// keep calls write to make a file, unless an earlier run has left the file.
// The file gets its name only when it is complete.
func (w *workspace) keep(name string, write func(output string) error) error {
	if _, err := os.Stat(w.path(name)); err == nil {
		return nil
	}
	partial := name + ".partial"
	if err := write(partial); err != nil {
		return err
	}
	return os.Rename(w.path(partial), w.path(name))
}

// keepContent is like keep, for a file whose content is needed.
func (w *workspace) keepContent(name string, produce func() ([]byte, error)) ([]byte, error) {
	err := w.keep(name, func(output string) error {
		content, err := produce()
		if err != nil {
			return err
		}
		return os.WriteFile(w.path(output), content, 0o666)
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(w.path(name))
}

// calibrate finds out how long one round of the plain build takes.
func (w *workspace) calibrate(ctx context.Context) error {
	const (
		tries  = 3
		rounds = 20
	)
	best := make(bestTimes)
	for range tries {
		out, err := execute(ctx, w.dir, "./"+plainBuild, strconv.Itoa(rounds))
		if err != nil {
			return err
		}
		best.add(plainBuild, out.cpu)
	}
	w.roundTime = max(best[plainBuild]/rounds, time.Nanosecond)
	return nil
}

// rounds returns the argument that keeps the plain build busy for about the given time.
func (w *workspace) rounds(work time.Duration) string {
	n := math.Round(work.Seconds() / w.roundTime.Seconds())
	return strconv.FormatInt(max(1, int64(n)), 10)
}
