package sampleprof

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/limit"
)

// A role is a set of the ways in which a profile uses a name. The text format
// has other rules for each.
type role uint8

const (
	roleTop role = 1 << iota
	roleFrame
	roleInlinee
	roleTarget
)

// An inventory is what a writer must know about a profile before it begins.
type inventory struct {
	*Profile
	functions []*Function // in the profile's order
	names     []string    // sorted
	roles     map[string]role
	vtables   bool // whether there are any to write

	depth  int // the most frames in a context, or functions in a chain of inlinees
	widest int // the most call targets or vtables in one function

	omitVTables bool
	err         error
}

func takeInventory(p *Profile, opts *WriteOptions) (*inventory, error) {
	inv := &inventory{
		Profile:     p,
		functions:   make([]*Function, 0, p.len),
		roles:       make(map[string]role),
		omitVTables: opts.OmitVTables || opts.Format == GCC,
	}
	inv.addContexts(&p.roots, 1)
	inv.names = slices.SortedFunc(maps.Keys(inv.roles), compareNames)
	if _, ok := inv.roles[""]; ok {
		return nil, errorf(ErrUnsupported, "a function or vtable has an empty name")
	}
	if maxDepth := limit.Or(opts.MaxDepth, limit.Depth); inv.depth > maxDepth {
		return nil, errorf(ErrLimit, "calls are nested %d deep, and a reader takes %d; "+
			"raise WriteOptions.MaxDepth, and read the file with the same limit", inv.depth, maxDepth)
	}
	return inv, inv.err
}

// checkNameLengths returns an error if a reader might refuse a name for its length.
func (inv *inventory) checkNameLengths(maxLength int) error {
	const mostPadding = 4 // with the NUL
	for _, name := range inv.names {
		if size := len(name) + mostPadding; size > maxLength {
			return errorf(ErrLimit, "a name takes %d bytes, and a reader takes %d; "+
				"raise WriteOptions.MaxLineLength, and read the file with the same limit", size, maxLength)
		}
	}
	return nil
}

func (inv *inventory) contextSensitive() bool { return inv.Flags&ContextSensitive != 0 }

func (inv *inventory) addContexts(siblings *nodes, depth int) {
	for n := range siblings.All() {
		switch {
		case inv.contextSensitive():
			inv.use(n.name, roleFrame, n.loc)
		case n.caller == nil:
			inv.use(n.name, roleTop, n.loc)
		default:
			inv.err = errorf(ErrUnsupported,
				"it has contexts but is not ContextSensitive; use Nest or Flatten to remove them")
		}
		if n.fn != nil {
			inv.functions = append(inv.functions, n.fn)
			inv.depth = max(inv.depth, depth)
			inv.addBody(n.fn, 1)
		}
		inv.addContexts(&n.callees, depth+1)
	}
}

func (inv *inventory) addBody(f *Function, depth int) {
	inv.depth = max(inv.depth, depth)
	inv.widest = max(inv.widest, f.calls.Len())
	for l := range f.lines.From(Location{Line: maxLine + 1}) {
		inv.checkLine(f.name, l.loc)
	}
	for t := range f.calls.All() {
		inv.use(t.name, roleTarget, t.loc)
	}
	for in := range f.inlinees.All() {
		inv.use(in.fn.name, roleInlinee, in.loc)
		inv.addBody(in.fn, depth+1)
	}
	if !inv.omitVTables && f.vtables != nil {
		inv.widest = max(inv.widest, f.vtables.Len())
		for t := range f.vtables.all() {
			inv.use(t.name, roleTarget, t.loc)
			inv.vtables = true
		}
	}
}

func (inv *inventory) use(name string, r role, loc Location) {
	inv.roles[name] |= r
	inv.checkLine(name, loc)
}

func (inv *inventory) checkLine(name string, loc Location) {
	if loc.Line > maxLine && inv.err == nil {
		inv.err = errorf(ErrUnsupported, "line offset %d for %q is over %d, the most that compilers read",
			loc.Line, name, maxLine)
	}
}

// hottestFirst returns the indexes of the functions in the order of a file.
func (inv *inventory) hottestFirst() []int {
	order := make([]int, len(inv.functions))
	totals := make([]uint64, len(inv.functions)) // a compact copy, which sorts faster
	for i, f := range inv.functions {
		order[i] = i
		totals[i] = f.Total
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(totals[j], totals[i]), i-j) })
	return order
}
