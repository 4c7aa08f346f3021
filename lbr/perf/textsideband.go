package perf

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/mmap"
)

// readSideBand takes in a line of perf script's --show-*-events options.
func (t *textReader) readSideBand(c *columns, line []byte) {
	text := string(trimEnd(c.sideBand))
	rest := strings.TrimLeft(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_2")
	var r Record
	switch kind := text[:len(text)-len(rest)]; kind {
	case "MMAP", "MMAP2":
		if m := parseMmapLine(rest); m != nil {
			if strings.HasPrefix(m.Mapping.Path, "[guest.") {
				return
			}
			m.Time, r = c.time, m
			t.addThread(m.PID, m.TID)
		}
	case "COMM":
		if comm := parseCommLine(rest); comm != nil {
			comm.Time, r = c.time, comm
			t.addThread(comm.PID, comm.TID)
		}
	case "FORK", "EXIT":
		if f := parseTaskLine(rest); f != nil {
			// What perf makes up at the start shows only by having no time.
			f.Time, f.Synthesized, r = c.time, c.hasTime && c.time == 0 && !t.sawSample, f
			if kind == "EXIT" {
				r = &Exit{PID: f.PID, TID: f.TID, Time: c.time}
			}
			t.addThread(f.PID, f.TID)
		}
	case "LOST":
		if n, err := strconv.ParseUint(strings.TrimPrefix(rest, " lost "), 10, 64); err == nil {
			r = &Lost{Time: c.time, Samples: n}
		}
	default:
		return
	}
	if r == nil {
		t.skip(line)
		return
	}
	t.sawRecord = true
	t.out.addSideBand(r)
}

// addThread notes whose thread tid is, for samples that show one id only. An
// exit does not undo this, as a thread is still sampled on its way out.
func (t *textReader) addThread(pid mmap.PID, tid TID) {
	if pid >= 0 {
		t.threads[tid], t.threads[TID(pid)] = pid, pid
	}
}

// fields reads the parts of a line in turn, and remembers if one was missing.
type fields struct {
	rest string
	bad  bool
}

// until consumes the text up to and including end, and returns what came before.
func (f *fields) until(end string) string {
	before, after, ok := strings.Cut(f.rest, end)
	f.rest, f.bad = after, f.bad || !ok
	return strings.TrimSpace(before)
}

func (f *fields) hex(text string) uint64 {
	n, err := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
	f.bad = f.bad || err != nil
	return n
}

func (f *fields) ids(text string, separator byte) (mmap.PID, TID) {
	pid, tid, ok := parseIDs([]byte(text), separator)
	f.bad = f.bad || !ok
	return pid, tid
}

// parseMmapLine parses what follows the name of the record in lines such as
//
//	PERF_RECORD_MMAP -1/0: [0xffffffff81000000(0x1000) @ 0xffffffff81000000]: x [kernel.kallsyms]_text
//	PERF_RECORD_MMAP2 7/7: [0x400000(0x1000) @ 0 08:04 195 3585]: r-xp /bin/app
//	PERF_RECORD_MMAP2 7/7: [0x400000(0x1000) @ 0 <9f1c0e5b>]: r-xp /bin/app
func parseMmapLine(text string) *Mmap {
	f := fields{rest: text}
	r := new(Mmap)
	m := &r.Mapping
	r.PID, r.TID = f.ids(f.until(": ["), '/')
	m.Start, m.Size = mmap.Addr(f.hex(f.until("("))), f.hex(f.until(") @"))
	offset, file, _ := strings.Cut(f.until("]:"), " ")
	m.Offset = mmap.Offset(f.hex(offset))
	if digits, ok := strings.CutPrefix(file, "<"); ok {
		id, err := hex.DecodeString(strings.TrimSuffix(digits, ">"))
		m.BuildID, f.bad = toBuildID(id), f.bad || err != nil
	}
	if f.bad {
		return nil
	}
	m.Perm, m.Path = cutPerm(strings.TrimPrefix(f.rest, " "))
	if r.PID == mmap.KernelPID && m.Perm == 0 { // --buildid-mmap leaves it unset
		m.Perm = mmap.Read | mmap.Exec
	}
	return r
}

// cutPerm splits "r-xp path", or "x path" or "r path" for an old record. The
// oldest versions print only the path, and only of code.
func cutPerm(text string) (perm mmap.Perm, path string) {
	letters, path, _ := strings.Cut(text, " ")
	if letters == "x" {
		return mmap.Read | mmap.Exec, path
	}
	if len(letters) > 4 || strings.Trim(letters, "rwxps-") != "" {
		return mmap.Read | mmap.Exec, text
	}
	for bit, letter := range "rwx" {
		if strings.ContainsRune(letters, letter) {
			perm |= mmap.Read << bit
		}
	}
	return perm, path
}

// parseCommLine parses ": name:7/7" or " exec: name:7/7". Old versions print
// only the thread.
func parseCommLine(text string) *Comm {
	f := fields{rest: text}
	r := &Comm{Exec: f.until(": ") == "exec"}
	colon := strings.LastIndexByte(f.rest, ':')
	if colon < 0 {
		return nil
	}
	r.Name = f.rest[:colon]
	ids := f.rest[colon+1:]
	if tid, ok := parseID([]byte(ids)); ok {
		if r.PID, r.TID = mmap.AnyPID, TID(tid); r.Exec { // which leaves one thread
			r.PID = mmap.PID(tid)
		}
	} else if r.PID, r.TID = f.ids(ids, '/'); f.bad {
		return nil
	}
	return r
}

// parseTaskLine parses the "(pid:tid):(parent:tid)" of a fork or exit.
func parseTaskLine(text string) *Fork {
	f := fields{rest: text}
	r := new(Fork)
	f.until("(")
	r.PID, r.TID = f.ids(f.until("):("), ':')
	r.Parent, r.ParentTID = f.ids(f.until(")"), ':')
	if f.bad {
		return nil
	}
	return r
}
