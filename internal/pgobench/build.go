package main

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

// These builds do not depend on pgokit, so they are kept between runs.
const (
	plainBuild        = "plain"
	instrumentedBuild = "instrumented"
	exactBuild        = "exact"
)

// referenceWork is the CPU time of the work from which the instrumented and the exact
// profile are made. They count everything, so they need no long run.
const referenceWork = 500 * time.Millisecond

// compilerFlags returns the flags of every build, so that only the profile differs.
func (b *bench) compilerFlags() []string {
	profiling := "-fdebug-info-for-profiling"
	if b.probes {
		profiling = "-fpseudo-probe-for-profiling"
	}
	return []string{
		"-O2", "-w", "-gline-tables-only", "-funique-internal-linkage-names", "-fno-omit-frame-pointer",
		profiling, "-fuse-ld=lld", "-no-pie", "-Wl,--build-id", "-lm",
	}
}

// compile builds the program with the common flags and the extra ones.
func (w *workspace) compile(ctx context.Context, output string, extra ...string) error {
	command := []string{w.llvmTool(w.program.compiler()), w.program.source, "-o", output}
	return w.run(ctx, slices.Concat(command, w.compilerFlags(), extra)...)
}

func (w *workspace) buildPlain(ctx context.Context) error {
	return w.keep(plainBuild, func(output string) error { return w.compile(ctx, output) })
}

// buildInstrumented builds the program with counters, runs it, and rebuilds it with the counts.
func (w *workspace) buildInstrumented(ctx context.Context) error {
	return w.keep(instrumentedBuild, func(output string) error {
		if err := w.compile(ctx, "counting", "-fprofile-generate"); err != nil {
			return err
		}
		err := w.run(ctx, "env", "LLVM_PROFILE_FILE=counting.profraw", "./counting", w.rounds(referenceWork))
		if err != nil {
			return err
		}
		err = w.run(ctx, w.llvmTool("llvm-profdata"), "merge", "counting.profraw", "-o", "counting.profdata")
		if err != nil {
			return err
		}
		return w.compile(ctx, output, "-fprofile-use=counting.profdata")
	})
}

func (w *workspace) buildExact(ctx context.Context) error {
	return w.keep(exactBuild, func(output string) error {
		return w.compile(ctx, output, "-fprofile-sample-use="+exactProfile)
	})
}

// rebuild builds the program with each of the profiles, and returns the names of the builds.
func (w *workspace) rebuild(ctx context.Context) ([]string, error) {
	names := []string{instrumentedBuild, exactBuild}
	jobs := []func() error{
		func() error { return w.buildInstrumented(ctx) },
		func() error { return w.buildExact(ctx) },
	}
	for _, way := range w.ways {
		for recording := range w.recordings {
			names = append(names, way.build(recording))
			jobs = append(jobs, func() error {
				return w.compile(ctx, way.build(recording), "-fprofile-sample-use="+way.profile(recording))
			})
		}
	}
	return names, inParallel(jobs)
}

// inParallel runs all jobs, one on each core at a time, and returns the first job's error
// of those that failed.
func inParallel(jobs []func() error) error {
	errs := make([]error, len(jobs))
	busy := make(chan struct{}, runtime.GOMAXPROCS(0))
	var group sync.WaitGroup
	for i, job := range jobs {
		busy <- struct{}{}
		group.Go(func() {
			errs[i] = job()
			<-busy
		})
	}
	group.Wait()
	return cmp.Or(errs...)
}
