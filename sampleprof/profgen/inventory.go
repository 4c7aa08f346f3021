package profgen

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/count"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// An Inventory is what recordings hold. Each list has only what was sampled,
// with the most samples first, and adds up to Samples less those that a note
// tells of. It and its rows are plain values that encoding/json can write and
// read, and hold nothing when zero.
type Inventory struct {
	_         [0]func()
	Samples   uint64           `json:"samples"`
	Events    []EventSamples   `json:"events"`
	Processes []ProcessSamples `json:"processes"`
	Files     []FileSamples    `json:"files"`
	// Notes are as in a [Report].
	Notes []string `json:"notes,omitempty"`
}

// EventSamples is the row of an [Inventory] for one event.
type EventSamples struct {
	_       struct{}
	Name    string `json:"name"` // "" in text that has no event column
	Samples uint64 `json:"samples"`
	// WithBranches is how many of them have branch stacks that give ranges.
	WithBranches uint64 `json:"with_branches"`
}

// ProcessSamples is the row of an [Inventory] for one pid.
type ProcessSamples struct {
	_       struct{}
	PID     mmap.PID `json:"pid"`  // or [mmap.AnyPID]
	Name    string   `json:"name"` // the last that it had, if known
	Samples uint64   `json:"samples"`
}

// FileSamples is the row of an [Inventory] for the samples whose address lay in
// one file.
type FileSamples struct {
	_       struct{}
	Path    string       `json:"path"` // "" for the samples in no mapping
	BuildID mmap.BuildID `json:"build_id,omitempty"`
	Samples uint64       `json:"samples"`
}

// List reads recordings, and returns what they hold. It needs no binary, and of
// the options heeds Read, Workers and Progress.
func List(ctx context.Context, recordings []Recording, opts *CountOptions) (*Inventory, error) {
	opts = cmp.Or(opts, new(CountOptions))
	heeded := &CountOptions{Read: opts.Read, Workers: opts.Workers, Progress: opts.Progress}
	counted, err := countRecordings(ctx, nil, recordings, heeded, heeded.countConfig())
	if err != nil {
		return nil, err
	}
	return newInventory(counted), nil
}

func newInventory(counted *count.Result) *Inventory {
	from := &counted.Inventory
	inv := &Inventory{Samples: from.Samples, Notes: counted.Notes}
	for _, name := range from.Events.Ranked(cmp.Compare) {
		row := EventSamples{Name: name, Samples: from.Events[name], WithBranches: from.WithBranches[name]}
		inv.Events = append(inv.Events, row)
	}
	for _, pid := range from.Processes.Ranked(cmp.Compare) {
		row := ProcessSamples{PID: pid, Name: from.ProcessNames[pid], Samples: from.Processes[pid]}
		inv.Processes = append(inv.Processes, row)
	}
	for _, file := range from.Files.Ranked(match.CompareFiles) {
		row := FileSamples{Path: file.Path, BuildID: file.BuildID, Samples: from.Files[file]}
		inv.Files = append(inv.Files, row)
	}
	return inv
}

// String returns the inventory as lines of text for people.
func (inv *Inventory) String() string {
	var b strings.Builder
	row := func(samples uint64, text string) { fmt.Fprintf(&b, "  %10d  %s\n", samples, text) }
	fmt.Fprintf(&b, "%d samples\nevents:\n", inv.Samples)
	for _, e := range inv.Events {
		row(e.Samples, fmt.Sprintf("%s (%d with branch stacks)", printable(cmp.Or(e.Name, "unnamed")), e.WithBranches))
	}
	b.WriteString("processes:\n")
	for _, p := range inv.Processes {
		pid := strconv.Itoa(int(p.PID))
		if p.PID == mmap.AnyPID {
			pid = "no pid"
		}
		row(p.Samples, strings.TrimSpace(pid+" "+printable(p.Name)))
	}
	b.WriteString("binaries:\n")
	for _, f := range inv.Files {
		row(f.Samples, f.label())
	}
	for _, note := range inv.Notes {
		fmt.Fprintf(&b, "note: %s\n", printable(note))
	}
	return b.String()
}

func (f FileSamples) label() string {
	label := printable(cmp.Or(f.Path, "no mapping"))
	if !f.BuildID.IsZero() {
		label += " (build id " + f.BuildID.String() + ")"
	}
	return label
}

// headline names the files with the most samples.
func (inv *Inventory) headline() string {
	const most = 5
	var files []string
	for _, f := range inv.Files[:min(most, len(inv.Files))] {
		files = append(files, fmt.Sprintf("%d in %s", f.Samples, f.label()))
	}
	if more := len(inv.Files) - most; more > 0 {
		files = append(files, fmt.Sprintf("and others in %d more files", more))
	}
	return "the samples are: " + cmp.Or(strings.Join(files, ", "), "unreadable")
}
