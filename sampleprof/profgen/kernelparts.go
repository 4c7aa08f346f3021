package profgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/build"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/count"
)

// A kernel makes one profile of vmlinux and its modules. Each part is symbolized alone,
// with the choices that must be common to all, and the results are added up.
type kernel struct {
	opts  *ProfileOptions
	parts []*kernelPart

	halvings int
	// hasNamesakes says that functions of one name, in two parts, could not be added up.
	hasNamesakes bool
}

// A kernelPart is vmlinux or a module. It is in the profile unless its Err is set.
type kernelPart struct {
	Result
	counted *count.BinaryResult // nil for counts that were stored
	// isRequired says that the caller has named it, and so wants it used.
	isRequired bool

	made compromises
	// hasFunctions says that it has a profile, before anything is trimmed.
	hasFunctions bool
}

// errNoParts is for the caller to explain.
var errNoParts = errors.New("no part has a profile")

// isIdle reports whether nothing is wrong with a part, but that none of its code ran.
func (p *kernelPart) isIdle() bool {
	switch {
	case !errors.Is(p.Err, ErrNoSamples):
		return false
	case p.Report != nil:
		return p.Report.DroppedFor(NoDebugInfo) == 0
	}
	return p.Counts.Len() == 0 || p.hasFunctions
}

func (k *kernel) usable() []*kernelPart {
	return slices.DeleteFunc(slices.Clone(k.parts), func(p *kernelPart) bool { return p.Err != nil })
}

// failure returns the error of a part that the profile cannot do without, or else
// errNoParts if none is left.
func (k *kernel) failure() error {
	var errs []error
	for _, p := range k.parts {
		isOptional := isModule(p.Binary) && !p.isRequired
		isForAll := errors.Is(p.Err, ErrNoEvent)
		if isForAll {
			return p.Err
		}
		if !isOptional && !p.isIdle() {
			errs = append(errs, p.Err)
		}
	}
	err := errors.Join(errs...)
	if err == nil && len(k.usable()) == 0 {
		return errNoParts
	}
	return err
}

// checkOneBuildEach refuses two builds of a part, whose lines need not mean the same.
func (k *kernel) checkOneBuildEach() error {
	seen := make(map[string]*elfload.File)
	for _, p := range k.usable() {
		name := partName(p.Binary)
		first := cmp.Or(seen[name], p.Binary)
		seen[name] = first
		if first == p.Binary {
			continue
		}
		firstKey, firstErr := first.BuildKey()
		key, err := p.Binary.BuildKey()
		if err := cmp.Or(firstErr, err); err != nil {
			return err
		}
		if key != firstKey {
			return fmt.Errorf("a kernel has one %s, but both %s and %s were sampled; %s",
				name, first.Name(), p.Binary.Name(), twoKernelsAdvice)
		}
	}
	return nil
}

func (k *kernel) makeProfile(ctx context.Context) (*sampleprof.Profile, error) {
	if err := k.checkOneBuildEach(); err != nil {
		return nil, err
	}
	for _, p := range k.parts {
		if k.opts.ZeroFill && p.isIdle() {
			p.Counts = new(lbr.Counts)
			p.Err = nil
		}
	}
	k.leaveOutOtherKinds()
	if err := k.failure(); err != nil {
		return nil, err
	}
	calls, err := k.indirectCalls(ctx)
	if err != nil {
		return nil, err
	}
	hasContexts := slices.ContainsFunc(k.usable(), func(p *kernelPart) bool {
		return p.Counts.HasContexts() && !p.Counts.AddressesOnly() && !k.opts.isForGCC()
	})

	untrimmed := *k.opts
	untrimmed.TrimCold = false
	flat, err := k.sumThatFits(ctx, calls, &untrimmed)
	if err != nil {
		return nil, err
	}
	if hasContexts {
		// Contexts are given up before the parts are added, by what is hot in all of them.
		common := *k.opts
		hot, cold := k.opts.thresholds(flat.Summary())
		common.HotCount = &hot
		common.ColdCount = &cold
		return k.sum(ctx, &common, func(p *kernelPart) input {
			return input{counts: p.Counts.Clone(), hasContexts: true}
		})
	}
	if k.opts.TrimCold {
		_, cold := k.opts.thresholds(flat.Summary())
		flat.TrimCold(cold)
	}
	if flat.Len() == 0 {
		return nil, fmt.Errorf("%w: no function of the kernel is left after trimming", ErrNoSamples)
	}
	return flat, nil
}

