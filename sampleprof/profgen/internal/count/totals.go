package count

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/distinct"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A BinaryResult is what all recordings gave one binary. Each of their samples is
// either used or dropped.
type BinaryResult struct {
	Binary *match.Binary
	// Err is set if the binary could not be read or placed, or its branches were filtered.
	Err error

	Usable
	Dropped Histogram[Reason]
	// Fates is nil without [Config.OneProfile].
	Fates Fates

	// OtherBuilds are the sampled files that have its name and another build id.
	OtherBuilds []mmap.File
	// Mismatches describe the files of its name whose samples do not fit its code.
	Mismatches []string
	// Replaced describe the paths that another file has had too, whose samples were left out.
	Replaced []string
	// Notes are sorted.
	Notes []string
}

// WasSampled reports whether any sample was taken in the binary, or in a file that may have been it.
func (r *BinaryResult) WasSampled() bool {
	for reason := range r.Dropped {
		if !slices.Contains([]Reason{OtherBinary, NoMapping, OtherProcess, OtherEvent, Malformed, InGuest}, reason) {
			return true
		}
	}
	return r.Used > 0 || r.Err != nil
}

// Usable are counts of one unit, which can be added up, and what they were made from.
type Usable struct {
	Counts  *lbr.Counts
	Events  []string
	Matched Histogram[MatchedFile] // the used samples
	Used    uint64
	// These are of branch stacks. WrongPath counts the entries that were only speculated.
	Stats     lbr.Stats
	WrongPath uint64
	Crossings Histogram[Crossing]

	takenIn Histogram[mmap.File] // the used samples
}

// A MatchedFile is a recorded file that was taken for a binary.
type MatchedFile struct {
	Path   string
	Ground match.Ground
}

// binaryTotals are what the recordings so far gave one binary.
type binaryTotals struct {
	BinaryResult
	config *Config
	byUnit map[unit]*Usable

	// Whether branch stacks were used that came with call stacks, and without.
	withContexts, withoutContexts bool
}

func newBinaryTotals(binary *match.Binary, config *Config) *binaryTotals {
	t := &binaryTotals{
		BinaryResult: BinaryResult{Binary: binary, Dropped: make(Histogram[Reason])},
		config:       config,
		byUnit:       make(map[unit]*Usable),
	}
	if config.OneProfile {
		t.Fates = make(Fates)
	}
	return t
}

// drop accounts for samples that were taken in a file, and give no counts.
func (t *binaryTotals) drop(takenIn mmap.File, reason Reason, n uint64) {
	t.Dropped.add(reason, n)
	t.Fates.add(takenIn, reason, n)
}

func (t *binaryTotals) note(text string) { t.Notes = distinct.Append(t.Notes, text) }

// add adds the counts of a recording, and accounts for every sample of it.
func (t *binaryTotals) add(sum *summary, candidates []*judgedCandidate) error {
	t.addDrops(sum, candidates)
	for _, c := range candidates {
		t.Err = cmp.Or(t.Err, c.err)
		if c.counts == nil {
			continue
		}
		if err := t.addCounts(c, sum); err != nil {
			return err
		}
	}
	return nil
}

// addDrops accounts for the samples of a recording that give no counts.
func (t *binaryTotals) addDrops(sum *summary, candidates []*judgedCandidate) {
	t.Err = cmp.Or(t.Err, sum.history.PlacementErr(t.Binary))
	rest := maps.Clone(sum.byFile)
	for _, c := range candidates {
		t.Notes = distinct.Append(t.Notes, c.Notes...)
		t.dropUnused(sum, c, rest)
		switch c.Status {
		case match.Mismatched:
			t.Mismatches = append(t.Mismatches, c.Why)
		case match.Replaced:
			t.Replaced = distinct.Append(t.Replaced, c.Why)
		default:
		}
	}
	t.dropRest(sum, rest)
	if len(candidates) == 0 && len(sum.byFile) > 0 && !sum.history.HasMappingsFor(t.Binary) {
		t.note(sum.name + " has no mmap events; print text with perf script --show-mmap-events --show-task-events")
	}
}

