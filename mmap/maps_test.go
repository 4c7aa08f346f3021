package mmap_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/mmap"
)

const mapsText = `00400000-00401000 r--p 00000000 08:01 1234                       /opt/my  app (deleted)
00401000-00402000 r-xp 00000000 00:00 0 
00402000-00403000 r-xp 00002000 08:01 1234                       /opt/my  app (deleted)
00403000-00404000 rwxp 00000000 00:00 0 
7f0000000000-7f0000001000 ---s 1ffff0000 103:0a 18446744073709551615 /two\012lines: #1
ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0                  [vsyscall]
`

var mapsWant = []mmap.Mapping{
	mapping(0x400000, 0x1000, 0, ro, "/opt/my  app (deleted)"),
	mapping(0x401000, 0x1000, 0x1000, rx, "/opt/my  app (deleted)"), // on huge pages
	mapping(0x402000, 0x1000, 0x2000, rx, "/opt/my  app (deleted)"),
	mapping(0x403000, 0x1000, 0, rw|rx, ""),
	mapping(0x7f0000000000, 0x1000, 0x1ffff0000, 0, "/two\nlines: #1"),
	mapping(0xffffffffff600000, 0x1000, 0, mmap.Exec, "[vsyscall]"),
}

var mapsForms = map[string]string{
	"plain":            mapsText,
	"smaps":            strings.ReplaceAll(mapsText, "\n", "\nRss:      4 kB\nAnonHugePages: 0 kB\nVmFlags: rd ex \n"),
	"from Windows":     "\ufeff" + strings.ReplaceAll(mapsText, "\n", "\r\n"),
	"pasted":           "# pid 7\n\n" + strings.ReplaceAll(mapsText, "\n", " \n\n\t"),
	"no final newline": strings.TrimSpace(mapsText),
}

func TestReadMaps(t *testing.T) {
	for name, text := range mapsForms {
		t.Run(name, func(t *testing.T) {
			checkMappings(t, must(mmap.ReadMaps(strings.NewReader(text), nil)), mapsWant...)
		})
	}
}

func TestReadMapsLeavesJITAlone(t *testing.T) {
	const before, jit = "1000-2000 r-xp 0 8:1 1 /app\n", "2000-3000 r-xp 0 0:0 0\n"
	for _, after := range []string{
		"", "3000-4000 r-xp 0 8:1 1 /app", "3000-4000 r-xp 2000 8:1 2 /lib", "4000-5000 r-xp 3000 8:1 1 /app",
	} {
		if m, ok := must(mmap.ReadMaps(strings.NewReader(before+jit+after), nil)).Find(0x2000); !ok || m.Path != "" {
			t.Errorf("before %q, the anonymous mapping became %v", after, m)
		}
	}
}

func TestReadMapsErrors(t *testing.T) {
	for line, want := range map[string]error{
		"1000 r-xp 0 8:1 1\n":                  mmap.ErrMalformed,
		"2000-1000 r-xp 0 8:1 1\n":             mmap.ErrMalformed,
		"1-10000000000000000 r-xp 0 8:1 1\n":   mmap.ErrMalformed,
		"1000-2000 xr-p 0 8:1 1\n":             mmap.ErrMalformed,
		"1000-2000 r-xq 0 8:1 1\n":             mmap.ErrMalformed,
		"1000-2000 r-xp -1 8:1 1\n":            mmap.ErrMalformed,
		"1000-2000 r-xp 0 81 1\n":              mmap.ErrMalformed,
		"1000-2000 r-xp 0 8:1 /app\n":          mmap.ErrMalformed,
		"cat: /proc/7/maps: Permission denied": mmap.ErrMalformed,
		"1000-2000 r-":                         mmap.ErrTruncated,
		strings.Repeat("1", 101):               mmap.ErrLimit,
	} {
		_, err := mmap.ReadMaps(strings.NewReader("1-2 r-xp 0 8:1 1\n"+line), &mmap.ReadOptions{MaxLineLength: 100})
		if e, ok := errors.AsType[*mmap.FormatError](err); !ok || e.Line != 2 || !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v on line 2", line, err, want)
		}
	}
}