// byWeight returns the usable parts, those of branch stacks first, and then by their samples.
func (k *kernel) byWeight() []*kernelPart {
	rank := func(p *kernelPart) int {
		if p.Counts.Len() > 0 && !p.Counts.AddressesOnly() {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(k.usable()), func(a, b *kernelPart) int {
		return cmp.Or(
			cmp.Compare(rank(a), rank(b)),
			cmp.Compare(samplesOf(b.Counts), samplesOf(a.Counts)),
			cmp.Compare(a.Binary.Name(), b.Binary.Name()),
		)
	})
}

// leaveOutOtherKinds fails the parts that do not add up with the weightiest one.
func (k *kernel) leaveOutOtherKinds() {
	parts := k.byWeight()
	for _, p := range parts {
		first := parts[0]
		unit, firstUnit := p.Counts.Origin().Unit, first.Counts.Origin().Unit
		isOtherUnit := unit != firstUnit && unit != "" && firstUnit != ""
		switch {
		case p.Counts.Len() > 0 && (isOtherUnit || p.Counts.AddressesOnly() != first.Counts.AddressesOnly()):
			p.Err = fmt.Errorf("%w: %s was counted by %s in %s, but %s by %s in %s; record all parts alike",
				lbr.ErrKindMismatch, p.Binary.Name(), methodOf(p.Counts), cmp.Or(unit, "some unit"),
				first.Binary.Name(), methodOf(first.Counts), cmp.Or(firstUnit, "some unit"))
		case k.opts.goesByLines(p.Binary) != k.opts.goesByLines(first.Binary):
			p.Err = fmt.Errorf("%w: only one of %s and %s has pseudo probes; build both with "+
				"-fpseudo-probe-for-profiling, or ignore the probes (ProfileOptions.IgnoreProbes)",
				sampleprof.ErrKindMismatch, p.Binary.Name(), first.Binary.Name())
		}
	}
}

// sumThatFits returns the flat profile of the whole. If any estimate has to be halved,
// all are, and equally often.
func (k *kernel) sumThatFits(
	ctx context.Context, calls map[*kernelPart][]build.OutsideCall, opts *ProfileOptions,
) (*sampleprof.Profile, error) {
	flatInput := func(p *kernelPart) input {
		in := input{counts: p.Counts.Clone(), halvings: k.halvings, outsideCalls: calls[p]}
		if !in.counts.AddressesOnly() && !opts.isForGCC() {
			in.counts.Flatten()
		}
		return in
	}
	for {
		sum, err := k.sum(ctx, opts, flatInput)
		if err != nil || opts.isForGCC() || !k.byWeight()[0].Counts.AddressesOnly() {
			return sum, err
		}
		needed := k.halvings + excessBits(sum)
		for _, p := range k.usable() {
			needed = max(needed, p.made.halvings)
		}
		if needed == k.halvings || k.halvings >= maxHalvings {
			return sum, nil
		}
		k.halvings = needed
	}
}

// sum adds up the profiles of the usable parts.
func (k *kernel) sum(
	ctx context.Context, opts *ProfileOptions, inputOf func(*kernelPart) input,
) (*sampleprof.Profile, error) {
	// The compiler marks a binary only where it has made use of the flag that all were built with.
	flowSensitive := slices.ContainsFunc(k.parts, func(p *kernelPart) bool { return build.IsFlowSensitive(p.Binary) })
	sum := new(sampleprof.Profile)
	for _, p := range k.byWeight() {
		in := inputOf(p)
		in.flowSensitive = flowSensitive
		var profile *sampleprof.Profile
		profile, p.made, p.Err = symbolize(ctx, in, p.Binary, opts)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if p.Err != nil {
			continue
		}
		p.hasFunctions = true
		if p.Report != nil {
			p.Report.Functions = profile.Len()
			p.Report.Density = profile.Density(densityCutoff)
			p.Report.Halvings = p.made.halvings
		}
		err := sum.Merge(profile, 1)
		if errors.Is(err, sampleprof.ErrChecksumMismatch) {
			k.hasNamesakes = true
		} else if err != nil {
			return nil, fmt.Errorf("adding %s: %w", p.Binary.Name(), err)
		}
	}
	return sum, k.failure()
}

// indirectCalls returns the calls by which each part has entered another, but for those
// that its relocations name.
func (k *kernel) indirectCalls(ctx context.Context) (map[*kernelPart][]build.OutsideCall, error) {
	tables := make(map[*elfload.File]*symtab.Table)
	for _, p := range k.usable() {
		if !k.opts.goesByLines(p.Binary) || p.Binary.CheckDebugInfo() == nil {
			tables[p.Binary] = symtab.New(ctx, p.Binary, k.opts.tableOptions())
		}
	}
	calls := make(map[*kernelPart][]build.OutsideCall)
	for _, p := range k.usable() {
		if p.counted == nil {
			continue
		}
		for crossing, n := range p.counted.Crossings {
			from, isCall := indirectCallAt(p.Binary, crossing.From)
			if !isCall || tables[crossing.Into] == nil {
				continue
			}
			// A failed look-up is met again when the callee's own part is symbolized.
			_, entry, _ := crossing.Into.FitBranch(lbr.External, crossing.To)
			if callee := tables[crossing.Into].CalleeAt(entry); callee != "" {
				calls[p] = append(calls[p], build.OutsideCall{From: from, Callee: callee, Count: n})
			}
		}
	}
	return calls, ctx.Err()
}

// indirectCallAt returns the instruction that stands for a branch out of a binary, if
// that is a call or a tail call, and the binary's own counts do not tell of it.
func indirectCallAt(bin *elfload.File, from uint64) (uint64, bool) {
	source, _, fits := bin.FitBranch(from, lbr.External)
	inst, _ := bin.InstAt(source)
	if _, isNamed := bin.ImportedCallee(source); isNamed && inst.Kind != elfload.CondJump || !fits {
		return 0, false
	}
	_, isReturn := bin.CallsOrReturns(from, lbr.External)
	return source, !isReturn
}
