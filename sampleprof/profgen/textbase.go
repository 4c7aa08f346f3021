package profgen

import (
	"fmt"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/sentinel"
	"github.com/pgokit/pgokit/lbr"
)

// ErrWrongBase reports unsymbolized counts that do not fit the binary as they were read,
// but would fit with other [TextOptions]. It also matches [ErrMismatch].
var ErrWrongBase = sentinel.New(ErrMismatch, "the counts were read with the wrong base")

// textBases are the settings that a text may have been written with. Of those that
// give the same base, the first is recommended.
var textBases = []struct {
	opts    TextOptions
	setting string
}{
	{TextOptions{Base: FileBase}, "TextOptions.Base=FileBase"},
	{TextOptions{Base: PageBase}, "TextOptions.Base=PageBase"},
	{TextOptions{Base: NoBase}, "TextOptions.Base=NoBase"},
	{TextOptions{Base: FileBase, FirstSegment: true}, "TextOptions.Base=FileBase TextOptions.FirstSegment"},
	{TextOptions{Base: PageBase, FirstSegment: true}, "TextOptions.Base=PageBase TextOptions.FirstSegment"},
	{TextOptions{Kernel: true}, "TextOptions.Base=FileBase TextOptions.Kernel"},
	{
		TextOptions{Kernel: true, FirstSegment: true},
		"TextOptions.Base=FileBase TextOptions.Kernel TextOptions.FirstSegment",
	},
}

// A textFit says how well counts agree with a binary's instructions.
type textFit struct {
	// These are sums of counts. A false branch starts at no branch instruction,
	// and a false range has an end that is no instruction.
	branches, falseBranches uint64
	ranges, falseRanges     uint64

	// checks is two for each range or branch, whatever its count, so that one hot
	// loop which fits by chance does not decide between two bases.
	checks, misses int
}

// measureTextFit holds counts against the code, with shift added to each address.
func measureTextFit(counts *lbr.Context, bin *elfload.File, shift uint64) (fit textFit) {
	for r, n := range counts.Ranges() {
		start, end := r.Start+shift, r.End+shift
		isCode := bin.IsInstruction(start) && bin.IsInstruction(end)
		fit.ranges = sat.Add(fit.ranges, n)
		if !isCode {
			fit.falseRanges = sat.Add(fit.falseRanges, n)
		}
		fit.check(isCode)
		// Where instructions are all of one length, only this tells one base from
		// another. A range of one instruction may be a sampled address.
		fit.check(isCode && (start == end || bin.IsBranch(end)))
	}
	for b, n := range counts.Branches() {
		from, to := b.From+shift, b.To+shift
		if from != lbr.External {
			fit.branches = sat.Add(fit.branches, n)
		}
		isBranch := from == lbr.External || bin.IsBranch(from)
		if !isBranch {
			fit.falseBranches = sat.Add(fit.falseBranches, n)
		}
		fit.check(isBranch)
		fit.check(to == lbr.External || bin.IsInstruction(to))
	}
	return fit
}

func (f *textFit) check(passed bool) {
	f.checks++
	if !passed {
		f.misses++
	}
}

// problem says why the counts cannot be of this code, or returns "".
func (f *textFit) problem() string {
	switch {
	case f.falseBranches > f.branches/2:
		return fmt.Sprintf("%d of %d branch sources are no branch instructions", f.falseBranches, f.branches)
	case f.falseRanges > f.ranges/2:
		return fmt.Sprintf("%d of %d ranges start or end at no instruction", f.falseRanges, f.ranges)
	}
	return ""
}

// isDoubtful reports whether other bases are worth trying.
func (f *textFit) isDoubtful() bool {
	const checksPerMiss = 8 // true counts have fewer misses than one in so many checks
	return f.problem() != "" || f.misses > f.checks/checksPerMiss
}

// beats reports whether f is so much better than other that its base must be right.
func (f *textFit) beats(other *textFit) bool {
	const advantage = 4 // times fewer misses
	if f.problem() != "" {
		return false
	}
	if other.problem() != "" {
		return f.misses < other.misses
	}
	return f.misses*advantage < other.misses
}

// checkTextFits refuses counts, read with opts, that are not of bin's code.
func checkTextFits(counts *lbr.Context, bin *elfload.File, opts *TextOptions) error {
	readError := bin.Watch()
	given := measureTextFit(counts, bin, 0)
	var setting string
	if given.isDoubtful() {
		setting = betterTextBase(counts, bin, opts, &given)
	}
	if err := readError(); err != nil {
		return err
	}
	switch {
	case setting != "":
		return fmt.Errorf("%w: they fit the code of %s with %s, and no other option for the base",
			ErrWrongBase, bin.Name(), setting)
	case given.problem() != "":
		return fmt.Errorf("%w: %s of %s. The counts are of another build, or from a base that no option gives: "+
			"they fit with none of TextOptions.Base=FileBase, TextOptions.Base=PageBase and TextOptions.Base=NoBase, "+
			"with or without TextOptions.FirstSegment",
			ErrMismatch, given.problem(), bin.Name())
	}
	return nil
}

// betterTextBase returns the setting that fits best, if it beats the given one.
func betterTextBase(counts *lbr.Context, bin *elfload.File, opts *TextOptions, given *textFit) (setting string) {
	base := opts.BaseOf(bin)
	tried := map[uint64]bool{base: true}
	fewestMisses := given.misses
	for _, other := range textBases {
		otherBase := other.opts.BaseOf(bin)
		if tried[otherBase] {
			continue
		}
		tried[otherBase] = true
		fit := measureTextFit(counts, bin, otherBase-base)
		if fit.beats(given) && fit.misses < fewestMisses {
			fewestMisses = fit.misses
			setting = other.setting
		}
	}
	return setting
}
