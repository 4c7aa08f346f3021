package ring

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/mmap"
)

// The tests sample copies of their own program, which obey one order for each line of
// their input, and answer each with a line.
const obeyVariable = "RING_TEST_OBEY"

func TestMain(m *testing.M) {
	if os.Getenv(obeyVariable) == "" {
		if isRefused, err := tryEvents(); isRefused {
			testenv.SkipExamples(err)
		}
		testenv.SkipExamplesWithoutDemo()
		os.Exit(m.Run())
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		order, argument, _ := strings.Cut(lines.Text(), " ")
		n, _ := strconv.Atoi(argument)
		fmt.Println(obey(order, n))
	}
}

const crewSize = 4

// crew hands work to threads that do nothing else.
var crew [crewSize]chan func()

func obey(order string, n int) error {
	switch order {
	case "touch":
		return touchPages(n)
	case "spin":
		spin(time.Duration(n) * time.Millisecond)
	case "hire": // starts the crew
		for i := range crew {
			crew[i] = make(chan func())
			go func() {
				runtime.LockOSThread()
				for work := range crew[i] {
					work()
				}
			}()
			crew[i] <- func() {}
		}
	case "crew":
		var done sync.WaitGroup
		var errs [crewSize]error
		for i := range crew {
			done.Add(1)
			crew[i] <- func() {
				defer done.Done()
				errs[i] = touchPages(n)
			}
		}
		done.Wait()
		return errors.Join(errs[:]...)
	case "children":
		for i := range n {
			child := obedient()
			child.Stdin = strings.NewReader(fmt.Sprintf("hop %d\nspin 20\n", i+1))
			if err := errors.Join(moveToCPU(i), child.Run()); err != nil {
				return err
			}
		}
	case "shell":
		return exec.Command("/bin/sh", "-c", ":").Run()
	case "hop":
		return moveToCPU(n)
	case "delegate": // to a child that goes on with the input
		child := obedient()
		child.Stdin = os.Stdin
		child.Stdout = os.Stdout
		if err := child.Start(); err != nil {
			return err
		}
		fmt.Println(nil)
		if n > 0 {
			_ = child.Wait() // Its answers tell how it fared.
		}
		os.Exit(0)
	case "unprivileged":
		return sampleAsNobody()
	}
	return nil
}

// touchPages causes exactly n page faults in touch.
func touchPages(n int) error {
	memory, err := unix.Mmap(-1, 0, n*os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return err
	}
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) // A kernel without huge pages refuses.
	touch(memory, os.Getpagesize())
	return unix.Munmap(memory)
}

//go:noinline
//go:norace
func touch(memory []byte, step int) {
	for i := 0; i < len(memory); i += step {
		memory[i] = 1
	}
}

var sink uint64

// spin uses so much of its thread's CPU time.
//
//go:noinline
//go:norace
func spin(d time.Duration) {
	runtime.LockOSThread()
	for end := threadTime() + d; threadTime() < end; {
		for i := range uint64(200_000) {
			sink = sink*31 + i
		}
	}
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // Every Linux has this clock.
	return time.Duration(now.Nano())
}

// moveToCPU moves this goroutine to one of the CPUs that its process's parent may use.
func moveToCPU(n int) error {
	runtime.LockOSThread()
	var allowed, one unix.CPUSet
	root, _ := strconv.Atoi(os.Getenv(obeyVariable))
	if err := unix.SchedGetaffinity(root, &allowed); err != nil {
		return err
	}
	var cpus []int
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	one.Set(cpus[n%len(cpus)])
	return unix.SchedSetaffinity(0, &one)
}

// sampleAsNobody gives up its privileges, and tries a child of its own with and without the kernel.
func sampleAsNobody() error {
	const nobody = 65534
	if os.Getuid() == 0 {
		if err := errors.Join(syscall.Setgid(nobody), syscall.Setuid(nobody)); err != nil {
			return fmt.Errorf("skip: %s", strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
	child := obedient()
	input, _ := child.StdinPipe() // Start reports a lack of files.
	output, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		return fmt.Errorf("skip: %w", err)
	}
	defer input.Close()
	fmt.Fprintln(input, "nothing")
	_, _ = bufio.NewReader(output).ReadString('\n')

	attr := cpuClock()
	attr.Sample_type = unix.PERF_SAMPLE_CALLCHAIN
	r, err := Open(attr, mmap.PID(child.Process.Pid), nil)
	if err != nil {
		return fmt.Errorf("without the kernel: %w", err)
	}
	defer r.Close()
	attr.Bits &^= unix.PerfBitExcludeKernel
	_, err = Open(attr, mmap.PID(child.Process.Pid), nil)
	return fmt.Errorf("with the kernel, %v: %w", errors.Is(err, os.ErrPermission), err)
}

// obedient returns a command for a copy of this program.
func obedient() *exec.Cmd {
	cmd := exec.Command("/proc/self/exe")
	if os.Getenv(obeyVariable) == "" {
		cmd.Env = append(os.Environ(), fmt.Sprint(obeyVariable, "=", os.Getpid()))
	}
	cmd.Stderr = os.Stderr
	return cmd
}

// A process is a running copy of this program.
type process struct {
	t      testing.TB
	pid    mmap.PID
	input  io.WriteCloser
	output *bufio.Reader
}

// start returns a process that has carried out some orders, and waits for more. It ends with its input.
func start(t testing.TB, orders ...string) *process {
	t.Helper()
	return startCommand(t, obedient(), orders...)
}

func startCommand(t testing.TB, cmd *exec.Cmd, orders ...string) *process {
	t.Helper()
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	p := &process{t: t, pid: mmap.PID(cmd.Process.Pid), input: input, output: bufio.NewReader(output)}
	t.Cleanup(func() {
		p.end()
		_ = cmd.Wait() // Its answers have told how it fared.
	})
	p.do("nothing")
	p.do(orders...)
	return p
}

func (p *process) ask(order string) string {
	fmt.Fprintln(p.input, order)
	answer, _ := p.output.ReadString('\n')
	return strings.TrimSpace(answer)
}

func (p *process) do(orders ...string) {
	p.t.Helper()
	for _, order := range orders {
		if answer := p.ask(order); answer != "<nil>" {
			p.t.Errorf("the order %q got the answer %q", order, answer)
		}
	}
}

func (p *process) end() { _ = p.input.Close() }
