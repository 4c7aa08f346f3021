package profgen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/mmap"
)

// A Report accounts for every sample of a run, for one binary: Samples is Used
// plus all of Dropped. It is a plain value that encoding/json can write and
// read, and the zero value is that of no run.
type Report struct {
	_ [0]func()

	// Binary is the name of its file. In the report of [GenerateKernel] that is
	// vmlinux's, or the words "the kernel" if there are only modules.
	Binary  string       `json:"binary"`
	BuildID mmap.BuildID `json:"build_id,omitempty"`

	// Method and Events say what was counted.
	Method Method   `json:"method"`
	Events []string `json:"events,omitempty"`

	Samples uint64 `json:"samples"`
	Used    uint64 `json:"used"`
	// Dropped lists the reasons that apply, in the order of their values.
	Dropped []Drop `json:"dropped,omitempty"`
	// Lost is the samples that the kernel never recorded, which are not among
	// Samples.
	Lost uint64 `json:"lost"`

	// Partial says that the run was cancelled before the end of its recordings; see
	// [CountOptions.KeepPartial].
	Partial bool `json:"partial,omitempty"`

	// Matched lists the recorded files that were taken for the binary, that with
	// most samples first.
	Matched []MatchedFile `json:"matched,omitempty"`

	// Ranges and BadRanges are as in [github.com/pgokit/pgokit/lbr.Stats].
	Ranges    uint64 `json:"ranges"`
	BadRanges uint64 `json:"bad_ranges"`

	// Entries counts the entries of branch stacks that did not run as they were recorded.
	Entries Entries `json:"entries,omitzero"`

	// Functions and Density describe the profile, if one was made; see
	// [github.com/pgokit/pgokit/sampleprof.Profile.Density].
	Functions int     `json:"functions"`
	Density   float64 `json:"density"`

	// SamplesWanted is the least number of samples that would be enough, if the profile was
	// made from too few sampled addresses. Otherwise it is 0. Density cannot show that
	// shortage, since the counts of such a profile grow with the recorded time, and not
	// with the number of samples.
	SamplesWanted uint64 `json:"samples_wanted,omitempty"`

	// Halvings is how often the counts from sampled addresses were halved to fit
	// the 32 bits in which compilers keep them. To merge the profile with others
	// in proportion, give it a weight of 2 to this power.
	Halvings int `json:"halvings,omitempty"`

	// Notes tell people of damaged input, guesses and fall-backs. Their wording
	// may change.
	Notes []string `json:"notes,omitempty"`

	// FilesRead lists the recordings that were opened by name, and then all that
	// has been read for the binary, in this run or before.
	FilesRead []string `json:"files_read,omitempty"`

	// Parts is set by [GenerateKernel], whose report is of the kernel as a whole. It has
	// the report of vmlinux and of each module that was sampled.
	Parts []*Report `json:"parts,omitempty"`
}

// A Drop is the samples that went unused for one reason. It is a plain,
// comparable value, and the zero value counts none.
type Drop struct {
	_       struct{}
	Reason  Reason `json:"reason"`
	Samples uint64 `json:"samples"`
}

// Entries counts the entries of branch stacks that did not run as they were recorded. The
// file docs/branch-entries.md has the rules. It is a plain, comparable value, and the zero
// value counts none.
type Entries struct {
	_ struct{}
	// WrongPath were left out because the processor only speculated them.
	WrongPath uint64 `json:"wrong_path,omitempty"`
	// Repeated were left out as copies of their neighbour, where the code does not let that
	// branch be taken twice in a row.
	Repeated uint64 `json:"repeated,omitempty"`
	// Impossible were left out because their instructions cannot have made them.
	Impossible uint64 `json:"impossible,omitempty"`
	// Doubtful were counted, though they do not fit the code either.
	Doubtful uint64 `json:"doubtful,omitempty"`
}

func (e Entries) describe(b *strings.Builder) {
	for _, kind := range []struct {
		count uint64
		what  string
	}{
		{e.WrongPath, "dropped: on a wrong path"},
		{e.Repeated, "dropped: doubled"},
		{e.Impossible, "dropped: their instructions cannot have made them"},
		{e.Doubtful, "counted, though they do not fit the code"},
	} {
		if kind.count > 0 {
			fmt.Fprintf(b, "  %10d  branch entries %s\n", kind.count, kind.what)
		}
	}
}

// A MatchedFile is a recorded file that was taken for the binary. It is a
// plain, comparable value, and the zero value names no file.
type MatchedFile struct {
	_       struct{}
	Path    string `json:"path"`
	Ground  Ground `json:"ground"`
	Samples uint64 `json:"samples"` // that were used
}

// DroppedFor returns the number of samples that were dropped for a reason.
func (r *Report) DroppedFor(reason Reason) uint64 {
	if i := slices.IndexFunc(r.Dropped, func(d Drop) bool { return d.Reason == reason }); i >= 0 {
		return r.Dropped[i].Samples
	}
	return 0
}

// String returns the report as lines of text for people.
func (r *Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: used %d of %d samples (%s)", r.Binary, r.Used, r.Samples, percent(r.Used, r.Samples))
	if r.Used > 0 {
		fmt.Fprintf(&b, ", counted by %s", r.Method)
	}
	if len(r.Events) > 0 {
		fmt.Fprintf(&b, " of %s", strings.Join(r.Events, " and "))
	}
	b.WriteByte('\n')
	for _, m := range r.Matched {
		fmt.Fprintf(&b, "  %10d  from %s, matched by %s\n", m.Samples, printable(m.Path), m.Ground)
	}
	for _, d := range r.Dropped {
		fmt.Fprintf(&b, "  %10d  dropped: %s\n", d.Samples, d.Reason)
	}
	if r.Ranges > 0 || r.BadRanges > 0 {
		fmt.Fprintf(&b, "  %10d  ranges, and %d bad ones\n", r.Ranges, r.BadRanges)
	}
	r.Entries.describe(&b)
	switch {
	case r.Functions == 0:
	case r.Method == Addresses:
		fmt.Fprintf(&b, "  %10d  functions\n", r.Functions)
	default:
		fmt.Fprintf(&b, "  %10d  functions, at density %.1f\n", r.Functions, r.Density)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "  note: %s\n", printable(note))
	}
	return b.String()
}

func percent(part, whole uint64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}

// printable quotes a name that would disturb lines of text.
func printable(s string) string {
	if strconv.CanBackquote(strings.ReplaceAll(s, "`", "")) {
		return s
	}
	return strconv.Quote(s)
}
