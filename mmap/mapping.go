package mmap

import (
	"fmt"
	"math"
	"strings"
)

// An Addr is an address in a running process.
type Addr uint64

// An Offset is a position in a file, in bytes.
type Offset uint64

// A Vaddr is a link-time address: the kind that a binary's symbols and debug
// information use.
type Vaddr uint64

const maxAddr Addr = math.MaxUint64

// A Perm is a set of access permissions. The zero value allows nothing.
type Perm uint8

// The permissions, with the values of mmap's PROT_ constants. More may be added.
const (
	Read Perm = 1 << iota
	Write
	Exec
)

const permLetters = "rwx"

// String returns the permissions as in "r-x", and then any unknown bits.
func (p Perm) String() string {
	text := []byte("---")
	for i := range text {
		if p&(1<<i) != 0 {
			text[i] = permLetters[i]
		}
	}
	if unknown := p &^ (Read | Write | Exec); unknown != 0 {
		text = fmt.Appendf(text, "+%#x", uint8(unknown))
	}
	return string(text)
}

// A Mapping is a range of addresses and what is mapped there. It is a plain,
// comparable value. The zero value holds no address.
type Mapping struct {
	_     struct{}
	Start Addr
	// Size is in bytes. A mapping stops at the top of the address space,
	// however large its size.
	Size uint64
	// Offset is the position in the file of the byte at Start. The kernel's
	// mapping has the address of its reference symbol here instead: see
	// [Image.PlaceKernel].
	Offset Offset
	Perm   Perm
	// Path is the file's name as the kernel reports it, or a pseudo name such
	// as "[vdso]" or "//anon".
	Path string
	// BuildID is the file's build id, if it is known.
	BuildID BuildID
	// Inode is the file's inode, if a recording gives it.
	Inode Inode
}

// End returns the address after the mapping's last, or the highest address if
// there is no such address.
func (m Mapping) End() Addr {
	if end := m.Start + Addr(m.Size); end >= m.Start {
		return end
	}
	return maxAddr
}

// Contains reports whether addr lies in the mapping.
func (m Mapping) Contains(addr Addr) bool {
	return addr >= m.Start && uint64(addr-m.Start) < m.Size
}

// OffsetOf returns the position in the file of the byte at addr, which must
// lie in the mapping.
func (m Mapping) OffsetOf(addr Addr) Offset { return m.Offset + Offset(addr-m.Start) }

// Base returns Start - Offset: where the file's first byte is, or would be if
// it were mapped. The pieces of a file that have one base are one image,
// whatever their permissions.
func (m Mapping) Base() Addr { return m.Start - Addr(m.Offset) }

// Embedded returns m as a mapping of the file that is stored inside m's file
// at the given offset, such as a library in an APK. The result leaves out
// whatever m maps before that offset, and is false if nothing remains.
func (m Mapping) Embedded(at Offset) (Mapping, bool) {
	if m.Offset < at {
		skip := uint64(at - m.Offset)
		if skip >= m.Size || skip > uint64(maxAddr-m.Start) {
			return Mapping{}, false
		}
		m.Start += Addr(skip)
		m.Size -= skip
		m.Offset = at
	}
	m.Offset -= at
	return m, m.Size > 0
}

// BaseName returns the last element of the path, without the " (deleted)" that
// the kernel adds. A pseudo name such as "[vdso]" or "//anon" stays whole.
func (m Mapping) BaseName() string {
	name := m.name()
	if strings.HasPrefix(name, "[") || name == perfAnonymous {
		return name
	}
	return name[strings.LastIndexByte(name, '/')+1:]
}

const (
	perfAnonymous = "//anon"
	kernelPrefix  = "[kernel.kallsyms]"
)

// IsAnonymous reports whether the mapping is plain memory: it has no name, or
// one that Linux or perf gives to the heap, a stack, or private, shared or
// huge-page memory. A memfd is a file, since libraries are loaded from them.
func (m Mapping) IsAnonymous() bool {
	name := m.name()
	switch name {
	case "", perfAnonymous, "/anon_hugepage", "/dev/zero", "[heap]", "[stack]":
		return true
	}
	if name[0] == '[' {
		return strings.HasPrefix(name, "[anon:") || strings.HasPrefix(name, "[anon_shmem:") ||
			strings.HasPrefix(name, "[stack:")
	}
	isSystemVMemory := len(name) == len("/SYSV00000000") && strings.HasPrefix(name, "/SYSV")
	return isSystemVMemory || strings.HasPrefix(m.BaseName(), "libhugetlbfs.tmp.")
}

// IsKernel reports whether the mapping is the kernel's own image, which perf
// names "[kernel.kallsyms]" and then its reference symbol. Modules are files: see
// [Mapping.ModuleName].
func (m Mapping) IsKernel() bool { return strings.HasPrefix(m.Path, kernelPrefix) }

// String describes the mapping for people, much as a line of /proc/PID/maps.
func (m Mapping) String() string {
	text := fmt.Sprintf("%x-%x %v %08x %s", m.Start, m.End(), m.Perm, m.Offset, m.Path)
	if !m.BuildID.IsZero() {
		text += " (build id " + m.BuildID.String() + ")"
	}
	return strings.TrimSuffix(text, " ")
}

func (m *Mapping) name() string { return strings.TrimSuffix(m.Path, " (deleted)") }

// last returns the highest address of a mapping that is not empty.
func (m *Mapping) last() Addr { return m.Start + min(Addr(m.Size-1), maxAddr-m.Start) }

// cut returns the part of m from first to last, which must lie in it.
func (m Mapping) cut(first, last Addr) Mapping {
	switch {
	case first == m.Start:
	case !m.IsKernel():
		m.Offset = m.OffsetOf(first)
	case m.Offset == 0: // the reference address was the start, which is about to move
		m.Offset = Offset(m.Start)
	}
	m.Start, m.Size = first, uint64(last-first)+1
	return m
}

// sameImage reports whether m and other are one file at one base.
func (m *Mapping) sameImage(other *Mapping) bool {
	if m.Base() != other.Base() || m.Inode.Differs(other.Inode) {
		return false
	}
	if m.BuildID.IsZero() || other.BuildID.IsZero() {
		return m.name() == other.name()
	}
	return m.BuildID.Matches(other.BuildID)
}
