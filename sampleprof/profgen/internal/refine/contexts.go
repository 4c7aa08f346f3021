package refine

import (
	"sync"

	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/codesize"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/preinline"
)

// hottestCutoff is the share of all samples, in millionths, whose calls get the
// pre-inliner's full allowance. The top tenth varies less than the hottest line.
const hottestCutoff = 100_000

// Contexts makes a profile with the given flags from a tree of contexts. The
// functions are those in the tree. They are measured while makeTree runs.
func (r *Refiner) Contexts(
	flags sampleprof.Flags, functions []*symtab.Function, makeTree func() *ctxtree.Node,
) (*sampleprof.Profile, error) {
	return r.finish(r.profileOfTree(flags, functions, makeTree))
}

func (r *Refiner) profileOfTree(
	flags sampleprof.Flags, functions []*symtab.Function, makeTree func() *ctxtree.Node,
) *sampleprof.Profile {
	config := &r.config
	var sizes *codesize.Sizes
	if r.measuresCode() {
		sizes = codesize.Start(r.table, functions, flags&sampleprof.MD5Names != 0)
	}
	root := makeTree()

	var summary *sampleprof.Summary
	if config.PreInline {
		summary = r.preInline(root, sizes)
		flags |= sampleprof.PreInlined
	} else {
		summary = summarize(root)
	}

	profile := &sampleprof.Profile{Flags: flags | sampleprof.ContextSensitive}
	r.moveSamples(profile, root)
	hot, _ := config.Thresholds(summary)
	r.table.Fail(profile.TrimContexts(&sampleprof.TrimOptions{
		Threshold: hot,
		Merge:     config.MergeCold,
		Depth:     config.ColdDepth,
		Drop:      config.TrimCold,
		BaseOnly:  config.PreInline,
	}))
	if config.Nest {
		r.table.Fail(profile.Nest(&sampleprof.NestOptions{DuplicateIntoBase: config.DuplicateIntoBase}))
	}
	return profile
}

// measuresCode reports whether the pre-inliner needs the sizes of functions in bytes.
func (r *Refiner) measuresCode() bool { return r.config.PreInline && !r.config.SizeByLines }

// preInline changes the tree, and returns its summary from before. Without sizes
// it goes by the number of lines.
func (r *Refiner) preInline(root *ctxtree.Node, sizes *codesize.Sizes) *sampleprof.Summary {
	var summary *sampleprof.Summary
	var group sync.WaitGroup
	group.Go(func() { summary = summarize(root) })
	inliner := preinline.New(root)
	group.Wait()

	config := preinline.Config{
		Limits:       r.config.Limits,
		SizeOf:       func(node *ctxtree.Node) uint64 { return uint64(len(node.Value.Lines)) },
		HottestCount: summary.MinCount(hottestCutoff),
	}
	_, config.ColdCount = r.config.Thresholds(summary)
	if sizes != nil {
		r.table.Fail(sizes.Wait())
		config.SizeOf = sizes.Of
	}
	if r.table.OK() {
		r.table.Fail(inliner.Run(r.ctx, config))
	}
	return summary
}

// summarize adds up each function's contexts first: apart, all would look cold.
func summarize(root *ctxtree.Node) *sampleprof.Summary {
	sums := make(map[*ctxtree.Name]*ctxtree.Samples)
	root.DepthFirst(func(node *ctxtree.Node) {
		if node.Value == nil {
			return
		}
		sum := sums[node.Func]
		if sum == nil {
			sum = new(ctxtree.Samples)
			sums[node.Func] = sum
		}
		sum.AddLines(node.Value.Lines)
	})
	var flat sampleprof.Profile
	for name, sum := range sums {
		f := flat.AddFunction(name.Text)
		for _, line := range sum.Lines {
			f.AddSamples(line.Location, line.Count)
		}
	}
	return flat.Summary()
}

// moveSamples gives the profile a function for each context that has samples.
func (r *Refiner) moveSamples(profile *sampleprof.Profile, root *ctxtree.Node) {
	var frames []sampleprof.Frame
	root.DepthFirst(func(node *ctxtree.Node) {
		from := node.Value
		if from == nil {
			return
		}
		frames = node.AppendContext(frames[:0])
		r.table.Fail(from.CopyTo(profile.AddContext(frames)))
		node.Value = nil
	})
}
