package readpool_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgokit/pgokit/internal/readpool"
)

// Later inputs are read faster, and each worker reuses one variable for its results.
func TestRunKeepsOrderAndResults(t *testing.T) {
	const count = 7
	for _, tt := range []struct{ workers, wantReaders int }{
		{1, 1}, {3, 3}, {100, count}, {0, min(count, runtime.GOMAXPROCS(0))}, {-1, min(count, runtime.GOMAXPROCS(0))},
	} {
		synctest.Test(t, func(t *testing.T) {
			readers := 0
			newReader := func() readpool.ReadFunc[*int] {
				readers++
				reused := new(int)
				return func(_ context.Context, index int) (*int, error) {
					time.Sleep(time.Duration(count-index) * time.Second)
					*reused = index
					return reused, nil
				}
			}
			var got []int
			err := readpool.Run(t.Context(), count, tt.workers, newReader, func(_ int, value *int, err error) error {
				time.Sleep(time.Minute)
				got = append(got, *value)
				return err
			})
			if want := []int{0, 1, 2, 3, 4, 5, 6}; err != nil || !slices.Equal(got, want) || readers != tt.wantReaders {
				t.Errorf("Run with %d workers used %v from %d readers, error %v; want %v from %d",
					tt.workers, got, readers, err, want, tt.wantReaders)
			}
		})
	}
}

func TestRunStopsAndWaitsForItsReads(t *testing.T) {
	errUse := errors.New("use failed")
	for _, tt := range []struct {
		name string
		use  func(cancel func()) error
		want error
	}{
		{"use fails", func(func()) error { return errUse }, errUse},
		{"the context ends", func(cancel func()) error {
			cancel()
			return nil
		}, context.Canceled},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var started, finished atomic.Int32
				read := func(ctx context.Context, index int) (int, error) {
					started.Add(1)
					defer finished.Add(1)
					if index > 0 {
						<-ctx.Done()
					}
					time.Sleep(time.Second)
					return index, ctx.Err()
				}
				uses := 0
				use := func(int, int, error) error {
					uses++
					return tt.use(cancel)
				}
				err := readpool.Run(ctx, 100, 3, func() readpool.ReadFunc[int] { return read }, use)
				if !errors.Is(err, tt.want) || uses != 1 || started.Load() != 3 || finished.Load() != 3 {
					t.Errorf("Run = %v after %d uses, with %d of %d reads finished; want %v, 1, 3 of 3",
						err, uses, finished.Load(), started.Load(), tt.want)
				}
			})
		})
	}
}

type closeCounter struct {
	io.Reader
	closes int
}

func (c *closeCounter) Close() error {
	c.closes++
	return nil
}

func TestReadInput(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	_, err := readpool.ReadInput(missing, nil, io.ReadAll)
	if !errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), missing) {
		t.Errorf("ReadInput of a missing file: %v; want ErrNotExist without the path", err)
	}

	content := &closeCounter{Reader: strings.NewReader("data")}
	got, err := readpool.ReadInput(missing, func() (io.ReadCloser, error) { return content, nil }, io.ReadAll)
	if string(got) != "data" || err != nil || content.closes != 1 {
		t.Errorf("ReadInput = %q, %v with %d closes; want the data and one close", got, err, content.closes)
	}

	other := &fs.PathError{Op: "open", Path: "archive", Err: fs.ErrPermission}
	_, err = readpool.ReadInput("member", func() (io.ReadCloser, error) { return nil, other }, io.ReadAll)
	if !errors.Is(err, other) {
		t.Errorf("ReadInput = %v; want %v, which names another file", err, other)
	}
}

func TestWithContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := readpool.WithContext(ctx, strings.NewReader("ab"))
	if n, err := r.Read(make([]byte, 1)); n != 1 || err != nil {
		t.Errorf("Read = %d, %v; want 1 byte", n, err)
	}
	cancel()
	if n, err := r.Read(make([]byte, 1)); n != 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("Read after the end of the context = %d, %v; want context.Canceled", n, err)
	}
}
