package match

import (
	"iter"
	"sync"
	"sync/atomic"

	"github.com/pgokit/pgokit/mmap"
)

// A Matcher finds the candidates for the mappings of one recording.
//
// The methods that are told of the recording's records, and [Matcher.Fallback],
// are for one goroutine at a time. Any number of [Cache]s may be in use meanwhile.
type Matcher struct {
	catalog    *Catalog
	history    History
	linkSpace  mmap.Space
	hasLateIDs bool

	// awaitsIDs says that any file may yet turn out to be the only binary.
	awaitsIDs atomic.Bool

	mu         sync.Mutex // guards all that follows
	files      map[mmap.File]*mmap.File
	identified map[recordedFile]*Candidate // by id or name, or nil
	candidates map[Candidate]*Candidate
	findErr    error
	placeErrs  map[*Binary]error
}

// A recordedFile is all that tells the file of one mapping from that of another.
type recordedFile struct {
	mmap.File
	inode mmap.Inode
}

// NewMatcher returns a Matcher for the next recording. lateIDs says that build
// ids may come after the samples that they are about.
func NewMatcher(catalog *Catalog, lateIDs bool) *Matcher {
	m := &Matcher{
		catalog:    catalog,
		history:    newHistory(),
		hasLateIDs: lateIDs,
		files:      make(map[mmap.File]*mmap.File),
		identified: make(map[recordedFile]*Candidate),
		candidates: make(map[Candidate]*Candidate),
		placeErrs:  make(map[*Binary]error),
	}
	if only := catalog.only(); only != nil {
		m.linkSpace = only.linkSpace()
		m.awaitsIDs.Store(lateIDs && !only.ID.IsZero())
	}
	return m
}

// Next returns the Matcher for the records that follow those of m. Of their history
// it keeps only what bears on the mappings that are still there.
func (m *Matcher) Next(catalog *Catalog, live iter.Seq[mmap.Mapping]) *Matcher {
	next := NewMatcher(catalog, false)
	old, kept := &m.history, &next.history
	kept.userMappings = old.userMappings
	kept.kernelMappings = old.kernelMappings
	for i, b := range m.catalog.given {
		kept.named[catalog.given[i]] = old.named[b]
		kept.ran[catalog.given[i]] = old.ran[b]
	}
	for mapping := range live {
		if id, ok := old.lateIDs[mapping.Path]; ok {
			kept.lateIDs[mapping.Path] = id
		}
		kept.paths.keep(&old.paths, mapping)
	}
	return next
}

// AddMapping is told of each mapping in the recording, and whether that was there
// before the recording began.
func (m *Matcher) AddMapping(pid mmap.PID, mapping mmap.Mapping, wasThere bool) {
	m.history.paths.add(mapping, wasThere)
	if pid == mmap.KernelPID {
		m.history.kernelMappings = true
	} else {
		m.history.userMappings = true
	}
	for _, b := range m.catalog.given {
		if !m.history.named[b] && b.Compare(fileOf(mapping)) != mmap.NoMatch {
			m.history.named[b] = true
			m.awaitsIDs.Store(false)
		}
	}
}

// AddProcess is told of the name of each process.
func (m *Matcher) AddProcess(name string) {
	for _, b := range m.catalog.given {
		if b.isProgramOf(name) {
			m.history.ran[b] = true
		}
	}
}

// AddLateID is told of each build id that comes after its file was mapped.
func (m *Matcher) AddLateID(path string, id mmap.BuildID) { m.history.lateIDs[path] = id }

// Fallback returns the space to use for a process while the recording has had no
// mappings at all: the only binary, at its link addresses.
func (m *Matcher) Fallback() (mmap.Space, bool) {
	only := m.catalog.only()
	return m.linkSpace, only != nil && !m.history.HasMappingsFor(only)
}

// Finish returns what the whole recording has shown. Its error is that of the
// caller's Find.
func (m *Matcher) Finish() (*History, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	history := m.history
	history.placeErrs = m.placeErrs
	return &history, m.findErr
}

// A placement is a candidate for a mapping, with the mapping as its binary sees it.
type placement struct {
	candidate *Candidate
	mapping   mmap.Mapping
}

