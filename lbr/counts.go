package lbr

import (
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/recursion"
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
	contexts      contextSet
	details       Context // the items that belong to no context; see [Counts.TakenBranches]
	origin        Origin
	sampling      Sampling
	folding       *folding // nil while all stacks are whole
	key           []byte   // memory for looking up a context
}

// HasContexts reports whether the counts were made by unwinding call stacks,
// even if none of those had a caller.
func (c *Counts) HasContexts() bool { return c.contextual }

// AddressesOnly reports whether the counts are of sampled addresses; see
// [Options.AddressesOnly].
func (c *Counts) AddressesOnly() bool { return c.addressesOnly }

// Len returns the number of contexts, which is 0 if nothing was counted.
func (c *Counts) Len() int { return len(c.contexts.list) }

// AddRange adds n executions of r under the given calls, outermost first.
func (c *Counts) AddRange(callers []uint64, r Range, n uint64) {
	c.context(callers).items.add(item{rangeKind, r.Start, r.End}, n)
}

// AddBranch adds n to the count of b under the given calls, outermost first.
func (c *Counts) AddBranch(callers []uint64, b Branch, n uint64) {
	c.context(callers).items.add(item{branchKind, b.From, b.To}, n)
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
	if c.Len() == 0 {
		c.addressesOnly = other.addressesOnly
		c.folding = nil
	}
	c.mergeOrigin(other)
	c.contextual = c.contextual || other.contextual
	c.mergeSampling(other)
	c.contexts.addAll(&other.contexts)
	c.details.items.addAll(&other.details.items)
	c.mergeFolding(other)
	return nil
}

// Clone returns a copy that shares nothing with c.
func (c *Counts) Clone() *Counts {
	clone := &Counts{contextual: c.contextual, addressesOnly: c.addressesOnly, origin: c.origin, sampling: c.sampling}
	clone.contexts = c.contexts.clone()
	clone.details.items = c.details.items.clone()
	if c.folding != nil {
		clone.folding = &folding{depth: c.folding.depth, pairs: maps.Clone(c.folding.pairs)}
	}
	return clone
}

// Contexts yields the contexts in the order of their callers' addresses.
func (c *Counts) Contexts() iter.Seq[*Context] {
	return func(yield func(*Context) bool) {
		for _, x := range c.contexts.sorted() {
			if !yield(x) {
				return
			}
		}
	}
}

// ContextsWithCallers yields what [Counts.Contexts] does, each with what its method
// [Context.Callers] returns. Where call stacks are deep, that is much faster than to
// ask each context. The loop must not change the slice, nor keep it for a later turn.
func (c *Counts) ContextsWithCallers() iter.Seq2[*Context, []uint64] {
	return func(yield func(*Context, []uint64) bool) { withCallers(c.contexts.sorted())(yield) }
}

// Total returns the sum over all contexts, as a new Context with no callers.
func (c *Counts) Total() *Context { return &Context{items: sumOf(c.contexts.list)} }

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
	c.contexts.rekey(func(_ *Context, callers []uint64) []uint64 {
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
	compressor := recursion.Compressor[uint64]{MaxCycle: maxCycle}
	c.contexts.rekey(func(_ *Context, callers []uint64) []uint64 { return compressor.Compress(callers) })
}

// context returns the context with the given callers, which it creates if need be.
func (c *Counts) context(callers []uint64) *Context {
	c.contextual = c.contextual || len(callers) > 0
	c.key = appendKey(c.key[:0], callers)
	return c.contexts.at(c.key)
}
