package script

import (
	"bytes"
	"slices"
)

// Some columns follow the ip, or have a line of their own after a call stack:
//
//	=> addr  iregs uregs  brstack  ilen insn  phys_addr page sizes  IPC
//
// The first is the target of a sample that is one branch, as from Intel BTS.

// beginsTail reports whether a word names one of those columns.
func beginsTail(w Word) bool {
	switch string(w.Text) {
	case "=>", "ilen:", "insn:", "IPC:":
		return true
	}
	return beginsRegisters(w)
}

func beginsRegisters(w Word) bool { return len(w.Text) == len("ABI:2") && string(w.Text[:4]) == "ABI:" }

// IsTail reports whether a line that follows frames has more columns of their sample.
func IsTail(line []byte) bool {
	text := SkipSpace(line)
	first := Word{Text: text[:wordLength(text)]}
	first.width = len(line) - len(text) + len(first.Text)
	const physicalWidth = 16 // "%16lx", where a frame without its tab is wider
	isPhysical := first.width == physicalWidth && isHex(first.Text)
	// A command's name is either not indented, or padded further.
	return beginsTail(first) || isPhysical || first.width == 1+len(first.Text) && isPageSize(first.Text)
}

// isPageSize matches "4K", "2M" and "N/A".
func isPageSize(text []byte) bool {
	digits := bytes.TrimRight(text, "BKMG")
	_, ok := parseDecimal(digits)
	return ok && len(digits) == len(text)-1 || string(text) == "N/A"
}

// Registers is what the columns iregs and uregs say of the instruction pointer.
// They look alike, but iregs comes first.
type Registers struct {
	IP   uint64 // of the first set, or 0
	Sets int
}

// Registers returns the registers in the line.
func (c *Columns) Registers() (r Registers) {
	for _, w := range c.tail {
		if beginsRegisters(w) {
			r.Sets++
		}
		if ip, ok := parseIPRegister(w.Text); ok && r.Sets == 1 {
			r.IP = ip
		}
	}
	return r
}

// EndsInIPRegister reports whether the instruction pointer is the last word.
func (c *Columns) EndsInIPRegister() bool {
	if len(c.tail) == 0 {
		return false
	}
	_, ok := parseIPRegister(c.tail[len(c.tail)-1].Text)
	return ok
}

// ipRegisters are perf's names for it on x86, on Arm and RISC-V, and on others.
var ipRegisters = []string{"IP", "pc", "PC", "nip"}

func parseIPRegister(text []byte) (uint64, bool) {
	name, value, _ := bytes.Cut(text, []byte(":"))
	ip, rest, ok := cutAddress(value)
	isIP := func(known string) bool { return known == string(name) }
	return ip, ok && len(rest) == 0 && slices.ContainsFunc(ipRegisters, isIP)
}
