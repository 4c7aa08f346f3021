package dwarf

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A sourceLine is a line in a file. Units number their files, and may number one twice.
type sourceLine struct {
	file string
	line uint32
}

func (l sourceLine) compare(other sourceLine) int {
	return cmp.Or(cmp.Compare(l.file, other.file), cmp.Compare(l.line, other.line))
}

// precedes reports whether a function that starts at l can have the other line.
func (l sourceLine) precedes(other sourceLine) bool {
	return l.file == other.file && l.line <= other.line
}

// startLines are the lines on which some functions start, sorted.
type startLines []sourceLine

func sortStarts(starts []sourceLine) startLines {
	return slices.Compact(slices.SortedFunc(slices.Values(starts), sourceLine.compare))
}

// ownerOf returns the start of the last function that begins at or before a line.
func (s startLines) ownerOf(at sourceLine) (start sourceLine, ok bool) {
	i, isStart := slices.BinarySearchFunc(s, at, sourceLine.compare)
	if !isStart {
		i--
	}
	if i < 0 || at.line == 0 || !s[i].precedes(at) {
		return sourceLine{}, false
	}
	return s[i], true
}

// A scopeTree is the scopes of a function, with the line on which each starts.
type scopeTree struct {
	scopes    []scope
	starts    []sourceLine
	innermost []interval[int32]
}

func (fn *function) readScopeTree() (*scopeTree, error) {
	var w workspace
	if err := w.readScopes(fn); err != nil {
		return nil, err
	}
	tree := &scopeTree{scopes: w.scopes, innermost: w.overlay.run(w.intervals)}
	for _, s := range w.scopes {
		start := sourceLine{line: s.decl.line}
		if s.decl.unit != nil {
			lines, err := s.decl.unit.lineTable()
			if err != nil {
				return nil, err
			}
			start.file = lines.fileName(s.decl.file)
		}
		tree.starts = append(tree.starts, start)
	}
	return tree, nil
}

// matchSequences gives each candidate the sequences of a span that fit it best, of those
// that fit no other candidate better.
func matchSequences(u *unit, span source.Span, candidates []*Definition) error {
	sequences, err := u.sequencesOf(span)
	if err != nil || len(candidates) == 0 {
		return err
	}
	lines, err := u.lineTable()
	if err != nil {
		return err
	}
	var trees []*scopeTree
	var starts []sourceLine
	for _, candidate := range candidates {
		tree, err := candidate.fn.readScopeTree()
		if err != nil {
			return err
		}
		trees = append(trees, tree)
		starts = append(starts, tree.starts...)
	}
	allStarts := sortStarts(starts)

	leastMisfit := make([]int, len(candidates))
	misfits := make([]int, len(candidates))
	for _, s := range sequences {
		owners, err := lines.ownersOfRows(s, span, allStarts)
		if err != nil {
			return err
		}
		for i, tree := range trees {
			misfits[i] = tree.misfit(owners)
		}
		best := slices.Min(misfits)
		for i, candidate := range candidates {
			switch {
			case misfits[i] != best:
			case len(candidate.sequences) == 0 || best < leastMisfit[i]:
				candidate.sequences = []*sequence{s}
				leastMisfit[i] = best
			case best == leastMisfit[i]:
				candidate.sequences = append(candidate.sequences, s)
			}
		}
	}
	return nil
}

// ownersOfRows returns the starts of the functions that the lines of a sequence are in.
func (t *lineTable) ownersOfRows(s *sequence, span source.Span, starts startLines) (startLines, error) {
	rows := rowList{span: span}
	if err := t.decode(s, span, &rows); err != nil {
		return nil, err
	}
	// A later row for the same address replaces the first, which may be the function's only one.
	rows.rows = append(rows.rows, row{place: s.states[0].place})
	var owners []sourceLine
	for _, r := range rows.rows {
		if owner, ok := starts.ownerOf(sourceLine{t.fileName(r.file), r.line}); ok {
			owners = append(owners, owner)
		}
	}
	return sortStarts(owners), nil
}

// misfit says how badly the owners of a sequence's lines fit a function. Each one that is
// not among its scopes counts for more than that the function itself is missing.
func (t *scopeTree) misfit(owners startLines) int {
	const ofStranger, ofAbsence = 2, 1
	misfit := 0
	for _, owner := range owners {
		if !slices.Contains(t.starts, owner) {
			misfit += ofStranger
		}
	}
	if len(t.starts) == 0 || !slices.Contains(owners, t.starts[0]) {
		misfit += ofAbsence
	}
	return misfit
}
