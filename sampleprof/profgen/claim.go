package profgen

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/mmap"
)

// A claim is a reason to take a recorded file for a target. Each claim's
// samples are counted apart, since only the whole recording shows whether it
// holds.
type claim struct {
	target *target
	file   mmap.File
	ground Ground

	// awaited says that the claim rests on a build id that is yet to come. Nearly
	// all such claims are wrong, so their addresses are kept from all others.
	awaited bool
}

// joins reports whether the addresses under two claims belong in one sample.
func (c *claim) joins(other *claim) bool {
	return c == other || other != nil && c.target == other.target && !c.awaited && !other.awaited
}

// A window is a stretch of addresses that all resolve alike.
type window struct {
	first, span uint64     // the last address is first+span
	file        *mmap.File // nil if nothing is mapped
	claim       *claim     // nil if the code is no target's
	delta       uint64     // from a runtime address to a virtual one
}

func (w *window) holds(addr uint64) bool { return addr-w.first <= w.span }

// stray stands for an address in a target's mapping that lies in none of its
// segments. It begins no instruction, and counts against the claim.
const stray = 2

// A registry decides whose the mappings of one recording are. It is safe for
// concurrent use.
type registry struct {
	mu     sync.Mutex
	run    *run
	files  map[mmap.File]*knownFile
	claims map[claim]*claim
	err    error

	// awaitIDs says that any file may yet turn out to be the one target.
	awaitIDs atomic.Bool
}

type knownFile struct {
	file  mmap.File
	claim *claim // by id or name
}

func newRegistry(r *run) *registry {
	return &registry{run: r, files: make(map[mmap.File]*knownFile), claims: make(map[claim]*claim)}
}

func fileOf(m mmap.Mapping) mmap.File { return mmap.File{Path: m.Path, BuildID: m.BuildID} }

// resolve returns the window around addr, which lies in m.
func (r *registry) resolve(m mmap.Mapping, addr mmap.Addr) window {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.known(fileOf(m))
	w := window{first: uint64(m.Start), span: uint64(m.End() - 1 - m.Start), file: &known.file}
	for _, o := range r.owners(known, m) {
		if code, ok := r.place(o, addr); ok {
			vaddr, _ := code.Vaddr(addr)
			w.first, w.span = uint64(code.First), uint64(code.Last-code.First)
			w.claim, w.delta = o.claim, uint64(vaddr)-uint64(addr)
			break
		}
		w.first, w.span = uint64(addr), 0
		if o.claim.ground != ByCaller && m.Perm&mmap.Exec != 0 && !m.IsKernel() {
			w.claim, w.delta = o.claim, stray-uint64(addr)
		}
	}
	return w
}

// An owner is a claim on a mapping, with the mapping as the target sees it.
type owner struct {
	claim   *claim
	mapping mmap.Mapping
}

func (r *registry) owners(known *knownFile, m mmap.Mapping) []owner {
	if known.claim != nil {
		return []owner{{known.claim, m}}
	}
	var owners []owner
	for _, t := range r.run.given {
		if match := r.run.opts.Match; match != nil {
			at, ok := match(t.bin, m)
			if inner, inside := m.Embedded(at); ok && inside {
				owners = append(owners, owner{r.claim(t, known.file, ByCaller), inner})
			}
		} else if (m.BuildID.IsZero() || t.id().IsZero()) && t.atLinkAddress(m) {
			owners = append(owners, owner{r.claim(t, known.file, ByPlace), m})
		} else if r.awaitIDs.Load() && m.BuildID.IsZero() && !m.IsAnonymous() && !m.IsKernel() {
			owners = append(owners, owner{r.intern(claim{t, known.file, ByBuildID, true}), m})
		}
	}
	return owners
}

func (r *registry) place(o owner, addr mmap.Addr) (mmap.Window, bool) {
	t := o.claim.target
	if !o.mapping.IsKernel() {
		return t.image.Window(o.mapping, addr)
	}
	code, err := t.image.PlaceKernel(o.mapping, func(name string) (uint64, bool) {
		sym, ok := t.bin.Symbol(name)
		return sym.Addr, ok
	})
	if err != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("placing the kernel %s: %w", t.bin.Name(), err))
	}
	_, ok := code.Vaddr(addr)
	return code, ok
}

func (r *registry) claim(t *target, file mmap.File, ground Ground) *claim {
	return r.intern(claim{target: t, file: file, ground: ground})
}

func (r *registry) intern(key claim) *claim {
	if r.claims[key] == nil {
		r.claims[key] = &key
	}
	return r.claims[key]
}

func (r *registry) known(file mmap.File) *knownFile {
	known := r.files[file]
	if known == nil {
		known = &knownFile{file, r.identify(file)}
		r.files[file] = known
	}
	return known
}

// identify returns the claim that a file's id or name gives, or nil.
func (r *registry) identify(file mmap.File) *claim {
	given := r.run.given
	if file.Path == linkPath && len(given) == 1 {
		return r.claim(given[0], file, ByLinkAddress)
	}
	if r.run.opts.Match != nil {
		return nil
	}
	for _, want := range []mmap.Match{mmap.ByBuildID, mmap.ByName} {
		if i := slices.IndexFunc(given, func(t *target) bool { return t.match(file) == want }); i >= 0 {
			return r.claim(given[i], file, groundOf(want))
		}
	}
	t, err := r.run.find(file)
	if r.err = cmp.Or(r.err, err); t == nil {
		return nil
	}
	match := t.match(file)
	if match == mmap.OtherBuild {
		return nil
	}
	return r.claim(t, file, groundOf(match))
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

// find asks the caller for a file's binary, once in a run.
func (r *run) find(file mmap.File) (*target, error) {
	t, asked := r.found[file]
	if asked || r.opts.Find == nil || (mmap.Mapping{Path: file.Path}).IsAnonymous() {
		return t, nil
	}
	r.found[file] = nil
	bin, err := r.opts.Find(file)
	if bin == nil || err != nil {
		return nil, err
	}
	if t, err = r.targetOf(bin); err == nil {
		r.found[file] = t
	}
	return t, err
}

// targetOf returns the binary's target, which it adds to the run if need be.
func (r *run) targetOf(bin *elfload.File) (*target, error) {
	if i := slices.IndexFunc(r.targets, func(t *target) bool { return t.bin == bin }); i >= 0 {
		return r.targets[i], nil
	}
	t, err := newTarget(bin, r.opts)
	if err != nil {
		return nil, err
	}
	t.needsLines = r.needsLines(bin)
	r.targets = append(r.targets, t)
	return t, nil
}
