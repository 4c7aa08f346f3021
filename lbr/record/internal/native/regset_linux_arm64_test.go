package native

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// The child is this program, stopped before its first instruction.
func TestNewThreadHasTheMachinesFeatures(t *testing.T) {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	thread := stoppedThread{tid: startChild(t, path).pid}

	own, err := unix.PrctlRetInt(unix.PR_SVE_GET_VL, 0, 0, 0, 0)
	hasSVE := err == nil
	want := uint64(own & unix.PR_SVE_VL_LEN_MASK)
	if length, ok := thread.VectorLength(); ok != hasSVE || ok && length != want {
		t.Errorf("VectorLength() = %d, %t, want %d, %t", length, ok, want, hasSVE)
	}

	_, err = unix.PrctlRetInt(unix.PR_PAC_GET_ENABLED_KEYS, 0, 0, 0, 0)
	hasKeys := err == nil
	const topSignatureBit = 1 << 54
	if mask, ok := thread.SignatureMask(); !ok || hasKeys && mask&topSignatureBit == 0 {
		t.Errorf("SignatureMask() = %#x, %t, on a machine with keys: %t", mask, ok, hasKeys)
	}
}
