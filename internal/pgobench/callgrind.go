package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// externalAddress is llvm-profgen's address for any code outside the binary.
const externalAddress = 1

// maxCallgrindLine bounds a line, in bytes. The name of a C++ function can be very long.
const maxCallgrindLine = 16 << 20

// A branch leads from a call instruction to the callee's first instruction.
type branch struct{ from, to uint64 }

// The executions of a binary say how often its instructions ran and its functions were called.
type executions struct {
	instructions map[uint64]uint64
	calls        map[branch]uint64
}

// readCallgrind reads the executions of the binary that has the given file name.
//
// Callgrind must have run with --dump-instr=yes, --dump-line=no, --compress-pos=no and
// --compress-strings=no. The lines of its output that matter are then these:
//
//	ob=/bin/app      The following instructions are in this object file.
//	0x2010 7         The instruction at 0x2010 ran 7 times.
//	cob=/lib/c.so    The next call leads to this object file, and not to the caller's own.
//	calls=3 0x2400   There were 3 calls of 0x2400, from the address on the next line.
//	0x2014 950       The calls came from 0x2014. The number is the cost of the callee.
//
// An address is relative to its object file, so it alone does not tell the binary's
// code from a library's.
func readCallgrind(r io.Reader, binary string) (*executions, error) {
	c := callgrindReader{
		binary: binary,
		executions: executions{
			instructions: make(map[uint64]uint64),
			calls:        make(map[branch]uint64),
		},
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxCallgrindLine)
	for number := 1; lines.Scan(); number++ {
		if err := c.readLine(lines.Text()); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if len(c.instructions) == 0 {
		return nil, fmt.Errorf("no instruction of %s was counted", binary)
	}
	return &c.executions, nil
}

type callgrindReader struct {
	executions
	binary string

	inBinary       bool // The current instructions are the binary's.
	calleeInBinary bool // The next call leads into the binary.

	inCall bool // A calls= line waits for the address of the caller.
	callee uint64
	times  uint64
}

func (c *callgrindReader) readLine(line string) error {
	key, value, _ := strings.Cut(line, "=")
	switch {
	case key == "ob":
		c.inBinary = path.Base(value) == c.binary
		c.calleeInBinary = c.inBinary
	case key == "cob":
		c.calleeInBinary = path.Base(value) == c.binary
	case key == "calls":
		c.inCall = true
		_, err := fmt.Sscanf(value, "%d 0x%x", &c.times, &c.callee)
		return err
	case strings.HasPrefix(line, "0x"):
		var address, count uint64
		if _, err := fmt.Sscanf(line, "0x%x %d", &address, &count); err != nil {
			return err
		}
		if c.inCall {
			c.finishCall(address)
		} else if c.inBinary {
			c.instructions[address] += count
		}
	}
	return nil
}

// finishCall counts the waiting call, if it leads into the binary.
func (c *callgrindReader) finishCall(caller uint64) {
	if !c.inBinary {
		caller = externalAddress
	}
	if c.calleeInBinary {
		c.calls[branch{caller, c.callee}] += c.times
	}
	c.inCall = false
	c.calleeInBinary = c.inBinary
}

// unsymbolizedProfile returns the input for llvm-profgen --unsymbolized-profile, in the
// order of the addresses. Each instruction is a range of its own.
func (e *executions) unsymbolizedProfile() []byte {
	text := fmt.Appendln(nil, len(e.instructions))
	for _, address := range slices.Sorted(maps.Keys(e.instructions)) {
		text = fmt.Appendf(text, "%x-%x:%d\n", address, address, e.instructions[address])
	}
	byAddresses := func(a, b branch) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to))
	}
	text = fmt.Appendln(text, len(e.calls))
	for _, call := range slices.SortedFunc(maps.Keys(e.calls), byAddresses) {
		text = fmt.Appendf(text, "%x->%x:%d\n", call.from, call.to, e.calls[call])
	}
	return text
}
