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

	// These reach the tally at the end of each batch.
	origins  streak[sampleOrigin]
	outcomes streak[outcome]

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
	w.origins.end(w.tally.origins)
	w.outcomes.end(w.tally.outcomes)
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
	w.origins.add(w.tally.origins, origin, s.Repeat)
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
		w.outcomes.add(w.tally.outcomes, result, s.Repeat)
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
