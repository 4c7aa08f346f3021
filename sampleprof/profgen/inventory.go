package profgen

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/mmap"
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
	opts = orZero(opts)
	r := newRun(&CountOptions{Read: opts.Read, Workers: opts.Workers, Progress: opts.Progress})
	if err := r.readAll(ctx, recordings); err != nil {
		return nil, err
	}
	inventory := r.holdings.inventory()
	inventory.Notes = r.notes
	return inventory, nil
}

// holdings gather an Inventory.
type holdings struct {
	samples, lost    uint64
	events, branched tally[string]
	processes        tally[mmap.PID]
	files            tally[mmap.File]
	names            map[mmap.PID]string
}

func newHoldings() holdings {
	return holdings{
		events: make(tally[string]), branched: make(tally[string]),
		processes: make(tally[mmap.PID]), files: make(tally[mmap.File]), names: make(map[mmap.PID]string),
	}
}

func (h *holdings) inheritName(child, parent mmap.PID) { h.names[child] = h.names[parent] }

func (h *holdings) add(t *tallies) {
	h.samples = sat.Add(h.samples, t.malformed)
	for o, n := range t.origins {
		h.samples = sat.Add(h.samples, n)
		h.events.add(o.event.Name, n)
		if o.branches > 1 && o.event.GivesRanges() {
			h.branched.add(o.event.Name, n)
		}
		h.processes.add(o.pid, n)
		if o.file == nil || o.file.Path == linkPath {
			h.files.add(mmap.File{}, n)
		} else {
			h.files.add(*o.file, n)
		}
	}
}

func (h *holdings) inventory() *Inventory {
	inv := &Inventory{Samples: h.samples}
	for _, name := range h.events.ranked(cmp.Compare) {
		inv.Events = append(inv.Events, EventSamples{Name: name, Samples: h.events[name], WithBranches: h.branched[name]})
	}
	for _, pid := range h.processes.ranked(cmp.Compare) {
		inv.Processes = append(inv.Processes, ProcessSamples{PID: pid, Name: h.names[pid], Samples: h.processes[pid]})
	}
	for _, file := range h.files.ranked(compareFiles) {
		inv.Files = append(inv.Files, FileSamples{Path: file.Path, BuildID: file.BuildID, Samples: h.files[file]})
	}
	return inv
}

// ranked returns the keys, that with most samples first.
func (t tally[K]) ranked(tie func(a, b K) int) []K {
	keys := make([]K, 0, len(t))
	for key := range t {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b K) int { return cmp.Or(cmp.Compare(t[b], t[a]), tie(a, b)) })
	return keys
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
