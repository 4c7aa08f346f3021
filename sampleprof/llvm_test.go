package sampleprof_test

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof"
)

func save(t *testing.T, p *sampleprof.Profile, opts *sampleprof.WriteOptions) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "profile")
	must(t, p.WriteFile(path, opts))
	return path
}

func profdata(t *testing.T, command string, args ...string) string {
	t.Helper()
	return testenv.Run(t, "llvm-profdata-22", append([]string{command, "--sample"}, args...)...)
}

// llvmMerge returns the file that llvm-profdata merge writes.
func llvmMerge(t *testing.T, args ...string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "merged")
	profdata(t, "merge", append(args, "-o", path)...)
	return testenv.ReadFile(t, path)
}

// Each encoding goes to LLVM, which reads it and writes it again.
func TestLLVMRoundTrip(t *testing.T) {
	forEach(t, allKinds, 2, func(t *testing.T, g generator) {
		p := g.profile()
		p.Flags |= sampleprof.Partial
		p.AddSymbols("main", "never ran")
		ext := []string{
			"--extbinary", "--gen-partial-profile", fmt.Sprint("--extbinary-write-vtable-type-prof=", g.vtables),
		}
		for _, tt := range []struct {
			opts sampleprof.WriteOptions
			args []string
		}{
			{sampleprof.WriteOptions{}, ext},
			{sampleprof.WriteOptions{Compress: true}, append(slices.Clip(ext), "--compress-all-sections")},
			{sampleprof.WriteOptions{MD5: true}, append(slices.Clip(ext), "--use-md5")},
			{sampleprof.WriteOptions{Format: sampleprof.Text}, []string{"--text"}},
			{sampleprof.WriteOptions{Format: sampleprof.Binary}, []string{"--binary"}},
		} {
			if tt.opts.Format == sampleprof.Binary && g.flags&(sampleprof.ContextSensitive|sampleprof.ProbeBased) != 0 {
				continue
			}
			t.Log(tt.args)
			ours := encode(t, p, &tt.opts)
			path := testenv.WriteFile(t, "ours", ours)
			theirs := llvmMerge(t, append(tt.args, path)...)
			checkEqual(t, parse(t, theirs), parse(t, ours))
			if tt.opts.Format == sampleprof.ExtBinary {
				checkSections(t, path, testenv.WriteFile(t, "theirs", theirs), &tt.opts)
			} else if !g.vtables && !bytes.Equal(ours, theirs) {
				t.Errorf("%v differs from LLVM's (-want +got):\n%s", tt.opts.Format, cmp.Diff(theirs, ours))
			}
		}
	})
}

// checkSections compares the flags of two files' sections and, where the encoding
// leaves no choice, all bytes before the metadata, whose order LLVM leaves open.
func checkSections(t *testing.T, ours, theirs string, opts *sampleprof.WriteOptions) {
	t.Helper()
	got := profdata(t, "show", "--show-sec-info-only", ours)
	want := profdata(t, "show", "--show-sec-info-only", theirs)
	flags := regexp.MustCompile(`\{.*\}`)
	if diff := cmp.Diff(flags.FindAllString(want, -1), flags.FindAllString(got, -1)); diff != "" {
		t.Errorf("section flags (-want +got):\n%s", diff)
	}
	if opts.Compress || opts.MD5 {
		return
	}
	end, err := strconv.Atoi(regexp.MustCompile(`FunctionMetadata - Offset: (\d+)`).FindStringSubmatch(want)[1])
	must(t, err)
	if diff := cmp.Diff(testenv.ReadFile(t, theirs)[:end], testenv.ReadFile(t, ours)[:end]); diff != "" {
		t.Errorf("bytes (-want +got):\n%s", diff)
	}
}

// What LLVM prints shows that it reads our binary files to the same value.
func TestLLVMPrintsTheSameText(t *testing.T) {
	kinds := []kind{lines, probes, contexts, probeContexts, preInlined, flowSensitive}
	forEach(t, kinds, 1, func(t *testing.T, g generator) {
		p := g.profile()
		checkText(t, p, string(llvmMerge(t, "--text", save(t, p, nil))))
		text := llvmMerge(t, "--text", save(t, p, &sampleprof.WriteOptions{MD5: true, Compress: true}))
		p = hashed(t, p)
		checkText(t, p, string(text))
		p.Flags &^= sampleprof.FlowSensitive
		checkEqual(t, parse(t, text), p)
	})
}

func TestLLVMMerge(t *testing.T) {
	forEach(t, allKinds, 2, func(t *testing.T, g generator) {
		args := []string{"--extbinary", "--extbinary-write-vtable-type-prof"}
		var got sampleprof.Profile
		for _, weight := range []uint64{1, 7, math.MaxUint64 >> 15} {
			p := g.profile()
			must(t, got.Merge(p, weight))
			args = append(args, fmt.Sprintf("--weighted-input=%d,%s", weight, save(t, p, nil)))
		}
		checkEqual(t, &got, parse(t, llvmMerge(t, args...)))
	})
}

