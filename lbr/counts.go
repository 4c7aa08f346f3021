package lbr

import (
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/recursion"
	"github.com/pgokit/pgokit/internal/sat"
)

// ErrKindMismatch reports an attempt to add counts of sampled addresses to counts of
// branch stacks, or counts of one [Unit] to those of another.
var ErrKindMismatch = errors.New("counts of sampled addresses and of branch stacks do not add up")

// Counts are how often each range ran and each branch was taken, by calling
// context. Flat counts have one context, with no callers. Every count stops at
// the largest uint64.
//
// The zero value is empty and flat. Counts may be read concurrently, but not
// while they are changed; they must not be copied, except by [Counts.Clone].
type Counts struct {
	contextual    bool
	addressesOnly bool
	contexts      map[string]*Context // by callers
	details       Context             // the items that belong to no context; see [Counts.TakenBranches]
	origin        Origin
	sampling      Sampling
	folding       *folding // nil while all stacks are whole
}

// A Context is the counts under one chain of callers. It belongs to its
// [Counts], and changes with them. The zero value is empty.
type Context struct {
	callers string // big-endian words, so that the string is a key and sorts
	items   map[item]uint64
}

// callerSize is the number of bytes that one caller takes in a Context.
const callerSize = 8

// A kind tells the items apart. Stored counts have its values.
type kind uint8

const (
	rangeKind kind = iota
	branchKind
	bridgeKind

	// These belong to no context.
	borderKind       // a branch that leaves the binary, or has an end in a stub
	mispredictedKind // see [TakenBranch]
	newestKind

	numKinds
)

func (k kind) isDetail() bool { return k >= borderKind }

// An item is something that is counted, such as a range or a branch.
type item struct {
	kind kind
	a, b uint64
}

// HasContexts reports whether the counts were made by unwinding call stacks,
// even if none of those had a caller.
func (c *Counts) HasContexts() bool { return c.contextual }

// AddressesOnly reports whether the counts are of sampled addresses; see
// [Options.AddressesOnly].
func (c *Counts) AddressesOnly() bool { return c.addressesOnly }

// Len returns the number of contexts, which is 0 if nothing was counted.
func (c *Counts) Len() int { return len(c.contexts) }

// AddRange adds n executions of r under the given calls, outermost first.
func (c *Counts) AddRange(callers []uint64, r Range, n uint64) {
	c.context(callers).add(item{rangeKind, r.Start, r.End}, n)
}

// AddBranch adds n to the count of b under the given calls, outermost first.
func (c *Counts) AddBranch(callers []uint64, b Branch, n uint64) {
	c.context(callers).add(item{branchKind, b.From, b.To}, n)
}

// Merge adds other's counts, which must be of the same binary, and shares
// nothing with them. Order does not matter. Flat counts go to the context with
// no callers, and folded stacks make all stacks as short as they are. It fails,
// and adds nothing, with [ErrKindMismatch] for counts that measure different things,
// and with [ErrOtherBuild] if each [Origin] names another build.
func (c *Counts) Merge(other *Counts) error {
	if err := c.checkMerge(other); err != nil {
		return err
	}
	if len(c.contexts) == 0 {
		c.addressesOnly = other.addressesOnly
		c.folding = nil
	}
	c.mergeOrigin(other)
	c.contextual = c.contextual || other.contextual
	c.mergeSampling(other)
	for key, x := range other.contexts {
		c.keyed(key).addAll(x)
	}
	c.details.addAll(&other.details)
	c.mergeFolding(other)
	return nil
}

// Clone returns a copy that shares nothing with c.
func (c *Counts) Clone() *Counts {
	clone := &Counts{contextual: c.contextual, addressesOnly: c.addressesOnly, origin: c.origin, sampling: c.sampling}
	for key, x := range c.contexts {
		clone.keyed(key).addAll(x)
	}
	clone.details.addAll(&c.details)
	if c.folding != nil {
		clone.folding = &folding{depth: c.folding.depth, pairs: maps.Clone(c.folding.pairs)}
	}
	return clone
}

// Contexts yields the contexts in the order of their callers' addresses.
func (c *Counts) Contexts() iter.Seq[*Context] {
	return func(yield func(*Context) bool) {
		for _, key := range slices.Sorted(maps.Keys(c.contexts)) {
			if !yield(c.contexts[key]) {
				return
			}
		}
	}
}

// Total returns the sum over all contexts, as a new Context with no callers.
func (c *Counts) Total() *Context {
	total := new(Context)
	for _, x := range c.contexts {
		total.addAll(x)
	}
	return total
}

