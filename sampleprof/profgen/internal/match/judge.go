package match

import (
	"fmt"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/mmap"
)

// A History is what a whole recording has shown about its files. It never changes.
type History struct {
	userMappings, kernelMappings bool             // whether there were any
	named                        map[*Binary]bool // whether a mapping had its id or name
	lateIDs                      map[string]mmap.BuildID
	placeErrs                    map[*Binary]error
}

// HasMappingsFor reports whether the recording has mappings of the kind that could
// be the binary's.
func (h *History) HasMappingsFor(b *Binary) bool {
	return h.userMappings || b.Kernel && h.kernelMappings
}

// WithLateID returns a recorded file with the build id that came later, if it had
// none at first.
func (h *History) WithLateID(file mmap.File) mmap.File {
	if id, late := h.lateIDs[file.Path]; late && file.BuildID.IsZero() {
		file.BuildID = id
	}
	return file
}

// HasLateID reports whether a file got the binary's build id after it was mapped.
func (h *History) HasLateID(path string, b *Binary) bool { return h.lateIDs[path].Matches(b.ID) }

// PlacementErr returns why a kernel's code could not be found in its mapping, or nil.
func (h *History) PlacementErr(b *Binary) error { return h.placeErrs[b] }

// Evidence is how well the samples of a candidate fit its binary's code.
type Evidence struct {
	// FalseSources is how many of the branch sources are no branch instructions.
	Sources, FalseSources uint64
	// FalseAddresses is how many of the sampled addresses begin no instruction.
	// They are looked at only if there are no branches.
	Addresses, FalseAddresses uint64
}

// How much of the evidence may be false, as one part in so many.
const (
	// A guess holds only with this little. Interrupts account for a few false sources.
	guessTolerance = 4
	// With more than this, a file of the binary's name is of another build.
	mismatchTolerance = 2
	// With more than this, the user is told that it may be.
	noteTolerance = 20
)

// A Status says what becomes of a candidate's samples.
type Status uint8

// The statuses.
const (
	Confirmed  Status = iota // they are the binary's
	Rejected                 // they are another file's
	Mismatched               // they are of a file like the binary, but do not fit its code
)

// A Judgement is the decision about a candidate.
type Judgement struct {
	Status Status
	// Mismatch says how Mismatched samples contradict the code.
	Mismatch string
	// Notes tell the user of lesser doubts.
	Notes []string
}

// Judge decides about a candidate, in the recording of the given name. With
// allowMismatch it is never Mismatched.
func (h *History) Judge(c *Candidate, evidence Evidence, recording string, allowMismatch bool) Judgement {
	if !h.isPlausible(c, evidence) {
		return Judgement{Status: Rejected}
	}
	if allowMismatch || c.Ground == ByBuildID || h.HasLateID(c.File.Path, c.Binary) {
		return Judgement{Status: Confirmed}
	}
	return judgeFit(c, evidence, recording)
}

// isPlausible reports whether nothing speaks against a candidate but, perhaps,
// how its samples fit. A guess needs more: no better candidate, and proof.
func (h *History) isPlausible(c *Candidate, evidence Evidence) bool {
	b := c.Binary
	lateID := h.lateIDs[c.File.Path]
	proven := evidence.Sources > 0 && evidence.FalseSources <= evidence.Sources/guessTolerance
	switch {
	case c.awaitsID:
		return !h.named[b] && lateID.Matches(b.ID)
	case c.Ground == ByLinkAddress:
		return proven && !h.HasMappingsFor(b)
	case c.Ground == ByPlace:
		noIDsToCompare := lateID.IsZero() || b.ID.IsZero()
		return lateID.Matches(b.ID) || proven && !h.named[b] && noIDsToCompare
	case c.Ground == ByName:
		return b.Compare(mmap.File{Path: c.File.Path, BuildID: lateID}) != mmap.OtherBuild
	}
	return true
}

// judgeFit holds the samples of a file without a build id against the code.
func judgeFit(c *Candidate, evidence Evidence, recording string) Judgement {
	var judgement Judgement
	bad, all := evidence.FalseSources, evidence.Sources
	what := "branch sources are no branch instructions"
	if all == 0 {
		bad, all = evidence.FalseAddresses, evidence.Addresses
		what = "sampled addresses begin no instruction"
		// Where all instructions have one size, any sampled address begins one.
		if spec, ok := arch.For(c.Binary.File.Machine()); ok && spec.Align == spec.MaxInstSize {
			judgement.Notes = append(judgement.Notes, c.File.Path+
				" was recorded with neither a build id nor branches, so nothing shows whether it is this build")
		}
	}
	mismatch := fmt.Sprintf("in %s of %s, %d of %d %s", c.File.Path, recording, bad, all, what)
	switch {
	case bad > all/mismatchTolerance:
		judgement.Status = Mismatched
		judgement.Mismatch = mismatch
	case bad > all/noteTolerance:
		judgement.Notes = append(judgement.Notes, mismatch+"; some samples may be of another build")
	}
	return judgement
}
