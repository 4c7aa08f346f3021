package count

import (
	"slices"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/stacks"
)

// A worker translates samples, and counts them into a tally of its own.
type worker struct {
	config  *Config
	matcher *match.Matcher
	events  eventCache
	tally   *tally

	caches map[match.Spaces]*match.Cache
	cache  *match.Cache // of the sample at hand

	sample perf.Sample
	// translated is the sample in the addresses of the current candidate's binary.
	// That candidate stays from one sample to the next, since it mostly is the same.
	translated translatedSample
	current    *match.Candidate
	// touched are the candidates that the sample has addresses of. Of those that
	// share their samples, it has only the first.
	touched []*match.Candidate
}

// A translatedSample is a sample in the addresses of one binary.
type translatedSample struct {
	ip uint64
	// stack is as it was recorded, and so may begin elsewhere. Without one it is only the ip.
	stack    []uint64
	branches []lbr.Branch
}

// maxCaches bounds a worker's caches, which keep ended processes in memory.
const maxCaches = 256

func newWorker(config *Config, matcher *match.Matcher, events *eventSet) *worker {
	return &worker{
		config:  config,
		matcher: matcher,
		events:  eventCache{set: events},
		tally:   newTally(),
		caches:  make(map[match.Spaces]*match.Cache),
	}
}

// useSpaces makes the cache of the given spaces the current one.
func (w *worker) useSpaces(spaces match.Spaces) {
	if w.cache != nil && w.cache.Spaces == spaces {
		return
	}
	w.cache = w.caches[spaces]
	if w.cache != nil {
		return
	}
	if len(w.caches) == maxCaches {
		clear(w.caches)
	}
	w.cache = w.matcher.NewCache(spaces)
	w.caches[spaces] = w.cache
}

// guessFrames tells from the first call stacks of a text what their frames are.
func (w *worker) guessFrames(j *job, movedText bool) stacks.Style {
	poll := stacks.Poll{MovedText: movedText}
	for i := 0; i < j.batch.Len() && !poll.Done(); i++ {
		if j.batch.SideBand(i) != nil {
			continue
		}
		if err := j.batch.Sample(i, &w.sample); err != nil {
			continue
		}
		if !w.sample.Event.HasStacks {
			break
		}
		w.useSpaces(j.spaces[i])
		poll.Add(w.sample.Stack, w.cache)
	}
	return poll.Result()
}

func (w *worker) count(j *job) {
	s := &w.sample
	for i := range j.batch.Len() {
		if j.batch.SideBand(i) != nil {
			continue
		}
		if err := j.batch.Sample(i, s); err != nil {
			w.tally.malformed++
			continue
		}
		if j.frames == stacks.FileOffsets && len(s.Stack) > len(s.StackFiles) {
			w.tally.namelessOffsets = true
		}
		s.Event = w.events.shared(s.Event)
		w.useSpaces(j.spaces[i])
		stacks.Restore(s, j.frames, w.cache)
		w.countSample(s)
	}
}

func (w *worker) countSample(s *perf.Sample) {
	origin := sampleOrigin{
		event:     s.Event,
		file:      w.takenIn(s),
		branches:  min(len(s.Branches), entriesForRange),
		pid:       s.PID,
		hasPeriod: s.Period > 1,
		excluded:  len(w.config.PIDs) > 0 && s.PID != mmap.AnyPID && !slices.Contains(w.config.PIDs, s.PID),
	}
	if w.config.withoutPIDs {
		origin.pid = min(origin.pid, 0)
	}
	w.tally.origins.add(origin, s.Repeat)
	if origin.excluded {
		return
	}

	w.touched = w.touched[:0]
	w.translate(s)
	// The current candidate goes first, while the translation is still its own.
	if i := slices.IndexFunc(w.touched, w.isCurrent); i > 0 {
		w.touched[0], w.touched[i] = w.touched[i], w.touched[0]
	}
	for _, candidate := range w.touched {
		if !w.isCurrent(candidate) {
			w.current = candidate
			w.translate(s)
		}
		counters := w.tally.countersFor(s.Event, candidate, w.config)
		result := counters.add(s, &w.translated, origin.file)
		w.tally.outcomes.add(result, s.Repeat)
		if w.config.OneProfile && len(w.touched) > 1 && result.byBranches != InPrologue {
			w.addCrossings(s, counters)
		}
	}
}

// unknownKernel is the file of a sample that text places in the kernel, and no closer.
var unknownKernel = &mmap.File{Path: "[kernel]"}

// takenIn returns the file in which a sample was taken, or nil.
func (w *worker) takenIn(s *perf.Sample) *mmap.File {
	switch {
	case s.IP == perf.UnknownKernelIP:
		return unknownKernel
	case s.IP == 0 && len(s.Branches) > 0:
		return w.cache.Find(s.Branches[0].To).File
	}
	return w.cache.Find(s.IP).File
}

func (w *worker) isCurrent(c *match.Candidate) bool { return c.SharesSamples(w.current) }

// noWindow stands in until a sample has an address of the current candidate. A
// window cannot be empty, as that would cost a second comparison for each address.
// So this one holds a single address that no machine can map, and makes it external.
var noWindow = match.Window{First: unmappable, Delta: lbr.External + unmappable}

const unmappable = 1 << 63

// translate translates s for the current candidate, and notes all that it touches.
func (w *worker) translate(s *perf.Sample) {
	window := noWindow
	translate := func(addr uint64) uint64 {
		if window.Holds(addr) {
			return addr + window.Delta
		}
		return w.translateSlowly(addr, &window)
	}
	branches := slices.Grow(w.translated.branches[:0], len(s.Branches))[:len(s.Branches)]
	for i := 0; i < len(branches); i++ {
		i += translateInside(branches[i:], s.Branches[i:], &window)
		if i < len(branches) {
			branches[i] = lbr.Branch{From: translate(s.Branches[i].From), To: translate(s.Branches[i].To)}
		}
	}
	ip := translate(s.IP)
	stack := w.translated.stack[:0]
	if len(s.Stack) == 0 {
		stack = append(stack, ip)
	}
	for _, frame := range s.Stack {
		stack = append(stack, translate(frame))
	}
	w.translated = translatedSample{ip, stack, branches}
}

// translateInside translates the first branches for as long as a window holds both of
// their ends, and returns their number.
func translateInside(dst, branches []lbr.Branch, window *match.Window) int {
	first, span, delta := window.First, window.Span, window.Delta
	dst = dst[:len(branches)]
	for i, b := range branches {
		if max(b.From-first, b.To-first) > span {
			return i
		}
		dst[i] = lbr.Branch{From: b.From + delta, To: b.To + delta}
	}
	return len(branches)
}

// translateSlowly looks addr up. If it is the current candidate's, its window
// replaces the given one.
func (w *worker) translateSlowly(addr uint64, window *match.Window) uint64 {
	var own *match.Window
	for found := w.cache.Find(addr); found != nil && found.Candidate != nil; found = found.Rival {
		if !slices.ContainsFunc(w.touched, found.Candidate.SharesSamples) {
			w.touched = append(w.touched, found.Candidate)
		}
		if w.isCurrent(found.Candidate) {
			own = found
		}
	}
	if own == nil {
		return lbr.External
	}
	*window = *own
	return addr + own.Delta
}
