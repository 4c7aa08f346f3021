package profgen

import (
	"fmt"
	"path/filepath"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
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

// finishCounts completes a result whose counts go to the caller.
func (r *Result) finishCounts() {
	if r.Counts == nil {
		return
	}
	r.noteFoldedStacks()
	r.Err = nameBuild(r.Counts, r.Binary, baseName(r.Binary))
	if r.Err != nil {
		r.Counts = nil
	}
}
