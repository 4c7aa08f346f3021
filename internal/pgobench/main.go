// Pgobench measures how true each kind of profile is, what it costs to record, and
// how much faster it makes a program. It prints the tables of docs/speedup.md:
//
//	go run ./internal/pgobench [flags] [SOURCE...]
//
// A SOURCE is a C or C++ program in one file. It takes a number of rounds as its
// argument, does some milliseconds of work in each, and prints a checksum. Without
// a SOURCE, the programs in testdata are measured.
//
// # Method
//
// Each program is built with -O2 and the flags that sample profiles need. This is
// the plain build, and it is the one that is recorded. Two profiles serve as
// references. The instrumented one comes from -fprofile-generate. The exact one is a
// sample profile that llvm-profgen makes from valgrind's count of every instruction,
// so it is the most that samples can tell.
//
// Every other way to record is tried several times. Each recording gives its own
// profile, and each profile gives its own rebuilt program.
//
// The speed of a virtual machine drifts. So the recorders take turns, the builds take
// turns, and the least CPU time of each counts. Use a quiet machine: even there,
// speed-ups repeat only to about 0.03, and costs can be off by several tenths.
//
// # Figures
//
//	lines     The overlap of the profile's line counts with the exact ones: the sum,
//	          over all lines, of the lesser of the line's two shares. The best is 1.
//	calls     The same overlap for the counts of calls, by call site and callee.
//	missed    The share of the exact line counts that lies on lines to which the
//	          profile gives no count. The best is 0.
//	cost      The CPU time of the recorded run, with the recorder's own, divided by
//	          that of a run which is not recorded.
//	speed-up  The CPU time of the plain build divided by that of the rebuilt one.
//	worst     The least speed-up that any recording, of any program, gave.
//	gain      The speed-up's share of the instrumented profile's. If that gives 1.4,
//	          a speed-up of 1.3 has a gain of 0.75.
//	of exact  The speed-up's share of the exact profile's, in the same sense.
//
// Lines, calls, missed and speed-up are means over the recordings. The first table
// has the means of the figures over the programs, except that its two shares come
// from its mean speed-ups. They are thus shares of what all programs gain together.
//
// # Optimizers
//
// With -optimizers, it compares clang, GCC, BOLT, Propeller, rustc and Go instead. Each
// builds the programs in its language, so a SOURCE may then be in Rust or Go too. That
// plain build is recorded once in each way, and rebuilt with each profile. A compiler's own
// kind of profile is the reference; for it, a Go program must write its profile to the
// file that CPU_PROFILE names. The commands are in optimizers.go.
//
//	instructions  The change in the instructions that run, as valgrind counts them.
//	jumps         The change in the taken jumps and calls, likewise.
//	speed-up      As above, over the optimizer's own plain build.
//
// Only the last needs a quiet machine, so the work can be done in two phases:
//
//	go run ./internal/pgobench -optimizers all -dir DIR -runs 0    # builds, records and counts
//	go run ./internal/pgobench -optimizers all -dir DIR            # times
//
// The directory keeps all builds, recordings and counts. A later run makes the profiles
// again, and rebuilds where one has changed. To record anew, remove the *.data files.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("pgobench: ")

	settings, err := parseFlags(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err != nil {
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err = run(ctx, settings)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run measures the programs and prints the tables. If one program fails, it still
// prints the tables for those that came before.
func run(ctx context.Context, s *settings) error {
	if runtime.GOOS != "linux" {
		return errors.New("the benchmark needs Linux, for perf and valgrind")
	}
	scratch, cleanUp, err := makeScratch(s.dir)
	if err != nil {
		return err
	}
	defer cleanUp()

	b, err := prepare(ctx, s, scratch)
	if err != nil {
		return err
	}
	if b.optimizers != nil {
		return b.compareOptimizers(ctx)
	}
	var results []result
	var failure error
	for _, p := range b.programs {
		r, err := b.measure(ctx, p)
		if err != nil {
			failure = fmt.Errorf("%s: %w", p.name, err)
			break
		}
		results = append(results, r)
	}
	if len(results) > 0 {
		fmt.Print(tables(results), "\n", b.conditions())
	}
	return failure
}

// makeScratch makes the directory for all builds and recordings, and returns its
// absolute path. If dir is empty, the directory is temporary and cleanUp removes it.
func makeScratch(dir string) (path string, cleanUp func(), err error) {
	if dir != "" {
		cleanUp = func() {}
		err = os.MkdirAll(dir, 0o777)
	} else {
		cleanUp = func() { _ = os.RemoveAll(dir) }
		dir, err = os.MkdirTemp("", "pgobench")
	}
	if err != nil {
		return "", nil, err
	}
	path, err = filepath.Abs(dir)
	return path, cleanUp, err
}