// dropUnused takes a candidate's samples out of the rest, and drops those that
// gave no counts.
func (t *binaryTotals) dropUnused(sum *summary, c *judgedCandidate, rest Histogram[*mmap.File]) {
	for f, n := range c.samples {
		reason := f.reason
		switch {
		case c.Status == match.Mismatched:
			reason = Mismatch
		case c.Status == match.Replaced && (reason != ranElsewhere || f.takenIn == c.Mapped):
			reason = OtherBuild
		case reason != ranElsewhere:
		case f.takenIn == c.Mapped && t.Binary.Module == nil:
			reason = InStub // It is in the binary's file, and yet outside its code.
		default:
			continue
		}
		rest.subtract(f.takenIn, n)
		if reason != used {
			t.drop(sum.fileOf(f.takenIn), reason, n)
		}
	}
}

func (t *binaryTotals) addCounts(c *judgedCandidate, sum *summary) error {
	chosen := sum.chosen
	key := sum.unit(t.config)
	if t.byUnit[key] == nil {
		t.byUnit[key] = &Usable{
			Counts:    new(lbr.Counts),
			Matched:   make(Histogram[MatchedFile]),
			Crossings: make(Histogram[Crossing]),
			takenIn:   make(Histogram[mmap.File]),
		}
	}
	usable := t.byUnit[key]
	for _, e := range chosen {
		if e.Name != "" && chosen.counts(e.Event) {
			usable.Events = distinct.Append(usable.Events, e.Name)
		}
	}
	usable.Used = sat.Add(usable.Used, c.used)
	for f, n := range c.samples {
		if f.reason == used {
			usable.takenIn.add(sum.fileOf(f.takenIn), n)
		}
	}
	addWeighted(usable.Crossings, c.crossings, cmp.Or(sum.weight, 1))
	// A file is listed even if none of its samples was used.
	file := MatchedFile{c.File.Path, c.Ground}
	usable.Matched[file] = sat.Add(usable.Matched[file], c.used)
	if key.executions {
		addStats(&usable.Stats, c.stats)
		usable.WrongPath = sat.Add(usable.WrongPath, c.wrongPath)
		for _, e := range c.events {
			t.noteContexts(e)
		}
	}
	counts, err := t.sum(c.counts...)
	if err != nil {
		return err
	}
	counts.SetSampling(c.sampling)
	if err := counts.Scale(cmp.Or(sum.weight, 1)); err != nil {
		return err
	}
	usable.Counts, err = t.sum(usable.Counts, counts)
	return err
}

// sum adds up some counts, and uses them up.
func (t *binaryTotals) sum(all ...*lbr.Counts) (*lbr.Counts, error) {
	sum := new(lbr.Counts)
	for _, more := range all {
		if sum.Len() == 0 && len(slices.Collect(sum.TakenBranches())) == 0 {
			sum = more // This spares a copy.
		} else if err := sum.Merge(more); err != nil {
			return nil, err
		}
		sum.FoldStacks(t.config.MaxStackFrames)
	}
	return sum, nil
}

func (t *binaryTotals) noteContexts(e eventSamples) {
	switch {
	case e.reasons[used] == 0:
	case e.event.HasStacks && !t.config.IgnoreStacks && !t.config.FlatBranches:
		t.withContexts = true
	default:
		t.withoutContexts = true
	}
	if t.withContexts && t.withoutContexts {
		t.note("only some recordings have call stacks, so the samples of the others have no callers; " +
			"CountOptions.IgnoreStacks gives a flat profile")
	}
}

// unmappedTolerance is how many of a text's samples may lack a mapping, as one part
// in so many, before missing fork events are suspected.
const unmappedTolerance = 10