func TestReadMapsFileErrors(t *testing.T) {
	path := testenv.WriteFile(t, "status", []byte("Name:\tcat\n"))
	_, err := mmap.ReadMapsFile(path, nil)
	if !errors.Is(err, mmap.ErrMalformed) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want ErrMalformed and the path", err)
	}
	if _, err := mmap.ReadMapsFile(path+"-missing", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want ErrNotExist", err)
	}
}

func TestReadMapsCut(t *testing.T) {
	for n := range len(mapsText) {
		text := mapsText[:n]
		failing := io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrClosedPipe))
		if _, err := mmap.ReadMaps(failing, nil); !errors.Is(err, io.ErrClosedPipe) {
			t.Fatalf("read fails at %d: got %v, want the reader's error", n, err)
		}

		lines := slices.Collect(strings.Lines(text))
		space, err := mmap.ReadMaps(strings.NewReader(text), nil)
		if n > 0 && len(strings.Fields(lines[len(lines)-1])) < 5 {
			if !errors.Is(err, mmap.ErrTruncated) {
				t.Fatalf("cut at %d: got %v, want ErrTruncated", n, err)
			}
		} else if got := slices.Collect(space.Mappings()); err != nil || len(got) != len(lines) {
			t.Fatalf("cut at %d: got %d mappings and %v, want %d", n, len(got), err, len(lines))
		}
	}
}

func FuzzReadMaps(f *testing.F) {
	for _, text := range mapsForms {
		f.Add(text)
	}
	image := imageOf(data(0, 0, 0x600), code(0x600, 0x1600, 0x2000))
	f.Fuzz(func(t *testing.T, text string) {
		space, err := mmap.ReadMaps(strings.NewReader(text), nil)
		if err != nil && space != (mmap.Space{}) {
			t.Fatalf("mappings came with the error %v", err)
		}
		var end mmap.Addr
		for m := range space.Mappings() {
			if found, _ := space.Find(m.End() - 1); found != m || m.Start < end {
				t.Fatalf("%v follows %#x, and at its end is %v", m, end, found)
			}
			end = m.End()
			if w, ok := image.Window(m, m.Start+0x600); ok {
				vaddr, _ := image.Vaddr(m.OffsetOf(w.Last))
				checkBothWays(t, w, w.Last, vaddr)
			}
		}
	})
}

func TestErrorsMatchTheSharedOnes(t *testing.T) {
	shared := []error{pgokit.ErrMalformed, pgokit.ErrTruncated, pgokit.ErrUnsupported, pgokit.ErrLimit}
	lostConnection := fmt.Errorf("connection lost: %w", io.EOF)
	for _, tt := range []struct {
		input       io.Reader
		own, shared error
		mention     string
	}{
		{strings.NewReader("nonsense\n"), mmap.ErrMalformed, pgokit.ErrMalformed, "nonsense"},
		{strings.NewReader("1-2 r-"), mmap.ErrTruncated, pgokit.ErrTruncated, "permissions"},
		{strings.NewReader(strings.Repeat("1", 101)), mmap.ErrLimit, pgokit.ErrLimit, "ReadOptions.MaxLineLength"},
		{io.MultiReader(strings.NewReader("1-2 r-"), iotest.ErrReader(lostConnection)), lostConnection, nil, "lost"},
	} {
		_, err := mmap.ReadMaps(tt.input, &mmap.ReadOptions{MaxLineLength: 100})
		if !errors.Is(err, tt.own) || !strings.Contains(err.Error(), tt.mention) {
			t.Errorf("got %v, want %v and a mention of %s", err, tt.own, tt.mention)
		}
		for _, kind := range shared {
			if got := errors.Is(err, kind); got != errors.Is(tt.shared, kind) {
				t.Errorf("errors.Is(%q, %q) = %t", err, kind, got)
			}
		}
	}
}
