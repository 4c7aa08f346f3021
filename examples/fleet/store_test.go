package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"
	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/lbr/perf"
)

const storeScheme = "store://"

// A store acts like an object store, on local files: its readers cannot seek, and an
// object appears when its writer is closed. Its hooks may be nil.
type store struct {
	onRead, onWrite func(path string) error
}

var theStore atomic.Pointer[store]

func init() {
	filesystem.Register("store", func(context.Context) filesystem.Interface { return theStore.Load() })
}

// useStore makes a world read and write through a store.
func (w *world) useStore(s *store) (localOutput string) {
	theStore.Store(s)
	localOutput = w.Output
	must(w.T, os.MkdirAll(localOutput, 0o777))
	w.Inputs = []string{storeScheme + w.Inputs[0]}
	w.Output = storeScheme + w.Output
	return localOutput
}

func local(url string) string { return strings.TrimPrefix(url, storeScheme) }

func (s *store) Close() error { return nil }

func (s *store) Size(context.Context, string) (int64, error) { return 0, errors.ErrUnsupported }

func (s *store) List(_ context.Context, glob string) ([]string, error) {
	paths, err := filepath.Glob(local(glob))
	for i := range paths {
		paths[i] = storeScheme + paths[i]
	}
	return paths, err
}

func (s *store) OpenRead(_ context.Context, url string) (io.ReadCloser, error) {
	if s.onRead != nil {
		if err := s.onRead(url); err != nil {
			return nil, err
		}
	}
	data, err := os.ReadFile(local(url))
	return io.NopCloser(bytes.NewBuffer(data)), err
}

func (s *store) OpenWrite(_ context.Context, url string) (io.WriteCloser, error) {
	return &object{store: s, url: url}, nil
}

type object struct {
	*store
	url  string
	data []byte
}

func (o *object) Write(p []byte) (int, error) {
	o.data = append(o.data, p[:len(p)/2]...)
	if o.onWrite != nil {
		if err := o.onWrite(o.url); err != nil {
			return len(p) / 2, err
		}
	}
	o.data = append(o.data, p[len(p)/2:]...)
	return len(p), nil
}

func (o *object) Close() error { return os.WriteFile(local(o.url), o.data, 0o666) }

func TestStoreThatCannotSeek(t *testing.T) {
	w := newWorld(t)
	app := w.release("pie/app", "app")

	// A perf.data file has the names of its events at its end.
	path := filepath.Join(w.hosts, "file.data")
	f, err := os.Create(path)
	must(t, err)
	writer := perf.NewWriter(f, &perf.WriteOptions{Events: []*perf.Event{stacks}})
	for _, r := range app.record(stacks, 0, 600) {
		must(t, writer.Write(r))
	}
	must(t, errors.Join(writer.Close(), f.Close()))
	unreadable := storeScheme + w.send("unreadable", nil)

	output := w.useStore(&store{onRead: func(url string) error {
		if url == unreadable {
			return os.ErrPermission
		}
		return nil
	}})
	must(t, w.run())
	w.Output = output
	w.checkProfile("app", runProfgen(t, app, "--perfdata="+path))
	if diff := cmp.Diff([]failure{{Input: unreadable, Cause: "permission denied"}}, w.failures()); diff != "" {
		t.Errorf("failures (-want +got):\n%s", diff)
	}
	if left, _ := filepath.Glob(filepath.Join(os.TempDir(), "fleet-*")); len(left) > 0 {
		t.Errorf("temporary files were left: %q", left)
	}
}

func TestInputsAreCountedInParallel(t *testing.T) {
	w := newWorld(t)
	app := w.release("pie/app", "app")
	for host := range 40 {
		w.sendRecording(fmt.Sprint(host), app.record(branches, host, host+10))
	}
	// The first read ends only once another has begun.
	var reads atomic.Int32
	second := make(chan struct{})
	output := w.useStore(&store{onRead: func(string) error {
		if reads.Add(1) == 2 {
			close(second)
		}
		select {
		case <-second:
			return nil
		case <-time.After(time.Minute):
			return errors.New("no other input is being read")
		}
	}})
	must(t, w.run())
	w.Output = output
	w.checkNoFailures()
	if got := reads.Load(); got != 40 {
		t.Errorf("40 inputs were read %d times", got)
	}
}

// Prism repeats no bundle, but fails the job. So here the job is repeated.
func TestRunAfterFailedBundle(t *testing.T) {
	w := newWorld(t)
	want := make(map[string]string)
	for name, build := range map[string]string{"a": "pie/app", "b": "probes/app", "c": "tangle/lines"} {
		p := w.release(build, name)
		want[name] = runProfgen(t, p, "--perfdata="+w.sendRecording(name, p.record(contexts, 0, 300)))
	}
	var writes atomic.Int32
	output := w.useStore(&store{onWrite: func(string) error {
		if writes.Add(1) == 2 {
			return errors.New("the store hiccuped")
		}
		return nil
	}})
	for name := range want {
		must(t, os.WriteFile(filepath.Join(output, name+profileSuffix), []byte("earlier"), 0o666))
	}

	if err := w.run(); err == nil || !strings.Contains(err.Error(), "hiccuped") {
		t.Fatalf("the first run = %v; want the store's error", err)
	}
	for name, content := range files(t, output) {
		if content != "earlier" && content != want[strings.TrimSuffix(name, profileSuffix)] {
			t.Errorf("after the failure, %s is %q; want it as it was, or whole", name, content)
		}
	}
	must(t, w.run())
	w.Output = output
	for name := range want {
		w.checkProfile(name, want[name])
	}
	if got := slices.Sorted(maps.Keys(files(t, output))); len(got) != len(want)+2 {
		t.Errorf("the output has %q", got)
	}
}
