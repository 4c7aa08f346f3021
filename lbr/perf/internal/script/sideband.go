package script

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/mmap"
)

// CutRecordName cuts [Columns.SideBand] into the record's name, such as "MMAP2",
// and the rest, which the Parse function of that record takes.
func CutRecordName(sideBand []byte) (name, rest string) {
	text := string(TrimEnd(sideBand))
	rest = strings.TrimLeft(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_2")
	return text[:len(text)-len(rest)], rest
}

// A Thread is the pair of ids that a side-band record names.
type Thread struct {
	PID mmap.PID
	TID int32
}

// ParseMmap parses the rest of lines such as
//
//	PERF_RECORD_MMAP -1/0: [0xffffffff81000000(0x1000) @ 0xffffffff81000000]: x [kernel.kallsyms]_text
//	PERF_RECORD_MMAP2 7/7: [0x400000(0x1000) @ 0 08:04 195 3585]: r-xp /bin/app
//	PERF_RECORD_MMAP2 7/7: [0x400000(0x1000) @ 0 <9f1c0e5b>]: r-xp /bin/app
func ParseMmap(text string) (thread Thread, m mmap.Mapping, ok bool) {
	f := fields{rest: text}
	thread = f.thread(f.until(": ["), '/')
	m.Start = mmap.Addr(f.hex(f.until("(")))
	m.Size = f.hex(f.until(") @"))
	offset, file, _ := strings.Cut(f.until("]:"), " ")
	m.Offset = mmap.Offset(f.hex(offset))
	if digits, ok := strings.CutPrefix(file, "<"); ok {
		id, err := hex.DecodeString(strings.TrimSuffix(digits, ">"))
		f.require(err == nil)
		m.BuildID = mmap.BuildID(id)
	} else {
		m.Inode = parseInode(file)
	}
	m.Perm, m.Path = cutPerm(strings.TrimPrefix(f.rest, " "))
	if thread.PID == mmap.KernelPID && m.Perm == 0 { // --buildid-mmap leaves it unset
		m.Perm = mmap.Read | mmap.Exec
	}
	return thread, m, !f.bad
}

// parseInode parses "08:04 195 3585". Text that people have shortened gives none.
func parseInode(text string) mmap.Inode {
	var inode mmap.Inode
	_, err := fmt.Sscanf(text, "%x:%x %d %d", &inode.Major, &inode.Minor, &inode.Number, &inode.Generation)
	if err != nil {
		return mmap.Inode{}
	}
	return inode
}

// cutPerm splits "r-xp path", or "x path" or "r path" for an old record. The
// oldest versions print only the path, and only of code.
func cutPerm(text string) (perm mmap.Perm, path string) {
	letters, path, _ := strings.Cut(text, " ")
	if letters == "x" {
		return mmap.Read | mmap.Exec, path
	}
	if len(letters) > len("rwxp") || strings.Trim(letters, "rwxps-") != "" {
		return mmap.Read | mmap.Exec, text
	}
	for _, letter := range letters {
		switch letter {
		case 'r':
			perm |= mmap.Read
		case 'w':
			perm |= mmap.Write
		case 'x':
			perm |= mmap.Exec
		}
	}
	return perm, path
}

// A Comm is what a PERF_RECORD_COMM line says.
type Comm struct {
	Thread
	Name string
	Exec bool
}

// ParseComm parses ": name:7/7" or " exec: name:7/7". Old versions print only
// the tid.
func ParseComm(text string) (Comm, bool) {
	f := fields{rest: text}
	comm := Comm{Exec: f.until(": ") == "exec"}
	colon := strings.LastIndexByte(f.rest, ':')
	if colon < 0 {
		return Comm{}, false
	}
	comm.Name = f.rest[:colon]
	ids := f.rest[colon+1:]
	switch tid, onlyTID := parseID([]byte(ids)); {
	case onlyTID && comm.Exec: // an exec leaves only the first thread
		comm.Thread = Thread{PID: mmap.PID(tid), TID: tid}
	case onlyTID:
		comm.Thread = Thread{PID: mmap.AnyPID, TID: tid}
	default:
		comm.Thread = f.thread(ids, '/')
	}
	return comm, !f.bad
}

// ParseTask parses the "(pid:tid):(pid:tid)" of a fork or an exit.
func ParseTask(text string) (thread, parent Thread, ok bool) {
	f := fields{rest: text}
	f.until("(")
	thread = f.thread(f.until("):("), ':')
	parent = f.thread(f.until(")"), ':')
	return thread, parent, !f.bad
}

// ParseLost parses " lost 12".
func ParseLost(text string) (samples uint64, ok bool) {
	return parseDecimal([]byte(strings.TrimPrefix(text, " lost ")))
}

// fields reads the parts of a line in turn, and remembers if one was missing or bad.
type fields struct {
	rest string
	bad  bool
}

func (f *fields) require(ok bool) {
	if !ok {
		f.bad = true
	}
}

// until consumes the text up to and including end, and returns what came before.
func (f *fields) until(end string) string {
	before, after, ok := strings.Cut(f.rest, end)
	f.require(ok)
	f.rest = after
	return strings.TrimSpace(before)
}

func (f *fields) hex(text string) uint64 {
	n, err := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
	f.require(err == nil)
	return n
}

func (f *fields) thread(text string, separator byte) Thread {
	pid, tid, ok := parseIDs([]byte(text), separator)
	f.require(ok)
	return Thread{PID: pid, TID: tid}
}
