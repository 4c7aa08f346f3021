package mmap_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/mmap"
)

func TestMatch(t *testing.T) {
	const sha1, short = "0123456789abcdefghij", "01234567"
	zeros := func(n int) mmap.BuildID { return mmap.BuildID(strings.Repeat("\x00", n)) }
	for _, tt := range []struct {
		name             string
		file, mapped     string
		fileID, mappedID mmap.BuildID
		want             mmap.Match
	}{
		{"renamed", "app", "/srv/server", sha1, sha1, mmap.ByBuildID},
		{"padded id", "app", "/srv/server", short, short + zeros(12), mmap.ByBuildID},
		{"cut id", "app", "/srv/server", sha1 + "and more", sha1, mmap.ByBuildID},
		{"id that only begins alike", "app", "/app", short, sha1, mmap.OtherBuild},
		{"long ids that begin alike", "app", "/app", sha1 + "a", sha1 + "b", mmap.OtherBuild},
		{"another file", "app", "/lib", sha1, short, mmap.NoMatch},
		{"no recorded id", "build/app", "/opt/app", sha1, "", mmap.ByName},
		{"zero recorded id", "app", "/opt/app", sha1, zeros(20), mmap.ByName},
		{"no own id", "app", "/opt/app", "", sha1, mmap.ByName},
		{"zero ids", "app", "/lib", zeros(20), zeros(20), mmap.NoMatch},
		{"deleted", "my [app]", "/opt/v 2/my [app] (deleted)", "", "", mmap.ByName},
		{"suffix of a name", "app", "/opt/myapp", "", "", mmap.NoMatch},
		{"anonymous", "zero", "/dev/zero (deleted)", "", "", mmap.NoMatch},
		{"kernel", "/boot/vmlinux-6.1", "[kernel.kallsyms]_text", sha1, "", mmap.ByName},
		{"another kernel", "vmlinux", "[kernel.kallsyms]_text", sha1, short, mmap.OtherBuild},
		{"not a kernel", "app", "[kernel.kallsyms]_text", "", "", mmap.NoMatch},
		{"zero values", "", "", "", "", mmap.NoMatch},
	} {
		file, m := mmap.File{Path: tt.file, BuildID: tt.fileID}, mmap.Mapping{Path: tt.mapped, BuildID: tt.mappedID}
		if got := file.Match(m); got != tt.want {
			t.Errorf("%s: got %v, want %v", tt.name, got, tt.want)
		}
	}
}

func TestParseBuildID(t *testing.T) {
	if id, err := mmap.ParseBuildID("00Ab"); id != "\x00\xab" || err != nil || id.String() != "00ab" {
		t.Errorf("ParseBuildID(00Ab) = %v, %v", id, err)
	}
	if _, err := mmap.ParseBuildID("abc"); !errors.Is(err, mmap.ErrMalformed) {
		t.Errorf("ParseBuildID(abc): got %v, want ErrMalformed", err)
	}
}

func TestIsAnonymous(t *testing.T) {
	for want, paths := range map[bool][]string{
		true: {"", "//anon", "/anon_hugepage (deleted)", "/dev/zero", "[heap]", "[stack:7]", "[anon:a/b]",
			"[anon_shmem:x]",
			"/SYSV00000000 (deleted)", "/mnt/huge/libhugetlbfs.tmp.a1B2c3 (deleted)"},
		false: {"/anon", "[vdso]", "/memfd:lib (deleted)", "/SYSV/app", "[kernel.kallsyms]", "//toolong"},
	} {
		for _, path := range paths {
			if got := (mmap.Mapping{Path: path}).IsAnonymous(); got != want {
				t.Errorf("IsAnonymous(%q) = %v", path, got)
			}
		}
	}
}

func TestEmbedded(t *testing.T) {
	apk := mapping(0x10000, 0x2000, 0x5000, rx, "/base.apk")
	for at, want := range map[mmap.Offset]mmap.Mapping{
		0x4000: mapping(0x10000, 0x2000, 0x1000, rx, "/base.apk"),
		0x6000: mapping(0x11000, 0x1000, 0, rx, "/base.apk"),
		0x7000: {},
	} {
		if got, ok := apk.Embedded(at); got != want || ok != (want.Size > 0) {
			t.Errorf("Embedded(%#x) = %v, %v, want %v", at, got, ok, want)
		}
	}
}

func TestStrings(t *testing.T) {
	for got, want := range map[string]string{
		(rx | 0x80).String():                          "r-x+0x80",
		mmap.Match(9).String():                        "Match(9)",
		mapping(2, math.MaxUint64, 0, 0, "").String(): "2-ffffffffffffffff --- 00000000",
		withID(appText, "\xab").String():              "1000-2000 r-x 00000000 /app (build id ab)",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
