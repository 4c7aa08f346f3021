package match

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/mmap"
)

// A Status says what becomes of a candidate's samples.
type Status uint8

// The statuses.
const (
	Confirmed  Status = iota // they are the binary's
	Rejected                 // they are another file's
	Mismatched               // they are of a file like the binary, but do not fit its code
	Replaced                 // they are of another file that has had the binary's path
)

// A Judgement is the decision about a candidate.
type Judgement struct {
	Status Status
	// Why says what is wrong with samples that are Mismatched or Replaced.
	Why string
	// Notes tell the user of guesses and lesser doubts.
	Notes []string
}

// A Case is a candidate that has samples, with what they show.
type Case struct {
	*Candidate
	Evidence
	Judgement
}

// A Judge decides about the candidates of one recording.
type Judge struct {
	*History
	// Recording is its name, for messages.
	Recording string
	// AllowMismatch makes no candidate Mismatched or Replaced.
	AllowMismatch bool
}

// Decide gives a judgement to each case of one binary. They are in the order of [CompareCandidates].
func (j Judge) Decide(cases []*Case) {
	if len(cases) > 0 && cases[0].Binary.Module != nil {
		j.decideModule(cases)
		return
	}
	var placements []*Case
	byPath := make(map[string][]*Case)
	for _, c := range cases {
		switch {
		case !j.isPlausible(c):
			c.Status = Rejected
		case c.anchor != anchor{}:
			placements = append(placements, c)
		default:
			j.judgeFit(c)
			path := livePath(c.File.Path)
			byPath[path] = append(byPath[path], c)
		}
	}
	j.keepOnePlacement(placements)
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		j.keepOneFile(path, byPath[path])
	}
	for _, c := range cases {
		switch {
		case c.Status != Confirmed:
		case c.moved != notMoved:
			c.Notes = append(c.Notes, c.noteOnMovedText())
		case c.Ground == ByPlace:
			c.Notes = append(c.Notes,
				c.File.Path+" was taken for the binary, as it lies at the binary's link address and its branches fit")
		default:
			c.Notes = append(c.Notes, j.doubtsOnFile(c)...)
		}
	}
}

// isPlausible reports whether nothing speaks against a candidate but, perhaps,
// how its samples fit. A guess needs more: no better candidate, and proof.
func (j Judge) isPlausible(c *Case) bool {
	b := c.Binary
	lateID := j.lateIDs[c.File.Path]
	switch {
	case c.moved == wholeText:
		return j.provesWholeText(c)
	case c.awaitsID:
		return !j.named[b] && lateID.Matches(b.ID)
	case c.Ground == ByLinkAddress:
		return c.branchesProve() && !j.HasMappingsFor(b)
	case c.Ground == ByPlace:
		noIDsToCompare := lateID.IsZero() || b.ID.IsZero()
		return lateID.Matches(b.ID) || c.branchesProve() && !j.named[b] && noIDsToCompare
	case c.Ground == ByName && j.hasOtherID(c.Candidate):
		return j.paths.wasReplaced(livePath(c.File.Path), c.inode) && (j.AllowMismatch || c.provesCode())
	}
	return true
}

// hasOtherID reports whether the recording gives a candidate's path the id of another build.
func (h *History) hasOtherID(c *Candidate) bool {
	return c.Binary.Compare(h.WithLateID(c.File)) == mmap.OtherBuild
}

// hasOwnID reports whether the recording gives a candidate's path the binary's build id.
func (h *History) hasOwnID(c *Candidate) bool {
	return h.WithLateID(c.File).BuildID.Matches(c.Binary.ID)
}

// minToDoubtID is how much evidence it takes to overrule a build id.
const minToDoubtID = 20

// judgeFit holds the samples of a file against the code, unless its build id is certain.
//
// An id that comes with an inode is not. perf looked it up by the path when the
// recording ended, and so it is that of the last file to have the path.
func (j Judge) judgeFit(c *Case) {
	found := c.main()
	hasOwnID := j.hasOwnID(c.Candidate) && c.Ground != ByCaller
	isCertain := c.inode.IsZero() && c.moved == notMoved
	if j.AllowMismatch || hasOwnID && (isCertain || found.All < minToDoubtID) {
		return
	}
	if !hasOwnID && c.Sources.All == 0 && !c.Binary.addressesTell() {
		c.Notes = append(c.Notes, c.File.Path+
			" was recorded with neither a build id nor branches, so nothing shows whether it is this build")
	}
	tolerance := uint64(mismatchTolerance)
	if j.paths.hasSeveralFiles(livePath(c.File.Path)) {
		tolerance = guessTolerance
	}
	mismatch := fmt.Sprintf("in %s of %s, %v", c.File.Path, j.Recording, found)
	if hasOwnID {
		mismatch += " (its build id may be that of a file that took its path later)"
	}
	isGuess := c.moved != notMoved || j.hasOtherID(c.Candidate)
	switch {
	case isGuess && found.exceeds(guessTolerance):
		c.Status = Rejected
	case found.exceeds(tolerance):
		c.Status = Mismatched
		c.Why = mismatch
	case found.exceeds(noteTolerance):
		c.Notes = append(c.Notes, mismatch+"; some samples may be of another build")
	}
}
