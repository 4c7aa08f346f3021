package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// iterate returns one of Beam's iterators.
func iterate[T any](all []T) func(*T) bool {
	return func(v *T) bool {
		if len(all) == 0 {
			return false
		}
		*v = all[0]
		all = all[1:]
		return true
	}
}

// ship returns an element as another worker would get it.
func ship[T any](t *testing.T, v T) T {
	t.Helper()
	data, err := encode(v)
	must(t, err)
	v, err = decode[T](data)
	must(t, err)
	return v
}

// runSteps is a runner that needs no network. It runs each step some times, with the
// same DoFn on the very same elements, and keeps only what the last attempt emitted.
// arrange puts the elements of each step in the order in which they arrive.
func (w *world) runSteps(attempts int, arrange func([]string)) {
	t, ctx := w.T, w.Context()
	var failures []failure
	repeat := func(attempt func(fail func(failure))) {
		var failed []failure
		for range attempts {
			failed = nil
			attempt(func(f failure) { failed = append(failed, ship(t, f)) })
		}
		failures = append(failures, failed...)
	}

	var paths []string
	repeat(func(fail func(failure)) {
		paths = nil
		must(t, (&listFn{w.config}).ProcessElement(ctx, nil, func(path string) { paths = append(paths, path) }, fail))
	})
	arrange(paths)

	count := &countFn{Config: w.config}
	must(t, count.Setup())
	var counts map[string][]sum
	repeat(func(fail func(failure)) {
		counts = make(map[string][]sum)
		for _, path := range paths {
			must(t, count.ProcessElement(ctx, path, func(key string, s sum) { counts[key] = append(counts[key], s) }, fail))
		}
	})
	must(t, count.Teardown())

	sums := make(map[string]sum)
	repeat(func(func(failure)) {
		for key, all := range counts {
			sums[key] = addUp(t, all)
		}
	})
	keys := slices.Sorted(maps.Keys(sums))
	arrange(keys)

	var parts map[string][]part
	repeat(func(fail func(failure)) {
		parts = make(map[string][]part)
		emit := func(service string, p part) { parts[service] = append(parts[service], ship(t, p)) }
		for _, key := range keys {
			must(t, (&symbolizeFn{w.config}).ProcessElement(ctx, key, sums[key], emit, fail))
		}
	})

	var outputs []output
	repeat(func(fail func(failure)) {
		outputs = nil
		emit := func(o output) { outputs = append(outputs, ship(t, o)) }
		for service, all := range parts {
			must(t, (&blendFn{w.config}).ProcessElement(ctx, service, iterate(all), emit, fail))
		}
	})
	if written := files(t, w.Output); len(written) > 0 {
		t.Errorf("a step before the last two wrote %q", slices.Sorted(maps.Keys(written)))
	}

	for range attempts {
		var recipes []recipe
		for _, o := range outputs {
			r, err := (&writeFn{w.config}).ProcessElement(ctx, o)
			must(t, err)
			recipes = append(recipes, ship(t, r))
		}
		must(t, (&reportFn{w.config}).ProcessElement(ctx, nil, iterate(recipes), iterate(failures)))
	}
}

// addUp adds up on two workers, and on a third that gets nothing.
func addUp(t *testing.T, all []sum) sum {
	var fn addUpFn
	total := ship(t, fn.CreateAccumulator())
	for _, share := range [][]sum{all[:len(all)/2], all[len(all)/2:], nil} {
		partial := fn.CreateAccumulator()
		var err error
		for _, s := range share {
			partial, err = fn.AddInput(partial, s)
			must(t, err)
		}
		total, err = fn.MergeAccumulators(total, ship(t, partial))
		must(t, err)
	}
	return total
}

func TestRepeatedBundlesCountOnce(t *testing.T) {
	w := newWorld(t)
	app, db := w.release("probes/app", "app"), w.release("tangle/lines", "db")
	old := w.release("pie/app", "db")
	var paths []string
	for host := range 5 {
		from, to := host*100, (host+1)*100
		paths = append(paths, w.sendRecording(fmt.Sprint("app", host), app.record(contexts, from, to)))
		w.send(fmt.Sprint("db-time", host), db.stored(t, "db", db.record(stacks, from, to)))
		w.sendRecording(fmt.Sprint("db", host), db.record(branches, from, to))
		w.sendRecording(fmt.Sprint("old", host), old.record(branches, from, to))
		w.send(fmt.Sprint("bad", host), []byte("damaged"))
	}
	w.runSteps(1, slices.Sort)
	once := files(t, w.Output)

	w.Output = t.TempDir()
	w.runSteps(3, slices.Reverse)
	if diff := cmp.Diff(once, files(t, w.Output)); diff != "" {
		t.Errorf("outputs (-once +repeated):\n%s", diff)
	}
	w.checkProfile("app", runProfgen(t, app, each("--perfdata", paths...)...))
	if failures := w.failures(); len(failures) != 5 {
		t.Errorf("failures = %+v; want five", failures)
	}
}

// A bundle that its runner has given up must fail, so that it is run again.
func TestCancellationIsNoBadInput(t *testing.T) {
	w := newWorld(t)
	app := w.release("pie/app", "app")
	path := w.sendRecording("app", app.record(branches, 0, 100))
	fn := &countFn{Config: w.config}
	must(t, fn.Setup())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := fn.ProcessElement(ctx, path, func(string, sum) { t.Error("emitted counts") },
		func(f failure) { t.Errorf("emitted %+v", f) })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("ProcessElement = %v; want context.Canceled", err)
	}
	must(t, fn.Teardown())
}
