package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgokit/pgokit/internal/enumtext"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// A Report says what a recording has done and what it has cost. It is a plain value, and
// can be stored as JSON, where its times are in nanoseconds.
type Report struct {
	_ [0]func()

	// Processes and Threads are the numbers of processes and threads that were followed.
	Processes int `json:"processes"`
	Threads   int `json:"threads"`
	// Bursts is how often the recorder interpreted ahead of a thread, and Instructions how
	// many instructions it interpreted. With [Options.EveryInstruction] there are no
	// bursts, and Instructions counts the single steps.
	Bursts       uint64 `json:"bursts"`
	Instructions uint64 `json:"instructions"`
	// Samples is the number of samples that were delivered, each counted as often as its
	// Repeat says.
	Samples uint64 `json:"samples"`
	// Endings say how the bursts ended, the most frequent first.
	Endings []Ending `json:"endings,omitempty"`
	// StartUpOnly is set if a command ended before three bursts were taken. The recording
	// then has the whole of the command's start-up, which otherwise weighs only as much as
	// the time that it took.
	StartUpOnly bool `json:"startup_only"`

	// InKernel counts the stops that found their thread in the kernel, and began no burst.
	InKernel uint64 `json:"in_kernel"`
	// Discarded counts the bursts that lost their last part: because the thread went another
	// way, or because the mappings of its process had to be read first.
	Discarded uint64 `json:"discarded"`
	// Skipped counts the moments at which no burst was taken, because records were not being read.
	Skipped uint64 `json:"skipped"`
	// Restarted counts the system calls that a stop had cut short, and that were made to begin again.
	Restarted uint64 `json:"restarted"`

	// ProgramTime is the programs' CPU time, as far as it was seen. Cost is an estimate of
	// the CPU time that recording them has taken.
	ProgramTime time.Duration `json:"program_nanoseconds"`
	Cost        time.Duration `json:"cost_nanoseconds"`
	// LongestHold is the longest time from seeing a thread stopped to letting it go, apart
	// from a command's start-up.
	LongestHold time.Duration `json:"longest_hold_nanoseconds"`

	// Notes tell of trouble, such as processes that could not be recorded. Their wording may change.
	Notes []string `json:"notes,omitempty"`
}

// An Ending counts the bursts that ended in one way. Endings are comparable.
type Ending struct {
	_      struct{}
	Reason Reason `json:"reason"`
	// Instruction is the mnemonic of the instruction at which the bursts ended, if that
	// instruction was the cause. For one without a mnemonic it is the first few bytes, in
	// hexadecimal.
	Instruction string `json:"instruction,omitempty"`
	// SourceInstruction is set if a value that cannot be computed ended the bursts. It is
	// the mnemonic of the last instruction that had produced such a value.
	SourceInstruction string `json:"source_instruction,omitempty"`
	// Bursts is the number of bursts that ended in this way.
	Bursts uint64 `json:"bursts"`
}

// A Reason is why a burst ended. More may be added.
type Reason uint8

// The reasons.
const (
	Complete           Reason = iota // the burst reached its full length
	SystemCall                       // the thread was not followed through a system call, such as exit or a long sleep
	UnknownBranch                    // a branch depended on a value that cannot be computed
	UnknownAddress                   // the address of a store depended on such a value
	UnknownInstruction               // the interpreter does not know the instruction
	Fault                            // the instruction traps, or uses memory that cannot be read at once
	CodeChanged                      // the thread wrote to a page of code that it was running
	TooSlow                          // to go on would have held the thread too long
)

var reasonNames = []string{
	Complete:           "complete",
	SystemCall:         "system call",
	UnknownBranch:      "unknown branch",
	UnknownAddress:     "unknown address",
	UnknownInstruction: "unknown instruction",
	Fault:              "fault",
	CodeChanged:        "code changed",
	TooSlow:            "too slow",
}

// String returns the reason in words, which do not change.
func (r Reason) String() string { return enumtext.Name(r, reasonNames) }

