package fit_test

import (
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/fit"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

var calibrationDir = flag.String("calibrate", "", "measure on real programs, and keep their builds in this `directory`")

// TestCalibration gives the figures of docs/staleness.md. It edits the preprocessed source
// of real programs at random, and so knows just which samples each edit costs.
func TestCalibration(t *testing.T) {
	if *calibrationDir == "" {
		t.Skip("takes minutes; give -calibrate")
	}
	for _, path := range []string{"programs/font.c", "programs/js.c", "app.cpp"} {
		name := filepath.Base(path)
		for _, kind := range []struct{ name, flag string }{{"lines", byLines}, {"probes", byProbes}} {
			t.Run(name+"/"+kind.name, func(t *testing.T) {
				c := &calibration{T: t, name: name, flag: kind.flag}
				c.dir = must(filepath.Abs(filepath.Join(*calibrationDir, name+"-"+kind.name)))(t)
				c.source = testenv.Run(t, "clang-22", "-O2", "-E", "-P", testenv.Shared(t, "bench", path))
				c.record()
				c.rebuild()
				switch {
				case kind.flag == byLines:
					c.moveLines(1, 0.1, editSpace)
					c.moveLines(2, 0.4, editSpace)
					c.moveLines(3, 0.3, c.editStatement)
					c.moveLines(4, 0.6, c.editStatement)
				case filepath.Ext(name) == ".c":
					c.changeFlow()
				}
			})
		}
	}
}

type calibration struct {
	*testing.T
	dir, name, flag, source string

	plain    *elfload.File
	profiles []namedProfile
	use      string
	starts   map[string]int // the first lines of the functions
	applied  uint64         // by clang, to the unchanged source
}

const remarks = "-Rpass-analysis=sample-profile"

func (c *calibration) compile(dir, source string, flags ...string) (*elfload.File, string) {
	// What was a system header compiles only as one.
	source = "# 1 " + strconv.Quote(c.name) + " 3\n" + source
	return compile(c.T, filepath.Join(c.dir, dir), c.name, source, append(flags, c.flag)...)
}

func (c *calibration) record() {
	c.plain, _ = c.compile("plain", c.source)
	branches := filepath.Join(c.dir, "branches")
	clock := filepath.Join(c.dir, "clock.data")
	if !exists(clock) {
		writeFile(c.T, branches, string(must(recordBranches(c.T, c.plain, 5*time.Second).MarshalBinary())(c)))
		// The status is that of timeout.
		_ = exec.Command(testenv.Tool(c, "perf"), "record", "-qN", "-e", "cpu-clock:u", "-g", "-o", clock,
			"timeout", "5", c.plain.Name(), "1000000").Run()
	}
	timed, _, err := profgen.Generate(c.Context(), c.plain, profgen.Files(clock), nil)
	c.profiles = profilesOf(c.T, c.plain, must(lbr.ReadFile(branches, nil))(c))
	c.profiles = append(c.profiles, namedProfile{"time", must(timed, err)(c)})
	c.use = useFlag(c.T, c.dir, c.profiles[0].Profile)

	// A build with probes has no start lines.
	lines := *c
	lines.dir = filepath.Join(*calibrationDir, c.name+"-lines")
	lines.flag = byLines
	withLines, _ := lines.compile("plain", c.source)
	c.starts = make(map[string]int)
	for inst := range withLines.Insts(0, math.MaxUint64) {
		for _, frame := range must(withLines.AppendFrames(nil, inst.Addr))(c) {
			c.starts[frame.Func] = frame.StartLine
		}
	}
}

func (c *calibration) rebuild() {
	bin, messages := c.compile("rebuilt", c.source, c.use, remarks)
	c.applied = appliedInPlace(messages, func(line int) int { return line })
	for _, prof := range c.profiles {
		report := check(c.T, prof.Profile, bin)
		c.Logf("unchanged, %-8s %6.2f%%", prof.name, 100*report.Share)
		if report.Share < 0.99 {
			c.Errorf("unchanged source: %v", report)
		}
	}
}

var appliedRemark = regexp.MustCompile(`:(\d+):\d+: remark: Applied (\d+) samples from profile \(offset: (\d+)`)

// appliedInPlace adds up the samples that clang applied to the lines on which they were counted.
func appliedInPlace(messages string, oldLine func(int) int) (sum uint64) {
	for _, m := range appliedRemark.FindAllStringSubmatch(messages, -1) {
		line, _ := strconv.Atoi(m[1])
		n, _ := strconv.ParseUint(m[2], 10, 64)
		offset, _ := strconv.Atoi(m[3])
		if oldLine(line)-oldLine(line-offset) == offset {
			sum += n
		}
	}
	return sum
}

// extents returns the last line offset that a profile has of each function.
func (c *calibration) extents() map[string]int {
	last := make(map[string]int)
	var visit func(*sampleprof.Function)
	visit = func(f *sampleprof.Function) {
		note := func(loc sampleprof.Location) {
			if !c.isNowhere(f, loc) {
				last[f.Name()] = max(last[f.Name()], int(int16(loc.Line)))
			}
		}
		for loc := range f.Lines() {
			note(loc)
		}
		for loc, inlinee := range f.Inlinees() {
			note(loc)
			visit(inlinee)
		}
	}
	for f := range c.profiles[0].Functions() {
		visit(f)
	}
	return last
}

// isNowhere reports whether a location stands for line 0.
func (c *calibration) isNowhere(f *sampleprof.Function, loc sampleprof.Location) bool {
	return uint16(c.starts[f.Name()]+int(loc.Line)) == 0
}

// An edit changes the lines of a function, from its first up to the last that a profile has.
type edit func(random *rand.Rand, lines []string)

// editSpace inserts up to three empty lines, or joins two lines.
func editSpace(random *rand.Rand, lines []string) {
	at := random.IntN(len(lines) - 1)
	if random.IntN(4) == 0 && !strings.Contains(lines[at]+lines[at+1], "#") {
		lines[at] = strings.Replace(lines[at], "\n", " ", 1)
	} else {
		lines[at] += strings.Repeat("\n", 1+random.IntN(3))
	}
}

var (
	endsStatement   = regexp.MustCompile(`[;{}]\s*$`)
	startsStatement = regexp.MustCompile(`^\s*((for|if|switch|return)\b|[\w.>*\[\]-]+ [-+*|^&]?= .*;\s*$)`)
	// Without an update or a store, no variable is left undefined.
	isDispensable = regexp.MustCompile(`^\s*([\w.>*\[\]-]+ [-+*|^&]=|\w+(->|\[)\S+ =) [^;{}]*;\s*$`)
)

// editStatement inserts a statement or deletes one, if it finds a place for that.
func (c *calibration) editStatement(random *rand.Rand, lines []string) {
	statement := "*(volatile int *)4096 = 1;\n" // The edited program is never run.
	if filepath.Ext(c.name) == ".cpp" {
		statement = "if (!__builtin_is_constant_evaluated()) " + statement
	}
	deletes := random.IntN(2) == 0
	for _, at := range random.Perm(len(lines)) {
		switch {
		case at == 0 || !endsStatement.MatchString(lines[at-1]):
		case deletes && isDispensable.MatchString(lines[at]):
			lines[at] = ""
			return
		case !deletes && startsStatement.MatchString(lines[at]):
			lines[at-1] += statement
			return
		}
	}
}

// moveLines edits some of the functions.
func (c *calibration) moveLines(seed uint64, share float64, change edit) {
	random := rand.New(rand.NewPCG(seed, 0))
	lines := strings.SplitAfter("\n"+c.source, "\n") // from index 1
	extents := c.extents()
	edited := make(map[int]bool) // by first line, which the instances of a template share
	for _, name := range slices.Sorted(maps.Keys(extents)) {
		start := c.starts[name]
		isChosen := !edited[start] && random.Float64() < share
		edited[start] = true
		if isChosen && extents[name] > 0 {
			change(random, lines[start:start+extents[name]+1])
		}
	}
	newLines := make([]int, len(lines)+1)
	oldLines := make(map[int]int)
	for i, line := range lines {
		newLines[i+1] = newLines[i] + strings.Count(line, "\n")
	}
	for i, line := range slices.Backward(lines) {
		if line != "" {
			oldLines[newLines[i]] = i
		}
	}
	bin, messages := c.compile("moved"+strconv.FormatUint(seed, 10), strings.Join(lines[1:], ""), c.use, remarks)
	byClang := float64(appliedInPlace(messages, func(line int) int { return oldLines[line] })) / float64(c.applied)
	c.Logf("%.0f%% of functions edited: clang applies %.2f%% in place", 100*share, 100*byClang)
	c.compare(bin, func(f *sampleprof.Function, loc sampleprof.Location) fit.Reason {
		start := c.starts[f.Name()]
		line := start + int(int16(loc.Line))
		if c.isNowhere(f, loc) || line <= start || line >= len(lines) {
			return 0
		}
		if lines[line] == "" || newLines[line]-newLines[start] != line-start {
			return fit.Moved
		}
		return 0
	})
}

// changeFlow renames some functions of a C program, and gives others one more branch.
func (c *calibration) changeFlow() {
	random := rand.New(rand.NewPCG(1, 0))
	lines := strings.SplitAfter("\n"+c.source, "\n")
	reasons := make(map[string]fit.Reason)
	var renames []string
	for _, name := range slices.Sorted(maps.Keys(c.extents())) {
		plainName, _, _ := strings.Cut(elfload.Demangle(strings.Split(name, ".")[0]), "(")
		at := c.starts[name]
		switch choice := random.IntN(20); {
		case at == 0 || name == "main" || strings.Contains(lines[at-1]+lines[at], "gnu_inline"):
		case choice == 0:
			renames = append(renames, "-D"+plainName+"="+plainName+"2")
			reasons[name] = fit.Gone
		case choice <= 2:
			for !strings.Contains(lines[at], "{") {
				at++
			}
			lines[at] = strings.Replace(lines[at], "{", "{ if (never) __builtin_trap();", 1)
			reasons[name] = fit.ChecksumChanged
		}
	}
	bin, _ := c.compile("changed", "int never; "+strings.Join(lines[1:], ""), append(renames, c.use)...)
	c.Logf("%d functions changed", len(reasons))
	c.compare(bin, func(f *sampleprof.Function, _ sampleprof.Location) fit.Reason { return reasons[f.Name()] })
}

// compare holds the reports on an edited program against the true fate of each line.
func (c *calibration) compare(bin *elfload.File, fate func(*sampleprof.Function, sampleprof.Location) fit.Reason) {
	type verdict struct {
		name   string
		reason fit.Reason
	}
	for _, prof := range c.profiles {
		if prof.Flags&sampleprof.MD5Names != 0 {
			continue
		}
		truth := make(map[verdict]uint64)
		var lost uint64
		var visit func(*sampleprof.Function, verdict)
		visit = func(f *sampleprof.Function, inherited verdict) {
			at := func(loc sampleprof.Location) verdict {
				if inherited.reason != 0 {
					return inherited
				}
				return verdict{f.Name(), fate(f, loc)}
			}
			for loc, n := range f.Lines() {
				if v := at(loc); v.reason != 0 {
					truth[v] += n
					lost += n
				}
			}
			for loc, inlinee := range f.Inlinees() {
				visit(inlinee, at(loc))
			}
		}
		for f := range prof.Functions() {
			visit(f, verdict{})
		}
		report := check(c.T, prof.Profile, bin)
		var agreed, wronglyBlamed uint64
		found := make(map[verdict]uint64)
		for _, f := range report.Stale {
			v := verdict{f.Name, f.Reason}
			found[v] = f.Lost
			agreed += min(truth[v], f.Lost)
			if truth[v] == 0 {
				wronglyBlamed += f.Lost
			}
		}
		percent := func(n uint64) float64 { return 100 * float64(n) / float64(report.Total) }
		for v, n := range truth {
			if math.Abs(percent(n)-percent(found[v])) > 0.5 && prof.name == "flat" {
				c.Logf("    %.60s: %v: %.2f%% is lost, and %.2f%% reported", v.name, v.reason, percent(n), percent(found[v]))
			}
		}
		c.Logf("  %-8s true %6.2f%%, reported %6.2f%%; of the loss %5.1f%% is found; %.2f%% is blamed wrongly",
			prof.name, 100-percent(lost), 100*report.Share, 100*float64(agreed)/float64(lost), percent(wronglyBlamed))
		if math.Abs(100-percent(lost)-100*report.Share) > 5 {
			c.Errorf("%s: the report is more than 5 points off: %v", prof.name, report)
		}
	}
}
