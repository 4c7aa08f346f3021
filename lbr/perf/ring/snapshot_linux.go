package ring

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/procmaps"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// snapshot returns records for what the kernel will not tell, because it came before the
// events did: threads, their names, and the mappings of code. As in perf.data, they have
// no time. The events must be open already, so that no change falls between the two.
func snapshot(root mmap.PID, threads []thread) ([]perf.Record, error) {
	var records []perf.Record
	mapped := make(map[mmap.PID]bool)
	ids := make(map[mmap.Inode]mmap.BuildID)
	for _, t := range threads {
		name, err := os.ReadFile(t.path("comm"))
		if err != nil {
			continue // It has ended.
		}
		records = append(records,
			&perf.Fork{PID: t.pid, Parent: t.pid, TID: t.tid, ParentTID: perf.TID(t.pid), Synthesized: true},
			&perf.Comm{PID: t.pid, TID: t.tid, Name: strings.TrimSuffix(string(name), "\n")})
		if mapped[t.pid] {
			continue
		}
		code, err := procmaps.ReadCode(t.path("maps"))
		hasEnded := errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH)
		if err != nil && !hasEnded && t.pid == root {
			return nil, fmt.Errorf("cannot read its mappings: %w", err)
		}
		mapped[t.pid] = len(code) > 0 // A thread that has ended shows none.
		for _, m := range code {
			records = append(records, &perf.Mmap{PID: t.pid, TID: t.tid, Mapping: identify(t, m, ids)})
		}
	}
	return records, nil
}

// identify returns a mapping as the kernel reports one: with the build id of its file in
// place of the inode, if there is an id. The ids that it finds are kept in known.
func identify(t thread, m mmap.Mapping, known map[mmap.Inode]mmap.BuildID) mmap.Mapping {
	if m.IsAnonymous() || m.Inode.IsZero() {
		return m
	}
	if known[m.Inode] == "" {
		known[m.Inode] = readBuildID(t, m)
	}
	m.BuildID = known[m.Inode]
	if m.BuildID != "" {
		m.Inode = mmap.Inode{}
	}
	return m
}

// readBuildID returns the build id of a mapped file, or "" if it has none or cannot be read.
func readBuildID(t thread, m mmap.Mapping) mmap.BuildID {
	// The first two still lead to a file that has been replaced, though map_files is only
	// for the privileged. The last finds one in the process's container.
	for _, name := range []string{
		"exe",
		fmt.Sprintf("map_files/%x-%x", uint64(m.Start), uint64(m.End())),
		"root" + m.Path,
	} {
		var stat unix.Stat_t
		err := unix.Stat(t.path(name), &stat)
		if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Ino != m.Inode.Number {
			continue
		}
		// Devices cannot be compared, since an overlay has its own. So the program's file
		// could have the number of a library on another device.
		if target, _ := os.Readlink(t.path(name)); name == "exe" && target != m.Path {
			continue
		}
		if bin, err := elfload.Open(t.path(name), nil); err == nil {
			defer bin.Close()
			return mmap.BuildID(bin.BuildID())
		}
	}
	return ""
}
