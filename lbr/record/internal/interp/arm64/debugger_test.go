package arm64

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// A debugger speaks GDB's remote protocol to qemu-user. While the program is
// stopped, it is the interpreter's process and thread.
type debugger struct {
	machine
	t       testing.TB
	conn    net.Conn
	replies *bufio.Reader
	// threadPointerNumber is qemu's number for TPIDR_EL0.
	threadPointerNumber int
}

// patience is how long qemu may take for anything.
const patience = 2 * time.Minute

// await returns when a condition holds.
func await(t testing.TB, what string, holds func() bool) {
	deadline := time.Now().Add(patience)
	for !holds() {
		if time.Now().After(deadline) {
			t.Fatalf("qemu gives no %s", what)
		}
		time.Sleep(time.Millisecond)
	}
}

func connectDebugger(t testing.TB, socket string, m machine) *debugger {
	t.Helper()
	d := &debugger{machine: m, t: t}
	await(t, "socket", func() bool {
		var err error
		d.conn, err = net.Dial("unix", socket)
		return err == nil
	})
	t.Cleanup(func() { _ = d.conn.Close() })
	d.replies = bufio.NewReader(d.conn)

	// qemu gives single registers only to a debugger that has read their description.
	description := d.document("system-registers.xml")
	match := regexp.MustCompile(`name="TPIDR_EL0"[^>]* regnum="(\d+)"`).FindStringSubmatch(description)
	if match == nil {
		t.Fatal("qemu does not describe TPIDR_EL0")
	}
	d.threadPointerNumber, _ = strconv.Atoi(match[1])
	return d
}

func (d *debugger) send(packet string) {
	var sum byte
	for _, char := range []byte(packet) {
		sum += char
	}
	// The plus acknowledges the last reply.
	_, err := fmt.Fprintf(d.conn, "+$%s#%02x", packet, sum)
	check(d.t, err)
}

func (d *debugger) receive() string {
	check(d.t, d.conn.SetReadDeadline(time.Now().Add(patience)))
	text, err := d.replies.ReadString('#')
	check(d.t, err)
	// What comes before the packet is the last one's checksum, and an acknowledgement.
	_, packet, _ := strings.Cut(text, "$")
	return strings.TrimSuffix(packet, "#")
}

func (d *debugger) ask(format string, args ...any) string {
	d.send(fmt.Sprintf(format, args...))
	return d.receive()
}

func (d *debugger) document(name string) string {
	var text string
	for {
		reply := d.ask("qXfer:features:read:%s:%x,800", name, len(text))
		if reply == "" {
			d.t.Fatalf("qemu has no %s", name)
		}
		text += reply[1:]
		if reply[0] != 'm' {
			return text
		}
	}
}

// read reports whether the reply to a request fills dst.
func (d *debugger) read(dst []byte, format string, args ...any) bool {
	data, err := hex.DecodeString(d.ask(format, args...))
	return err == nil && copy(dst, data) == len(dst)
}

func (d *debugger) mustRead(dst []byte, format string, args ...any) {
	if !d.read(dst, format, args...) {
		d.t.Fatalf("qemu does not answer "+format, args...)
	}
}

func (d *debugger) registers() *Registers {
	// The reply is laid out like Registers, but has only 32 bits of PSTATE.
	registers := new(Registers)
	bytes := rawBytes(registers)
	d.mustRead(bytes[:len(bytes)-4], "g")
	return registers
}

func (d *debugger) ReadPage(addr uint64, page *interp.Page) bool {
	// A whole page does not fit a packet.
	const half = interp.PageSize / 2
	return d.read(page[:half], "m%x,%x", addr, half) && d.read(page[half:], "m%x,%x", addr+half, half)
}

func (d *debugger) ReadVectors(vectors *Vectors) bool {
	const v0Number, fpcrNumber = 34, 67
	for i := range vectors.V {
		d.mustRead(vectors.V[i][:], "p%x", v0Number+i)
	}
	d.mustRead(rawBytes(&vectors.FPCR), "p%x", fpcrNumber)
	return true
}

func (d *debugger) ThreadPointer() (uint64, bool) {
	var value [8]byte
	d.mustRead(value[:], "p%x", d.threadPointerNumber)
	return binary.LittleEndian.Uint64(value[:]), true
}
