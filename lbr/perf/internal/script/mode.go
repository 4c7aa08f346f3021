package script

import "bytes"

// A Mode is what the CPU was running when a sample was taken.
type Mode uint8

// The modes.
const (
	UnknownMode Mode = iota
	UserMode
	KernelMode
	GuestMode
)

// miscWidth is the width to which the misc column is padded on its right.
const miscWidth = 6

// Mode returns what the misc column says, or the prefix of a guest's samples.
func (c *Columns) Mode() Mode {
	if len(c.Words) > 0 && c.Words[0].width == len(c.Words[0].Text) && isGuestPrefix(c.Words) {
		return GuestMode
	}
	for i, w := range c.Words {
		if w.Text[len(w.Text)-1] == ':' || w.IsIP() && i > 0 {
			break // the time, the event and the ip come later
		}
		mode := parseMode(w.Text)
		if mode == UnknownMode {
			continue
		}
		// A command may have such a name too. It is not padded so, and an id follows it.
		padding := c.gap
		if i+1 < len(c.Words) {
			padding = c.Words[i+1].width - len(c.Words[i+1].Text)
		}
		if c.HasTID || c.HasCPU {
			if i > c.lastID {
				return mode
			}
		} else if len(w.Text)+padding >= miscWidth {
			return mode
		}
	}
	return UnknownMode
}

// parseMode parses the letters of a sample's mode. perf tests for each mode as if
// it were a set of bits, so some get several letters.
func parseMode(text []byte) Mode {
	switch string(text) {
	case "U":
		return UserMode
	case "K":
		return KernelMode
	case "G", "KGg":
		return GuestMode
	}
	return UnknownMode
}

// isGuestPrefix matches the columns machine_pid and vcpu, "VM:%5d VCPU:%03d",
// which only a guest's samples have.
func isGuestPrefix(words []Word) bool {
	pid, ok := bytes.CutPrefix(words[0].Text, []byte("VM:"))
	if !ok {
		return bytes.HasPrefix(words[0].Text, []byte("VCPU:"))
	}
	if len(pid) == 0 && len(words) > 1 {
		pid = words[1].Text
	}
	_, ok = parseDecimal(pid)
	return ok
}
