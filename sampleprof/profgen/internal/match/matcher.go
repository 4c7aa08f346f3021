package match

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgokit/pgokit/mmap"
)

// A Matcher finds the candidates for the mappings of one recording.
//
// The methods that are told of the recording's records, and [Matcher.Fallback],
// are for one goroutine at a time. Any number of [Cache]s may be in use meanwhile.
type Matcher struct {
	catalog   *Catalog
	history   History
	linkSpace mmap.Space

	// awaitsIDs says that any file may yet turn out to be the only binary.
	awaitsIDs atomic.Bool

	mu         sync.Mutex // guards all that follows
	files      map[mmap.File]*knownFile
	candidates map[Candidate]*Candidate
	findErr    error
	placeErrs  map[*Binary]error
}

type knownFile struct {
	file      mmap.File
	candidate *Candidate // that its id or name gives, or nil
}

// NewMatcher returns a Matcher for the next recording. lateIDs says that build
// ids may come after the samples that they are about.
func NewMatcher(catalog *Catalog, lateIDs bool) *Matcher {
	m := &Matcher{
		catalog:    catalog,
		history:    History{named: make(map[*Binary]bool), lateIDs: make(map[string]mmap.BuildID)},
		files:      make(map[mmap.File]*knownFile),
		candidates: make(map[Candidate]*Candidate),
		placeErrs:  make(map[*Binary]error),
	}
	if only := catalog.only(); only != nil {
		m.linkSpace = only.linkSpace()
		m.awaitsIDs.Store(lateIDs && !only.ID.IsZero())
	}
	return m
}

// AddMapping is told of each mapping in the recording.
func (m *Matcher) AddMapping(pid mmap.PID, mapping mmap.Mapping) {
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
	known := m.known(fileOf(mapping))
	w := Window{First: uint64(mapping.Start), Span: uint64(mapping.End() - 1 - mapping.Start), File: &known.file}
	for _, p := range m.placements(known, mapping) {
		code := m.place(p, addr)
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
		if p.candidate.Ground != ByCaller && mapping.Perm&mmap.Exec != 0 && !mapping.IsKernel() {
			w.Candidate = p.candidate
			w.Delta = outsideCode - uint64(addr)
		}
	}
	return w
}

// place returns the binary's code around addr, or an empty window.
func (m *Matcher) place(p placement, addr mmap.Addr) mmap.Window {
	b := p.candidate.Binary
	if !p.mapping.IsKernel() {
		code, _ := b.image.Window(p.mapping, addr)
		return code
	}
	code, err := b.placeKernel(p.mapping)
	m.placeErrs[b] = cmp.Or(m.placeErrs[b], err)
	return code
}

// placements returns the candidates for one mapping of a file.
func (m *Matcher) placements(known *knownFile, mapping mmap.Mapping) []placement {
	if known.candidate != nil {
		return []placement{{known.candidate, mapping}}
	}
	if m.catalog.config.Match != nil {
		return m.placementsByCaller(known.file, mapping)
	}
	var guesses []placement
	for _, b := range m.catalog.given {
		guess := Candidate{Binary: b, File: known.file}
		noIDsToCompare := mapping.BuildID.IsZero() || b.ID.IsZero()
		mayGetAnID := mapping.BuildID.IsZero() && !mapping.IsAnonymous() && !mapping.IsKernel()
		switch {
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
func (m *Matcher) placementsByCaller(file mmap.File, mapping mmap.Mapping) []placement {
	var placements []placement
	for _, b := range m.catalog.given {
		if inner, ok := m.catalog.askMatch(b, mapping); ok {
			candidate := m.intern(Candidate{Binary: b, File: file, Ground: ByCaller})
			placements = append(placements, placement{candidate, inner})
		}
	}
	if len(placements) > 0 {
		return placements
	}
	if found := m.byFind(file); found != nil && !found.Binary.ByCaller {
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

func (m *Matcher) known(file mmap.File) *knownFile {
	known := m.files[file]
	if known == nil {
		known = &knownFile{file, m.identify(file)}
		m.files[file] = known
	}
	return known
}

// identify returns the candidate that holds for all mappings of a file, or nil.
func (m *Matcher) identify(file mmap.File) *Candidate {
	if only := m.catalog.only(); only != nil && file.Path == LinkPath {
		return m.intern(Candidate{Binary: only, File: file, Ground: ByLinkAddress})
	}
	if m.catalog.config.Match != nil {
		return nil // It is asked about each mapping.
	}
	given := m.catalog.given
	for _, want := range []mmap.Match{mmap.ByBuildID, mmap.ByName} {
		if i := slices.IndexFunc(given, func(b *Binary) bool { return b.Compare(file) == want }); i >= 0 {
			return m.intern(Candidate{Binary: given[i], File: file, Ground: groundOf(want)})
		}
	}
	return m.byFind(file)
}

// byFind returns the candidate that the caller's Find gives a file, or nil.
func (m *Matcher) byFind(file mmap.File) *Candidate {
	b, err := m.catalog.askFind(file)
	m.findErr = cmp.Or(m.findErr, err)
	if b == nil || b.Compare(file) == mmap.OtherBuild {
		return nil
	}
	return m.intern(Candidate{Binary: b, File: file, Ground: groundOf(b.Compare(file))})
}

func groundOf(match mmap.Match) Ground {
	switch match {
	case mmap.ByBuildID:
		return ByBuildID
	case mmap.ByName:
		return ByName
	default:
		return ByCaller
	}
}
