package groundtruth

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// Emulate runs the AArch64 program at path under qemu-user, with the libraries
// under sysroot. The program must exit with 0, write nothing to standard error,
// and get no signal but from its own system calls.
func Emulate(qemu, sysroot, path string) (*Trace, error) {
	bin, err := readProgram(path)
	if err != nil {
		return nil, err
	}
	// Without nochain, a block that follows another directly is not logged.
	cmd := exec.Command(qemu, "-cpu", "cortex-a72", "-L", sysroot, "-d", "page,in_asm,cpu,nochain", path)
	cmd.Env = []string{}
	out, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	log := qemuLog{translated: make(map[uint64]block)}
	if err := errors.Join(log.read(out), out.Close(), cmd.Wait()); err != nil {
		return nil, err
	}
	t := &Trace{program: bin, bias: log.startCode - bin.start}
	first := slices.IndexFunc(log.blocks, func(b block) bool { return b.start == bin.entry+t.bias })
	if first < 0 {
		return nil, errors.New("qemu's log does not reach the program's entry point")
	}
	t.blocks = log.blocks[first:]
	return t, nil
}

// A qemuLog lists the instructions of a block when it is translated, and the
// registers each time that it is about to run.
type qemuLog struct {
	startCode  uint64
	translated map[uint64]block
	listing    block // start is 0 before its first instruction
	blocks     []block
}

func (l *qemuLog) read(r io.Reader) error {
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		line := lines.Bytes()
		hasOtherRegisters := bytes.HasPrefix(line, []byte("X")) && !bytes.HasPrefix(line, []byte("X29="))
		if hasOtherRegisters {
			continue
		}
		if err := l.line(strings.Fields(string(line))); err != nil {
			return fmt.Errorf("qemu's log: %q: %w", line, err)
		}
	}
	return lines.Err()
}

func (l *qemuLog) line(fields []string) (err error) {
	hex := func(text string) uint64 {
		n, parseErr := strconv.ParseUint(strings.Trim(text[strings.IndexAny(text, "=x")+1:], ":"), 16, 64)
		err = errors.Join(err, parseErr)
		return n
	}
	switch {
	case len(fields) == 0:
	case fields[0] == "start_code":
		l.startCode = hex(fields[1])
	case fields[0] == "IN:":
		l.listing = block{}
	case strings.HasPrefix(fields[0], "0x") && len(fields) >= 3:
		b := &l.listing
		b.last = hex(fields[0])
		if b.start == 0 {
			b.start = b.last
		}
		b.next = b.last + 4
		b.kind = kindOfMnemonic(fields[2])
		l.translated[b.start] = *b
	case strings.HasPrefix(fields[0], "PC="):
		b, ok := l.translated[hex(fields[0])]
		if !ok {
			return errors.New("a block runs that was not disassembled")
		}
		l.blocks = append(l.blocks, b)
	case strings.HasPrefix(fields[0], "X29="):
		b := &l.blocks[len(l.blocks)-1]
		b.fp, b.sp = hex(fields[0]), hex(fields[2])
	}
	return err
}

func kindOfMnemonic(mnemonic string) kind {
	switch base, _, conditional := strings.Cut(mnemonic, "."); base {
	case "bl", "blr":
		return call
	case "ret":
		return ret
	case "svc":
		return syscall
	case "cbz", "cbnz", "tbz", "tbnz":
		return condJump
	case "b", "br":
		if conditional {
			return condJump
		}
		return jump
	}
	return plain
}
