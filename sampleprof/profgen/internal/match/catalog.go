package match

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/mmap"
)

// Config has the fields of profgen's CountOptions that apply here.
type Config struct {
	Kernel bool
	// CodeIDs says that the mappings of a file without a build id have its [CodeID].
	CodeIDs bool
	Match   func(*elfload.File, mmap.Mapping) (at mmap.Offset, ok bool)
	Find    func(mmap.File) (*elfload.File, error)
}

// A Catalog is the binaries of a run: those that were given, and those that the
// caller's Find has added. It is safe for concurrent use.
type Catalog struct {
	config Config
	given  []*Binary

	mu      sync.Mutex // also held during the caller's Match and Find
	found   []*Binary
	answers map[mmap.File]*Binary // of Find; nil for none
	// refused says why the files that Find has for some modules cannot be used.
	refused map[mmap.File]error
}

// NewCatalog returns a catalog of some binaries, each of them once.
func NewCatalog(files []*elfload.File, config Config) *Catalog {
	c := &Catalog{config: config, answers: make(map[mmap.File]*Binary), refused: make(map[mmap.File]error)}
	for _, file := range files {
		if withFile(c.given, file) == nil {
			b := newBinary(file, config)
			b.ByCaller = config.Match != nil
			c.given = append(c.given, b)
		}
	}
	return c
}

func withFile(binaries []*Binary, file *elfload.File) *Binary {
	if i := slices.IndexFunc(binaries, func(b *Binary) bool { return b.File == file }); i >= 0 {
		return binaries[i]
	}
	return nil
}

// WantsBinaries reports whether the run is for any binary, given or to be found.
func (c *Catalog) WantsBinaries() bool { return len(c.given) > 0 || c.CanGrow() }

// CanGrow reports whether binaries may be added as recordings are read.
func (c *Catalog) CanGrow() bool { return c.config.Find != nil }

// Binaries returns those that were given, in their order, and then those found
// so far, by name.
func (c *Catalog) Binaries() []*Binary {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := slices.SortedStableFunc(slices.Values(c.found), func(a, b *Binary) int {
		return cmp.Or(cmp.Compare(a.File.Name(), b.File.Name()), cmp.Compare(a.ID, b.ID))
	})
	return slices.Concat(c.given, found)
}

// Refused returns the recorded modules for which Find had only a file that cannot be used, and why.
func (c *Catalog) Refused() map[mmap.File]error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.refused)
}

// only returns the binary that guesses may be made for, or nil. There must be no
// other that was given, and no Match of the caller's.
func (c *Catalog) only() *Binary {
	if len(c.given) == 1 && !c.given[0].ByCaller {
		return c.given[0]
	}
	return nil
}

// askMatch returns a mapping as the caller's Match says that a binary sees it.
func (c *Catalog) askMatch(b *Binary, m mmap.Mapping) (mmap.Mapping, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at, ok := c.config.Match(b.File, m)
	if !ok {
		return mmap.Mapping{}, false
	}
	return m.Embedded(at)
}

// askFind returns the binary that the caller's Find has for a file, or nil. It
// asks once in a run.
func (c *Catalog) askFind(file mmap.File) (*Binary, error) {
	if !c.CanGrow() || (mmap.Mapping{Path: file.Path}).IsAnonymous() {
		return nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if b, asked := c.answers[file]; asked {
		return b, nil
	}
	c.answers[file] = nil
	found, err := c.config.Find(file)
	_, isModule := mmap.Mapping{Path: file.Path}.ModuleName()
	if _, isUnusable := errors.AsType[*elfload.FormatError](err); isUnusable && isModule && c.config.Kernel {
		c.refused[file] = err
		return nil, nil
	}
	if found == nil || err != nil {
		return nil, err
	}
	b := cmp.Or(withFile(c.given, found), withFile(c.found, found))
	if b == nil {
		b = newBinary(found, c.config)
		c.found = append(c.found, b)
	}
	c.answers[file] = b
	return b, nil
}
