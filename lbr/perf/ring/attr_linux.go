package ring

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/internal/sentinel"
	"github.com/pgokit/pgokit/lbr/perf"
)

// Flags of an attribute for which package unix has no name.
const (
	bitBuildID       = unix.CBitFieldMaskBit34
	bitInheritThread = unix.CBitFieldMaskBit35
)

// completeAttr returns the caller's attribute with all that a profile needs.
func completeAttr(attr unix.PerfEventAttr) (unix.PerfEventAttr, error) {
	if attr.Sample == 0 {
		return attr, errors.New("PerfEventAttr.Sample is 0, and must be a period or, with PerfBitFreq, a frequency")
	}
	if attr.Bits&unix.PerfBitWriteBackward != 0 {
		return attr, fmt.Errorf("%w: a ring with PerfBitWriteBackward cannot be read as it fills", perf.ErrUnsupported)
	}
	attr.Size = uint32(unsafe.Sizeof(attr))
	attr.Sample_type |= unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME
	if attr.Bits&unix.PerfBitFreq != 0 {
		// Beside a fixed period, this field would make most software events sample every occurrence.
		attr.Sample_type |= unix.PERF_SAMPLE_PERIOD
	}
	if attr.Branch_sample_type != 0 {
		attr.Sample_type |= unix.PERF_SAMPLE_BRANCH_STACK
	} else if attr.Sample_type&unix.PERF_SAMPLE_BRANCH_STACK != 0 {
		attr.Branch_sample_type = unix.PERF_SAMPLE_BRANCH_ANY
	}
	attr.Read_format |= unix.PERF_FORMAT_LOST

	// The kernel makes no record of a mapping for mmap2 alone.
	attr.Bits |= unix.PerfBitMmap | unix.PerfBitMmap2 | bitBuildID
	attr.Bits |= unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask
	attr.Bits |= unix.PerfBitInherit | unix.PerfBitSampleIDAll
	if attr.Bits&unix.PerfBitEnableOnExec == 0 {
		// Enabling the event afterwards could miss a thread that is being born.
		attr.Bits &^= unix.PerfBitDisabled
	}
	if attr.Bits&unix.PerfBitExcludeKernel != 0 {
		// Otherwise call stacks may need the permission to sample the kernel.
		attr.Bits |= unix.PerfBitExcludeCallchainKernel
	}
	if attr.Bits&unix.PerfBitUseClockID == 0 {
		// The default clock need not agree between CPUs.
		attr.Bits |= unix.PerfBitUseClockID
		attr.Clockid = unix.CLOCK_MONOTONIC
	}
	return attr, nil
}

// dropNewestFeature takes from attr what an older kernel may have refused and a profile
// can do without, and reports whether there was any such thing.
func dropNewestFeature(attr *unix.PerfEventAttr) bool {
	switch {
	case attr.Read_format&unix.PERF_FORMAT_LOST != 0: // Linux 6.0
		attr.Read_format &^= unix.PERF_FORMAT_LOST
	case attr.Bits&bitBuildID != 0: // Linux 5.12
		attr.Bits &^= bitBuildID
	default:
		return false
	}
	return true
}

var errNoProcess = sentinel.New(fs.ErrNotExist, "no such process")

// lacksEvent reports whether perf_event_open failed because a CPU cannot sample the event.
func lacksEvent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENODEV) || errors.Is(err, unix.EOPNOTSUPP)
}

// explainOpen adds the likely cause to an error of perf_event_open.
func explainOpen(err error, attr *unix.PerfEventAttr) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		needs := "2 or less"
		if attr.Bits&unix.PerfBitExcludeKernel == 0 {
			needs = "1 or less (2 with PerfBitExcludeKernel)"
		}
		return fmt.Errorf("perf_event_open: %w: kernel.perf_event_paranoid is %s; without CAP_PERFMON this event "+
			"needs %s, and a process of the same user; a container's seccomp filter may forbid the call too",
			err, setting("perf_event_paranoid"), needs)
	case lacksEvent(err), errors.Is(err, unix.ENOSYS):
		// ENOENT is not wrapped, since it would pass for a process that does not exist.
		return fmt.Errorf("%w: this machine cannot sample the event of type %d and config %#x as asked "+
			"(perf_event_open: %s); virtual machines often have only PERF_COUNT_SW_CPU_CLOCK, with no branch stacks",
			perf.ErrUnsupported, attr.Type, attr.Config, err.Error())
	case errors.Is(err, unix.EMFILE):
		return fmt.Errorf("perf_event_open: %w: it takes one for each pair of a thread and a CPU; raise ulimit -n", err)
	case errors.Is(err, unix.EINVAL) && attr.Bits&unix.PerfBitFreq != 0:
		return fmt.Errorf("perf_event_open: %w: the kernel refuses the PerfEventAttr, or its frequency of %d; "+
			"kernel.perf_event_max_sample_rate is %s", err, attr.Sample, setting("perf_event_max_sample_rate"))
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.E2BIG):
		return fmt.Errorf("perf_event_open: %w: the kernel refuses the PerfEventAttr", err)
	}
	return fmt.Errorf("perf_event_open: %w", err)
}

// setting returns the value of a sysctl below "kernel", for a message.
func setting(name string) string {
	value, err := os.ReadFile("/proc/sys/kernel/" + name)
	if err != nil {
		return "unknown"
	}
	return strings.TrimSpace(string(value))
}
