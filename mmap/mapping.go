package mmap

import (
	"encoding/hex"
	"strings"
)

// A PID identifies a process: what the kernel calls a thread group id.
type PID int32

// The PIDs that name no single process.
const (
	// KernelPID owns the mappings of the kernel and its modules.
	KernelPID PID = -1
	// AnyPID stands for a process that is not known.
	AnyPID PID = -2
)

// An Addr is an address in a running process.
type Addr uint64

// An Offset is a position in a file, in bytes.
type Offset uint64

// A Vaddr is a link-time address: the kind that a binary's symbols and debug
// information use.
type Vaddr uint64

// A BuildID holds the raw bytes of a GNU build id.
type BuildID string

// String returns the id in hexadecimal.
func (id BuildID) String() string { return hex.EncodeToString([]byte(id)) }

// IsZero reports whether the id is absent: empty, or all zero bytes.
func (id BuildID) IsZero() bool { return strings.TrimRight(string(id), "\x00") == "" }

// Matches reports whether both ids are present and name the same build.
func (id BuildID) Matches(other BuildID) bool {
	if len(id) > len(other) {
		id, other = other, id
	}
	if id.IsZero() || other[:len(id)] != id {
		return false
	}
	return len(id) == len(other) || len(id) == 20 || len(other) == 20 && other[len(id):].IsZero()
}

// A Perm is a set of access permissions.
type Perm uint8

// The permissions, with the values of mmap's PROT_ constants.
const (
	Read Perm = 1 << iota
	Write
	Exec
)

// A Mapping is a range of addresses and what is mapped there.
type Mapping struct {
	_       struct{}
	Start   Addr
	Size    uint64
	Offset  Offset
	Perm    Perm
	Path    string
	BuildID BuildID
}