// Flatten adds all contexts together, and makes the counts flat.
func (c *Counts) Flatten() {
	c.LimitDepth(0)
	c.contextual = false
}

// LimitDepth keeps the innermost depth callers of each context, and adds up
// the contexts that become equal. A negative depth is no limit. Any other also
// forgets the calls that were folded, and all outside them.
func (c *Counts) LimitDepth(depth int) {
	if depth < 0 {
		return
	}
	wasFolded := c.folding != nil
	c.folding = nil
	c.rekey(func(x *Context) []uint64 {
		callers := x.Callers()
		if wasFolded {
			callers = callers[slices.Index(callers, External)+1:]
		}
		return callers[max(0, len(callers)-depth):]
	})
}

// CompressRecursion replaces each repeated run of up to maxCycle calls with
// one copy, so that A B C B C D becomes A B C D, and adds up the contexts that
// become equal. A negative maxCycle is no limit.
func (c *Counts) CompressRecursion(maxCycle int) {
	c.rekey(func(x *Context) []uint64 { return recursion.Compress(x.Callers(), maxCycle) })
}

// rekey gives each context new callers, and adds up those that become equal.
func (c *Counts) rekey(newCallers func(*Context) []uint64) {
	old := c.contexts
	c.contexts = make(map[string]*Context)
	for _, x := range old {
		x.callers = string(appendKey(nil, newCallers(x)))
		if same := c.contexts[x.callers]; same != nil {
			same.addAll(x)
		} else {
			c.contexts[x.callers] = x
		}
	}
}

func appendKey(key []byte, callers []uint64) []byte {
	for _, call := range callers {
		key = binary.BigEndian.AppendUint64(key, call)
	}
	return key
}

func (c *Counts) context(callers []uint64) *Context {
	c.contextual = c.contextual || len(callers) > 0
	var room [128 * callerSize]byte
	key := appendKey(room[:0], callers)
	if x := c.contexts[string(key)]; x != nil {
		return x
	}
	return c.keyed(string(key))
}

func (c *Counts) keyed(key string) *Context {
	x := c.contexts[key]
	if x == nil {
		if c.contexts == nil {
			c.contexts = make(map[string]*Context)
		}
		x = &Context{callers: key}
		c.contexts[key] = x
	}
	return x
}

func (x *Context) add(it item, n uint64) {
	if x.items == nil {
		x.items = make(map[item]uint64)
	}
	x.items[it] = sat.Add(x.items[it], n)
}

func (x *Context) addAll(other *Context) {
	if x.items == nil {
		x.items = maps.Clone(other.items)
		return
	}
	for it, n := range other.items {
		x.add(it, n)
	}
}

// Callers returns the addresses of the calls that led here, outermost first,
// in a new slice. Inlined calls have no address, and are not among them.
// [External] stands for the calls that [Counts.FoldStacks] took out.
func (x *Context) Callers() []uint64 {
	callers := make([]uint64, len(x.callers)/callerSize)
	for i := range callers {
		callers[i] = binary.BigEndian.Uint64([]byte(x.callers[callerSize*i:][:callerSize]))
	}
	return callers
}

// Ranges yields each range and its count, by address. Ranges may overlap; see
// [Disjoint].
func (x *Context) Ranges() iter.Seq2[Range, uint64] {
	return sorted(x, rangeKind, func(a, b uint64) Range { return Range{a, b} })
}

// Branches yields each branch and its count, by address. A branch is in the
// context of its source, and one from [External] in that with no callers.
func (x *Context) Branches() iter.Seq2[Branch, uint64] {
	return sorted(x, branchKind, func(a, b uint64) Branch { return Branch{a, b} })
}

// Bridges yields the artificial branches of [Options.Bridges] and their counts,
// by address. They are not among [Context.Branches], which they leave as they
// are, and LLVM's text has no place for them.
func (x *Context) Bridges() iter.Seq2[Branch, uint64] {
	return sorted(x, bridgeKind, func(a, b uint64) Branch { return Branch{a, b} })
}

func sorted[T Range | Branch](x *Context, k kind, pair func(a, b uint64) T) iter.Seq2[T, uint64] {
	type entry struct{ a, b, n uint64 }
	return func(yield func(T, uint64) bool) {
		entries := make([]entry, 0, len(x.items))
		for it, n := range x.items {
			if it.kind == k {
				entries = append(entries, entry{it.a, it.b, n})
			}
		}
		slices.SortFunc(entries, func(p, q entry) int { return cmp.Or(cmp.Compare(p.a, q.a), cmp.Compare(p.b, q.b)) })
		for _, e := range entries {
			if !yield(pair(e.a, e.b), e.n) {
				return
			}
		}
	}
}
