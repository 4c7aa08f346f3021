//go:build linux && (amd64 || arm64)

package record_test

import (
	"encoding/binary"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pgokit/pgokit/lbr/record"
)

// A server is testdata/server.c, with the replies that it gave before it was recorded.
type server struct {
	*process
	socket  string
	replies []uint64
}

func startServer(t testing.TB) *server {
	t.Helper()
	s := &server{socket: filepath.Join(t.TempDir(), "s")}
	s.process = startProcess(t, build(t, "server"), s.socket)
	conn, err := net.Dial("unix", s.socket)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for request := range 64 {
		reply, err := ask(conn, request)
		if err != nil {
			t.Fatal(err)
		}
		s.replies = append(s.replies, reply)
	}
	return s
}

func ask(conn net.Conn, request int) (reply uint64, err error) {
	err = binary.Write(conn, binary.NativeEndian, uint64(request))
	if err == nil {
		err = binary.Read(conn, binary.NativeEndian, &reply)
	}
	return reply, err
}

// load makes requests on a connection of its own until more returns false, checks
// the replies, and returns the time of each.
func (s *server) load(more func() bool) ([]time.Duration, error) {
	conn, err := net.Dial("unix", s.socket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var times []time.Duration
	for i := 0; more(); i++ {
		request := i % len(s.replies)
		began := time.Now()
		reply, err := ask(conn, request)
		times = append(times, time.Since(began))
		if err != nil {
			return nil, err
		}
		if reply != s.replies[request] {
			return nil, fmt.Errorf("the reply to %d is %d, and was %d", request, reply, s.replies[request])
		}
	}
	return times, nil
}

func TestServerIsProfiledAndLeft(t *testing.T) {
	needTracing(t)
	s := startServer(t)
	isOver := make(chan struct{})
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			if _, err := s.load(func() bool { return !isClosed(isOver) }); err != nil {
				t.Error(err)
			}
		})
	}
	r := attach(t, s.pids(), often)
	r.awaitStops(500)
	r.stop()
	s.wantUntraced(t)
	time.Sleep(50 * time.Millisecond)
	close(isOver)
	clients.Wait()
	s.wantUndisturbed(t)
	if share := r.share("answer"); share < 0.8 {
		t.Errorf("the server's work has %.2f of its profile: %v", share, r.ranges)
	}
}

// BenchmarkServerLatency reports the times of one client's requests, with the server
// recorded and not by turns.
func BenchmarkServerLatency(b *testing.B) {
	s := startServer(b)
	loadForASecond := func(all []time.Duration) []time.Duration {
		began := time.Now()
		times, err := s.load(func() bool { return time.Since(began) < time.Second })
		if err != nil {
			b.Fatal(err)
		}
		return append(all, times...)
	}
	var plain, recorded []time.Duration
	for b.Loop() {
		plain = loadForASecond(plain)
		recorder, err := record.Attach(b.Context(), s.pids(), nil)
		if err != nil {
			b.Fatal(err)
		}
		recorded = loadForASecond(recorded)
		recorder.Stop()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(recorded))/float64(len(plain)), "throughput-ratio")
	for name, times := range map[string][]time.Duration{"plain": plain, "recorded": recorded} {
		slices.Sort(times)
		for _, percentile := range []float64{50, 99, 99.9} {
			at := times[int(float64(len(times))*percentile/100)]
			b.ReportMetric(float64(at)/float64(time.Microsecond), fmt.Sprintf("p%v-%s-µs", percentile, name))
		}
	}
}
