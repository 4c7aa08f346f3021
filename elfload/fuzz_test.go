package elfload_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

// checkAnyInput asks everything of a binary, which finds debug as its every
// other file. It may fail, but only with an error that names a cause.
func checkAnyInput(t *testing.T, binary, debug []byte) {
	opts := elfload.Options{MaxDecompressedSize: 1 << 20}
	opts.Resolver = func(elfload.Request) (elfload.Source, error) {
		if debug == nil {
			return elfload.Source{}, nil
		}
		return elfload.Source{Name: "debug", Reader: bytes.NewReader(debug), Size: int64(len(debug))}, nil
	}
	_, err := dumpBytes(binary, opts)
	for _, err := range []error{err, flowError(binary, opts), statementError(binary, &opts)} {
		if _, ok := errors.AsType[*elfload.FormatError](err); err != nil && !ok && !errors.Is(err, elfload.ErrNoDebugInfo) {
			t.Errorf("an error of no kind: %v", err)
		}
	}
}

func FuzzBinary(f *testing.F) {
	for _, name := range append([]string{"app-stripped", "app-split", "flow", "flow-arm64"}, selfContained...) {
		f.Add(testenv.ReadFile(f, fixture(name)))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkAnyInput(t, data, nil) })
}

func FuzzDebugFile(f *testing.F) {
	binaries := map[bool][]byte{
		false: testenv.ReadFile(f, fixture("app-stripped")), true: testenv.ReadFile(f, fixture("app-split")),
	}
	for _, name := range []string{"app.debug", "app.dwo", "package.dwp"} {
		f.Add(name != "app.debug", testenv.ReadFile(f, fixture(name)))
	}
	f.Fuzz(func(t *testing.T, split bool, data []byte) { checkAnyInput(t, binaries[split], data) })
}

// FuzzPatch overwrites bytes in place. Insertions, which a fuzzer favours,
// move the section headers, so that few of FuzzBinary's inputs get past them.
func FuzzPatch(f *testing.F) {
	var pairs [][2][]byte
	for _, name := range selfContained {
		pairs = append(pairs, [2][]byte{testenv.ReadFile(f, fixture(name))})
	}
	pairs = append(pairs,
		[2][]byte{testenv.ReadFile(f, fixture("app-stripped"))},
		[2][]byte{testenv.ReadFile(f, fixture("app-split")), testenv.ReadFile(f, fixture("package.dwp"))},
		[2][]byte{testenv.ReadFile(f, fixture("flow"))},
		[2][]byte{testenv.ReadFile(f, fixture("flow-arm64"))})
	for i := range pairs {
		f.Add(uint8(i), []byte{0x10, 0x0a, 0xff, 0x20, 0x05, 0x80})
	}
	f.Fuzz(func(t *testing.T, which uint8, patches []byte) {
		pair := pairs[int(which)%len(pairs)]
		binary, debug := slices.Clone(pair[0]), slices.Clone(pair[1])
		for ; len(patches) >= 3; patches = patches[3:] {
			if at := (int(patches[0]) | int(patches[1])<<8) % (len(binary) + len(debug)); at < len(binary) {
				binary[at] = patches[2]
			} else {
				debug[at-len(binary)] = patches[2]
			}
		}
		checkAnyInput(t, binary, debug)
	})
}