// outsideCode stands for an address that lies in a mapping of a binary, but in none
// of its segments. No instruction begins there, so it counts against the candidate.
const outsideCode = 2

// window returns the window around addr, which lies in the mapping.
func (m *Matcher) window(mapping mmap.Mapping, addr mmap.Addr) Window {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := wholeWindow(mapping, m.file(mapping))
	for _, p := range m.placements(mapping) {
		if p.candidate.Binary.Module != nil {
			return m.moduleWindow(p, addr, w)
		}
		if mapping.IsKernel() {
			return m.kernelWindow(p, addr, w)
		}
		code, _ := p.candidate.Binary.image.Window(p.mapping, addr)
		if vaddr, ok := code.Vaddr(addr); ok {
			return Window{
				First:     uint64(code.First),
				Span:      uint64(code.Last - code.First),
				File:      w.File,
				Candidate: p.candidate,
				Delta:     uint64(vaddr) - uint64(addr),
			}
		}
		// Other addresses of the mapping may be code, so the window is only this one.
		w.First = uint64(addr)
		w.Span = 0
		if p.candidate.Ground != ByCaller && mapping.Perm&mmap.Exec != 0 {
			w.Candidate = p.candidate
			w.Delta = outsideCode - uint64(addr)
		}
	}
	return w
}

// placements returns the candidates for one mapping of a file.
func (m *Matcher) placements(mapping mmap.Mapping) []placement {
	if candidate := m.identifyOnce(mapping); candidate != nil {
		return []placement{{candidate, mapping}}
	}
	if m.catalog.config.Match != nil {
		return m.placementsByCaller(mapping)
	}
	var guesses []placement
	for _, b := range m.catalog.given {
		guess := m.newCandidate(b, mapping)
		noIDsToCompare := mapping.BuildID.IsZero() || b.ID.IsZero()
		mayGetAnID := mapping.BuildID.IsZero() && !mapping.IsAnonymous() && !mapping.IsKernel()
		switch {
		case b.Module != nil: // It always has its own name.
			continue
		case noIDsToCompare && b.atLinkAddress(mapping):
			guess.Ground = ByPlace
		case mayGetAnID && m.awaitsIDs.Load():
			guess.Ground = ByBuildID
			guess.awaitsID = true
		default:
			continue
		}
		guesses = append(guesses, placement{m.intern(guess), mapping})
	}
	return guesses
}

// placementsByCaller asks the caller's Match about each given binary, and then
// Find if the mapping is none of theirs.
func (m *Matcher) placementsByCaller(mapping mmap.Mapping) []placement {
	var placements []placement
	for _, b := range m.catalog.given {
		if inner, ok := m.catalog.askMatch(b, mapping); ok {
			placements = append(placements, placement{m.candidate(b, mapping, ByCaller), inner})
		}
	}
	if len(placements) > 0 {
		return placements
	}
	if found := m.byFind(mapping); found != nil && !found.Binary.ByCaller {
		return []placement{{found, mapping}}
	}
	return nil
}

func (m *Matcher) intern(c Candidate) *Candidate {
	if m.candidates[c] == nil {
		m.candidates[c] = new(c)
	}
	return m.candidates[c]
}

// file returns the one pointer for a mapping's file.
func (m *Matcher) file(mapping mmap.Mapping) *mmap.File {
	file := fileOf(mapping)
	if m.files[file] == nil {
		m.files[file] = &file
	}
	return m.files[file]
}

// newCandidate returns a candidate for a mapping, which has yet to get its ground.
func (m *Matcher) newCandidate(b *Binary, mapping mmap.Mapping) Candidate {
	return Candidate{Binary: b, File: fileOf(mapping), Mapped: m.file(mapping), inode: mapping.Inode}
}

func (m *Matcher) candidate(b *Binary, mapping mmap.Mapping, ground Ground) *Candidate {
	c := m.newCandidate(b, mapping)
	c.Ground = ground
	c.mayHaveOtherID = m.hasLateIDs || b.Compare(c.File) == mmap.OtherBuild
	return m.intern(c)
}