// dropRest drops the samples of a recording that none of the binary's candidates
// accounts for: those that were skipped, and the rest by where they were taken.
func (t *binaryTotals) dropRest(sum *summary, rest Histogram[*mmap.File]) {
	for reason, n := range sum.skipped {
		t.drop(mmap.File{}, reason, n)
	}
	for file, n := range rest {
		if file != nil && file.Path != match.LinkPath {
			t.dropOtherFile(sum, sum.history.WithLateID(*file), n)
			continue
		}
		t.drop(mmap.File{}, NoMapping, n)
		if sum.textWithoutForks && sum.history.HasMappingsFor(t.Binary) && n > sum.chosen.samples()/unmappedTolerance {
			t.note(sum.name + " has no fork events, so a child process has no mappings; " +
				"print it with perf script --show-task-events")
		}
	}
}

func (t *binaryTotals) dropOtherFile(sum *summary, file mmap.File, n uint64) {
	b := t.Binary
	if !b.ByCaller && b.Compare(file) == mmap.OtherBuild {
		t.drop(file, OtherBuild, n)
		t.OtherBuilds = append(t.OtherBuilds, file)
		return
	}
	if !b.ByCaller && b.Module != nil && b.Compare(file).OK() {
		t.drop(file, Unplaced, n)
		if len(b.Module.Layouts) > 1 && !sum.chosen.hasRanges() {
			t.note("the loader may have put the code of " + file.Path + " at several places, of which only " +
				"branches or enough call stacks tell one; record with perf record -b or -g")
		}
		return
	}
	t.drop(file, OtherBinary, n)
	hasOtherName := b.Compare(mmap.File{Path: file.Path}) == mmap.NoMatch
	switch {
	case hasOtherName && sum.history.HasLateID(file.Path, b):
		t.note(fmt.Sprintf("%s in %s has the binary's build id, but that came after its samples; "+
			"read the recording from a plain file", file.Path, sum.name))
	case b.Kernel && b.Compare(file).OK():
		// Some always are, since the kernel also runs code that it has made itself.
		if n > sum.kernelSamples()/2 {
			t.note("most of the kernel's samples in " + sum.name + " lie outside its code; " +
				"its address may have been hidden, so record as root")
		}
	case !b.ByCaller && b.Compare(file) == mmap.ByName:
		t.note(file.Path + " has no build id, and was taken for another of the binaries; give each in a run of its own")
	}
}

// finish keeps the counts of one unit, and drops the others. Executions are best,
// and after them the unit with the most samples.
func (t *binaryTotals) finish() *BinaryResult {
	hasExecutions := func(u unit) bool { return u.executions && t.byUnit[u].Used > 0 }
	units := slices.SortedFunc(maps.Keys(t.byUnit), func(a, b unit) int {
		return cmp.Or(
			trueFirst(hasExecutions(a), hasExecutions(b)),
			cmp.Compare(t.byUnit[b].Used, t.byUnit[a].Used),
			cmp.Compare(a.event, b.event),
			trueFirst(a.executions, b.executions),
			trueFirst(b.measure.noPeriods, a.measure.noPeriods),
			cmp.Compare(a.measure.time, b.measure.time),
		)
	})
	result := t.BinaryResult
	result.Counts = new(lbr.Counts)
	for i, u := range units {
		reason := used
		switch {
		case i == 0:
			result.Usable = *t.byUnit[u]
			result.Counts.SetOrigin(lbr.Origin{Events: result.Events, Unit: u.name(result.Events)})
		case u.executions == units[0].executions:
			reason = OtherEvent
			if u.event == units[0].event && t.byUnit[u].Used > 0 {
				result.Notes = append(result.Notes, fmt.Sprintf(
					"counts in %s do not add up with those in %s, and were left out; blend a profile of each",
					u.name(t.byUnit[u].Events), result.Counts.Origin().Unit))
			}
		default:
			reason = NoBranches
		}
		if reason != used {
			result.Dropped.add(reason, t.byUnit[u].Used)
		}
		for file, n := range t.byUnit[u].takenIn {
			result.Fates.add(file, reason, n)
		}
	}
	slices.SortFunc(result.OtherBuilds, match.CompareFiles)
	result.OtherBuilds = slices.Compact(result.OtherBuilds)
	slices.Sort(result.Notes)
	result.Err = cmp.Or(t.Binary.Err(), result.Err)
	return &result
}
