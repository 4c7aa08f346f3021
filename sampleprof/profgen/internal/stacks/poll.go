package stacks

import (
	"slices"

	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A Poll tells from the first call stacks of a text whether its frames are
// addresses or file offsets. In a large executable both readings of one number can
// fall in the code, so each frame votes for those under which it can be a frame.
type Poll struct {
	// MovedText says that code was moved onto huge pages. Every perf prints
	// addresses for such memory, so a binary's own frames may then be addresses in a
	// text of offsets.
	MovedText bool

	forOffsets int // the votes for offsets, less those for addresses
	voters     int // the stacks whose frames did not cancel out
}

// enoughVoters is the number of stacks after which a poll closes.
const enoughVoters = 64

// Done reports whether the poll needs no more stacks.
func (p *Poll) Done() bool { return p.voters >= enoughVoters }

// Add lets the frames of a stack vote. The cache is that of its process.
func (p *Poll) Add(stack []uint64, cache *match.Cache) {
	forOffsets := 0
	for i, frame := range stack {
		isLeaf := i == 0
		m, isMapped := cache.User.Find(mmap.Addr(frame))
		if isMapped {
			isOurs := cache.Find(frame).Candidate != nil
			if isOurs && !isLeaf && isInData(cache, frame, "") {
				continue // It may be an offset into data, and look like anything.
			}
			provesNothing := m.IsAnonymous() || isOurs && p.MovedText
			if !provesNothing && mayBeFrame(cache, frame, isLeaf) {
				forOffsets--
			}
			if !isOurs {
				continue
			}
		}
		if mayBeOffset(cache, frame, isLeaf) {
			forOffsets++
		}
	}
	if forOffsets != 0 {
		p.forOffsets += forOffsets
		p.voters++
	}
}

// mayBeOffset reports whether a frame makes sense as an offset that differs from
// its address.
func mayBeOffset(cache *match.Cache, frame uint64, isLeaf bool) bool {
	return slices.ContainsFunc(cache.CodeMappings(), func(m mmap.Mapping) bool {
		addr, ok := addressOf(m, frame)
		return ok && m.Base() != 0 && mayBeFrame(cache, addr, isLeaf)
	})
}

// Result returns the style that won, or Undecided if no stack had a say.
func (p *Poll) Result() Style {
	switch {
	case p.voters == 0:
		return Undecided
	case p.forOffsets > 0:
		return FileOffsets
	}
	return ReturnAddresses
}
