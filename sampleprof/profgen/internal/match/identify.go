package match

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/mmap"
)

// identifyOnce returns the candidate that holds for all mappings of a mapping's file, or nil.
func (m *Matcher) identifyOnce(mapping mmap.Mapping) *Candidate {
	file := recordedFile{fileOf(mapping), mapping.Inode}
	candidate, known := m.identified[file]
	if !known {
		candidate = m.identify(mapping)
		m.identified[file] = candidate
	}
	return candidate
}

func (m *Matcher) identify(mapping mmap.Mapping) *Candidate {
	if only := m.catalog.only(); only != nil && mapping.Path == LinkPath {
		return m.candidate(only, mapping, ByLinkAddress)
	}
	if m.catalog.config.Match != nil {
		return nil // It is asked about each mapping.
	}
	for _, want := range []mmap.Match{mmap.ByBuildID, mmap.ByName} {
		if b := m.givenWith(mapping, want); b != nil {
			if want == mmap.ByName && b.Module != nil {
				m.findErr = cmp.Or(m.findErr, m.checkOnlyBuild(b, fileOf(mapping)))
			}
			return m.candidate(b, mapping, groundOf(want))
		}
	}
	if found := m.byFind(mapping); found != nil {
		return found
	}
	if b := m.givenWith(mapping, mmap.OtherBuild); b != nil && !mapping.Inode.IsZero() {
		return m.candidate(b, mapping, ByName) // The id may turn out to be that of a later file.
	}
	return nil
}

// givenWith returns the first of the given binaries that relates to a mapping in some way, or nil.
func (m *Matcher) givenWith(mapping mmap.Mapping, want mmap.Match) *Binary {
	i := slices.IndexFunc(m.catalog.given, func(b *Binary) bool { return b.Compare(fileOf(mapping)) == want })
	if i < 0 {
		return nil
	}
	return m.catalog.given[i]
}

// checkOnlyBuild returns an error if the name by which a module matches a file is
// also that of another build that was given.
func (m *Matcher) checkOnlyBuild(module *Binary, file mmap.File) error {
	for _, other := range m.catalog.given {
		if other == module || other.Compare(file) != mmap.ByName {
			continue
		}
		id, _ := CodeID(module.File) // Err tells of a failed read.
		otherID, _ := CodeID(other.File)
		if id != otherID {
			return fmt.Errorf("no build id tells whether %s is %s or %s; give only the one that was loaded",
				file.Path, module.File.Name(), other.File.Name())
		}
	}
	return nil
}

// byFind returns the candidate that the caller's Find gives a mapping's file, or nil.
func (m *Matcher) byFind(mapping mmap.Mapping) *Candidate {
	file := fileOf(mapping)
	b, err := m.catalog.askFind(file)
	m.findErr = cmp.Or(m.findErr, err)
	if b == nil || b.Compare(file) == mmap.OtherBuild {
		return nil
	}
	return m.candidate(b, mapping, groundOf(b.Compare(file)))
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
