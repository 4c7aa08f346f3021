package profgen

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// nameBuild adds the binary to the origin of some counts. Only counts that leave a
// run need that, since a binary without a build id has to be read whole.
func nameBuild(counts *lbr.Counts, bin *elfload.File, name string) error {
	key, err := bin.BuildKey()
	if err != nil {
		return fmt.Errorf("cannot tell the build of %s: %w", bin.Name(), err)
	}
	origin := counts.Origin()
	origin.Build = lbr.Build(key)
	origin.Binary = name
	counts.SetOrigin(origin)
	return nil
}

// baseName returns the name of a binary's file, without its directory.
func baseName(bin *elfload.File) string {
	path := bin.RealName()
	if filepath.Base(path) == "elf" {
		path = filepath.Dir(filepath.Dir(path)) // perf's cache keeps a binary as NAME/ID/elf.
	}
	if name := filepath.Base(path); name != "." {
		return name
	}
	return ""
}

// RecordedName returns the base name under which the binary was recorded, which may differ
// from the name of its file here. It is also the name in the [lbr.Origin] of the counts.
//
// If the binary was recorded under several names, it prefers the name of the file here, and
// then the one with most samples. For the kernel, and for code that was moved to anonymous
// memory, it is always the name of the file here. For a module it is the name that the
// module gives itself, as in "dm_mod.ko".
func (r *Result) RecordedName() string {
	if r.Binary != nil && isModule(r.Binary) {
		return filepath.Base(match.ModulePath(r.Binary))
	}
	var names []string
	for _, file := range cmp.Or(r.Report, new(Report)).Matched {
		m := mmap.Mapping{Path: file.Path}
		isFile := !m.IsAnonymous() && !m.IsKernel() && !strings.HasPrefix(m.Path, "[")
		if isFile && !strings.HasPrefix(m.Path, "/memfd:") && filepath.IsLocal(m.BaseName()) {
			names = append(names, m.BaseName())
		}
	}
	var own string
	if r.Binary != nil {
		own = baseName(r.Binary)
	}
	if len(names) == 0 || slices.Contains(names, own) {
		return own
	}
	return names[0]
}

// finishCounts completes a result whose counts go to the caller.
func (r *Result) finishCounts() {
	if r.Counts == nil {
		return
	}
	r.noteFoldedStacks()
	r.Err = nameBuild(r.Counts, r.Binary, r.RecordedName())
	if r.Counts.Len() == 0 && (r.Report.Ranges > 0 || r.Report.Method == Addresses) {
		r.Err = fmt.Errorf("%w: every count of %s is 0 at its Recording.Weight", ErrNoSamples, r.Report.Binary)
	}
	if r.Err != nil {
		r.Counts = nil
	}
}