// MarshalText returns the same words as String.
func (r Reason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (r *Reason) UnmarshalText(text []byte) error { return enumtext.Parse(r, reasonNames, text) }

var internalReasons = []interp.Reason{
	Complete:           interp.Complete,
	SystemCall:         interp.SystemCall,
	UnknownBranch:      interp.UnknownBranch,
	UnknownAddress:     interp.UnknownAddress,
	UnknownInstruction: interp.UnknownInstruction,
	Fault:              interp.Fault,
	CodeChanged:        interp.CodeChanged,
	TooSlow:            interp.TooSlow,
}

func publicReason(internal interp.Reason) Reason {
	if i := slices.Index(internalReasons, internal); i >= 0 {
		return Reason(i)
	}
	return UnknownInstruction
}

// Report returns the report so far, which the caller may keep. It is final once the
// recording has ended.
func (r *Recorder) Report() *Report {
	f := r.stats.Figures()
	report := &Report{
		Processes:    f.Processes,
		Threads:      f.Threads,
		Bursts:       f.Bursts,
		Instructions: f.Instructions,
		Samples:      f.Samples,
		StartUpOnly:  f.StartUpOnly,
		InKernel:     f.InKernel,
		Discarded:    f.Discarded,
		Skipped:      f.Skipped,
		Restarted:    f.Restarted,
		ProgramTime:  f.ProgramTime,
		Cost:         f.Cost,
		LongestHold:  f.LongestHold,
		Notes:        f.Notes,
	}
	for e, bursts := range f.Endings {
		report.Endings = append(report.Endings, Ending{
			Reason:            publicReason(e.Reason),
			Instruction:       e.Instruction,
			SourceInstruction: e.SourceInstruction,
			Bursts:            bursts,
		})
	}
	slices.SortFunc(report.Endings, func(a, b Ending) int {
		return cmp.Or(cmp.Compare(b.Bursts, a.Bursts), cmp.Compare(a.describe(), b.describe()))
	})
	return report
}

func (e Ending) describe() string {
	text := e.Reason.String()
	if e.Instruction != "" && e.Reason != SystemCall {
		text += " at " + e.Instruction
	}
	if e.SourceInstruction != "" {
		text += ", after " + e.SourceInstruction
	}
	return text
}

// shownEndings is how many [Report.String] lists.
const shownEndings = 8

// String returns the report as lines for people. Their form may change.
func (r *Report) String() string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	line("recorded %s of %s: %s", count(r.Threads, "thread"), count(r.Processes, "process"), count(r.Samples, "sample"))
	if r.Bursts > 0 {
		line("  %s, %s", count(r.Bursts, "burst"), count(r.Instructions, "instruction"))
	} else if r.Instructions > 0 {
		line("  %s in single steps", count(r.Instructions, "instruction"))
	}
	others := r.Bursts
	for _, e := range r.Endings[:min(len(r.Endings), shownEndings)] {
		line("  %10d ended: %s", e.Bursts, e.describe())
		others -= e.Bursts
	}
	if len(r.Endings) > shownEndings {
		line("  %10d ended in other ways", others)
	}
	for _, row := range []struct {
		n    uint64
		what string
	}{
		{r.Discarded, "lost their last part"},
		{r.InKernel, "not begun: the thread was in the kernel"},
		{r.Skipped, "not begun: the records were not being read"},
		{r.Restarted, "restarted a system call"},
	} {
		if row.n > 0 {
			line("  %10d %s", row.n, row.what)
		}
	}
	if r.ProgramTime > 0 && !r.StartUpOnly {
		line("  cost %v of CPU time, for %v of the program's; longest hold %v", r.Cost.Round(time.Millisecond),
			r.ProgramTime.Round(time.Millisecond), r.LongestHold.Round(time.Microsecond))
	}
	if r.StartUpOnly {
		line("  note: the run had too few bursts, so its start-up was recorded instead; record longer or more often")
	}
	for _, note := range r.Notes {
		line("  note: %s", note)
	}
	return text.String()
}

// count returns a number with its noun, as in "2 processes".
func count[N int | uint64](n N, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "s"):
		return fmt.Sprintf("%d %ses", n, noun)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
