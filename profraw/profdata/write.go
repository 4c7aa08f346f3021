package profdata

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/atomicfile"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// WriteOptions adjust writing. A nil pointer and the zero value mean the indexed
// format, at the version that suits the profile.
type WriteOptions struct {
	_ [0]func()

	// Format is Indexed or Text. Text has no place for binary ids, for the flag
	// [profraw.EntryOnly] or for the hashes of targets that have no name.
	Format Format

	// Version is the indexed version; 0 means [Profile.SuitedVersion]. Binary ids
	// are left out before version 9.
	//
	// clang also takes the version to say how its front end hashed functions,
	// and that changed in LLVM 22. So write a front-end profile at 13 or later
	// if it came from LLVM 22 or later, and at 12 or before if not. IR
	// instrumentation and llvm-cov do not depend on this.
	Version int

	// AllowLoss drops the counts that the version has no place for, or would give
	// another meaning. Without it, they give a [*profraw.LossError]. So do
	// front-end hashes that clang would not match in that version; AllowLoss
	// writes those as they are, since llvm-cov still finds them.
	AllowLoss bool

	// OmitVTableNames leaves out the names of virtual tables, as llvm-profdata
	// does by default. Compilers need only their hashes.
	OmitVTableNames bool

	// MaxLineLength and MaxDecompressedSize are the limits in the [ReadOptions]
	// with which the file is to be read, and have the same defaults. A profile
	// beyond them gives [ErrLimit].
	MaxLineLength       int
	MaxDecompressedSize int64
}

// Write writes p to w, and does not change it. Functions are written in one
// order whatever p's, and each site keeps its 255 hottest values. If p makes no
// valid file, nothing is written: a name that the format would take for
// something else gives [ErrUnsupported].
func (p *Profile) Write(w io.Writer, opts *WriteOptions) error {
	opts = cmp.Or(opts, new(WriteOptions))
	p, err := p.canonical()
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	switch opts.Format {
	case Indexed:
		err = p.writeIndexed(out, opts)
	case Text:
		err = p.writeText(out, opts)
	default:
		err = fmt.Errorf("%w: the %v format cannot be written from merged counts", ErrUnsupported, opts.Format)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// WriteFile writes p to path, completely or not at all.
func (p *Profile) WriteFile(path string, opts *WriteOptions) error {
	return atomicfile.Write(context.Background(), path, func(w io.Writer) error { return p.Write(w, opts) })
}

// canonical returns p as a merge would leave it, but with all of its traces.
func (p *Profile) canonical() (*Profile, error) {
	if err := p.validate(); err != nil {
		return nil, err
	}
	if p.isCanonical() {
		return p, nil
	}
	m := NewMerger(nil)
	if err := m.Add("", p, 1); err != nil {
		return nil, err
	}
	if len(m.conflicts) > 0 {
		return nil, fmt.Errorf("%w: function %q is there twice with one hash, and the two differ in their %v",
			ErrMalformed, m.conflicts[0].Name, m.conflicts[0].Kind)
	}
	q := m.finish()
	q.Compilers = p.Compilers
	q.Traces = p.Traces
	q.TracesSeen = p.TracesSeen
	return q, nil
}

func (p *Profile) isCanonical() bool {
	for i := range p.Functions {
		fn := &p.Functions[i]
		inOrder := i == 0 || byNameAndHash(&p.Functions[i-1], fn) < 0
		if !inOrder || slices.ContainsFunc(fn.Sites.Sizes, repeatsValue) {
			return false
		}
		for _, sites := range fn.kinds() {
			if slices.ContainsFunc(sites, needsTidying) {
				return false
			}
		}
	}
	for i := 1; i < len(p.BinaryIDs); i++ {
		if p.BinaryIDs[i-1] >= p.BinaryIDs[i] {
			return false
		}
	}
	return true
}

// needsTidying reports whether a site is too long for a file, or out of order.
func needsTidying(site profraw.Site) bool {
	return len(site) > wire.MaxValues || !slices.IsSortedFunc(site, hotterFirst)
}

func byNameAndHash(a, b *Function) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Hash, b.Hash))
}