func TestLLVMNest(t *testing.T) {
	forEach(t, []kind{contexts, probeContexts}, 6, func(t *testing.T, g generator) {
		p := g.profile()
		duplicate := g.IntN(2) == 0
		if g.IntN(3) == 0 {
			p = hashed(t, p)
		}
		want := llvmMerge(t, "--text", "--convert-sample-profile-layout=nest",
			fmt.Sprint("--generate-merged-base-profiles=", duplicate), save(t, p, nil))
		must(t, p.Nest(&sampleprof.NestOptions{DuplicateIntoBase: duplicate}))
		checkText(t, p, string(want))
	})
}

func TestLLVMFlatten(t *testing.T) {
	forEach(t, []kind{lines, probes, contexts, probeContexts}, 3, func(t *testing.T, g generator) {
		p := g.profile()
		want := llvmMerge(t, "--text", "--convert-sample-profile-layout=flat", save(t, p, nil))
		must(t, p.Flatten())
		checkText(t, p, string(want))
	})
}

func TestLLVMTrimContexts(t *testing.T) {
	forEach(t, []kind{contexts, probeContexts}, 9, func(t *testing.T, g generator) {
		p := g.profile()
		mode := 1 + g.IntN(3)
		opts := &sampleprof.TrimOptions{
			Threshold: 1 << (8 + g.IntN(8)),
			Drop:      mode&1 != 0,
			Merge:     mode&2 != 0,
			Depth:     1 + g.IntN(3),
		}
		want := llvmMerge(t, "--text", save(t, p, nil),
			fmt.Sprint("--profile-summary-cold-count=", opts.Threshold),
			fmt.Sprint("--sample-trim-cold-context=", opts.Drop),
			fmt.Sprint("--sample-merge-cold-context=", opts.Merge),
			fmt.Sprint("--sample-frame-depth-for-cold-context=", opts.Depth))
		must(t, p.TrimContexts(opts))
		checkText(t, p, string(want))
	})
}

// numbers returns the figures that follow the first line of an overlap report.
func numbers(report string) []string {
	_, report, _ = strings.Cut(report, "\n")
	report, _, _ = strings.Cut(report, "Function-level details")
	return regexp.MustCompile(`[\d.]+`).FindAllString(report, -1)
}

func TestLLVMOverlap(t *testing.T) {
	forEach(t, []kind{lines, probes, contexts, probeContexts}, 4, func(t *testing.T, g generator) {
		base := g.profile()
		test := g.profile()
		must(t, test.Merge(base, g.Uint64N(3)))
		o, err := base.Overlap(test)
		must(t, err)
		report := profdata(t, "overlap", "--similarity-cutoff=1000000", save(t, base, nil), save(t, test, nil))

		s := o.Samples
		got := fmt.Sprintf("\n%.3f %.3f %.3f %.3f %d %d", 100*o.Similarity, 100*s.Ratio(),
			100*float64(s.BaseOnly)/float64(s.Base), 100*float64(s.TestOnly)/float64(s.Test), s.Base, s.Test)
		for _, x := range []sampleprof.Intersection{o.Functions, o.HotFunctions, o.HotLines} {
			got += fmt.Sprintf(" %.3f %d %d %d", 100*x.Ratio(), x.Both, x.BaseOnly, x.TestOnly)
		}
		if diff := cmp.Diff(numbers(report), numbers(got)); diff != "" {
			t.Errorf("overlap (-want +got):\n%s", diff)
		}
		for d := range o.Details() {
			if d.Base == nil || d.Test == nil || d.Similarity == 1 {
				continue // LLVM does not list it
			}
			row := fmt.Sprintf(`(?m)^\S+ +\S+ +%.2f%% +\S+ +\S+ +\S+ +%d +%d +%s$`,
				100*d.Similarity, d.Samples.Base, d.Samples.Test, regexp.QuoteMeta(d.Base.String()))
			if !regexp.MustCompile(row).MatchString(report) {
				t.Errorf("no row %s in:\n%s", row, report)
			}
		}
	})
}

func TestLLVMDensity(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "empty")
	testenv.Run(t, "clang-22", "--target=x86_64-linux-gnu", "-g", "-nostdlib", "-static", "-fuse-ld=lld",
		"-o", binary, testenv.WriteFile(t, "empty.c", []byte("void _start(void) {}\n")))
	forEach(t, []kind{lines}, 6, func(t *testing.T, g generator) {
		p := g.profile()
		cutoff := []uint32{300_000, 900_000, 990_000, 1_000_000}[g.IntN(4)]
		report := testenv.Run(t, "llvm-profgen-22", "--binary", binary, "--llvm-sample-profile", save(t, p, nil),
			"--output", filepath.Join(t.TempDir(), "out"), "--show-density",
			fmt.Sprint("--profile-density-cutoff-hot=", cutoff))
		if got := fmt.Sprintf("density >= %.1f ", p.Density(cutoff)); !strings.Contains(report, got) {
			t.Errorf("Density(%d) gives %q, but llvm-profgen says %q", cutoff, got, report)
		}
	})
}
