package main

import (
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/sampleprof"
)

// checkFails runs the program, which must refuse its input with the given advice.
func checkFails(t *testing.T, command, advice string) {
	t.Helper()
	status, stderr := execute(t.Context(), "", io.Discard, strings.Fields(command)...)
	if status != 1 || !strings.Contains(stderr, advice) || strings.Contains(stderr, "malformed") {
		t.Errorf("profdata %s: status %d, %s; want it to say %q", command, status, stderr, advice)
	}
}

func TestHintsAtTheOtherKind(t *testing.T) {
	workspace(t)
	create(t, "samples.txt", "main:100:1\n 1: 100\n")
	create(t, "front-end.txt", "main\n10\n1\n5\n")
	succeed(t, "merge", "--sample", "samples.txt", "-o", "samples.prof")
	for _, command := range []string{"show FILE", "merge FILE -o out", "overlap FILE FILE"} {
		for _, file := range []string{"samples.txt", "samples.prof"} {
			command := strings.ReplaceAll(command, "FILE", file)
			checkFails(t, command, "with --sample")
			succeed(t, strings.Fields(command+" --sample")...)
		}
		for _, file := range []string{"ir.profraw", "ir.profdata", "front-end.txt"} {
			command := strings.ReplaceAll(command, "FILE", file)
			checkFails(t, command+" --sample", "without --sample")
			succeed(t, strings.Fields(command)...)
		}
	}
	checkFails(t, "check samples.txt", "with --sample")
	checkFails(t, "rewrite samples.prof -o out", "with --sample")
}

func TestAdviceOnLimitsWorks(t *testing.T) {
	workspace(t)
	create(t, "deep.txt", "["+strings.Repeat("f:1 @ ", 10_000)+"f]:1:1\n")
	checkFails(t, "merge --sample deep.txt -o deep.prof", "--max-depth")
	succeed(t, "merge", "--sample", "deep.txt", "-o", "deep.prof", "--max-depth=10001", "--compress-all-sections")
	checkFails(t, "show --sample deep.prof --max-decompressed-size=9", "--max-decompressed-size")
	checkFails(t, "merge --sample --text deep.prof --max-depth=10001 --max-line-length=9", "--max-line-length")
	succeed(t, "overlap", "--sample", "deep.prof", "deep.txt", "--max-depth=10001")
	for _, command := range []string{"show", "check", "merge -o out", "rewrite -o out"} {
		checkFails(t, command+" ir.profraw --max-decompressed-size=1", "--max-decompressed-size")
	}
}

func TestAdviceOnHashedSymbolsWorks(t *testing.T) {
	workspace(t)
	create(t, "samples.txt", "main:100:1\n 1: 100\n")
	create(t, "symbols", "cold\n")
	succeed(t, "merge", "--sample", "samples.txt", "--prof-sym-list=symbols", "--md5-prof-sym-list", "-o", "in.prof")
	shown := succeed(t, "show", "--sample", "--show-prof-sym-list", "in.prof")
	if hash := strconv.FormatUint(sampleprof.GUID("cold"), 10); !strings.Contains(shown, hash) {
		t.Errorf("show does not list the hash %s:\n%s", hash, shown)
	}
	for _, flag := range []string{"--drop-profile-symbol-list", "--md5-prof-sym-list"} {
		checkFails(t, "merge --sample in.prof -o out.prof", flag)
		succeed(t, "merge", "--sample", "in.prof", "-o", "out.prof", flag)
	}
	if content(t, "out.prof") != content(t, "in.prof") {
		t.Error("merging one profile with --md5-prof-sym-list changed it")
	}
}

func TestLimitsThatWouldDoNothingAreRefused(t *testing.T) {
	workspace(t)
	for _, command := range []string{
		"check --max-depth=9", "check --max-line-length=9", "show --max-depth=9",
		"rewrite -o out --max-depth=9", "rewrite -o out --max-line-length=9",
	} {
		status, stderr := execute(t.Context(), "", io.Discard, strings.Fields(command+" ir.profraw")...)
		if status != 2 || !strings.Contains(stderr, "max-") {
			t.Errorf("profdata %s: status %d, %s; want bad usage", command, status, stderr)
		}
	}
}

func TestAMemoryProfileIsNamed(t *testing.T) {
	workspace(t)
	create(t, "heap", "\x81rforpm\xff\x04"+strings.Repeat("\x00", 100))
	for _, command := range []string{"show heap", "merge heap -o out", "overlap heap heap"} {
		checkFails(t, command, "profile: this is a raw memory profile (MemProf)")
	}
}
