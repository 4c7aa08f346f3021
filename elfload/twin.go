package elfload

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/dwarf"
	"github.com/pgokit/pgokit/elfload/internal/source"
	"github.com/pgokit/pgokit/internal/symname"
)

// A Twin is one of the functions that share the code of a [Fold]. It describes that code
// with the function's own name, lines and probes. It must not be changed, and is safe for
// concurrent use. The zero value is not usable: call [Fold.Twin].
type Twin struct {
	_ [0]func()
	// Func has the twin's name and declaration, and the spans of the shared code.
	Func *Func
	// HasLines says that the debug information still has the twin's own lines.
	HasLines bool
	// Probes are like those of [File.Probes], with the twin's own tree first. If the linker
	// has dropped that tree, it is rebuilt from the tree of the function that was kept, as
	// far as the two functions' checksums and lines show them to be alike. It has at least
	// the probe of the entry.
	Probes []*ProbeNode
	// LacksProbes says that Probes were rebuilt, and that the kept function has more.
	LacksProbes bool

	file       *File
	index      int
	definition *dwarf.Definition // or nil
	body       *dwarf.TwinBody   // or nil
}

// Twin returns the twin whose name has the given index in Names. Each call with that index
// returns the same pointer.
func (fold *Fold) Twin(index int) (*Twin, error) {
	if index < 0 || index >= len(fold.members) {
		return nil, fmt.Errorf("twin %d of a fold that has %d", index, len(fold.members))
	}
	m := fold.members[index]
	if m.twin != nil {
		return m.twin, nil
	}
	for index > 0 && m.definition == nil && len(fold.unread) > 0 {
		if _, err := fold.readNext(nil); err != nil {
			return nil, err
		}
	}
	t := &Twin{Func: fold.kept, file: fold.unfolder.file, index: index, definition: m.definition}
	if index > 0 {
		t.Func = &Func{Name: symname.Canonical(m.name), Spans: fold.kept.Spans}
	}
	var err error
	if d := m.definition; d != nil {
		t.Func = &Func{Name: d.Name, Spans: fold.kept.Spans, File: d.File, StartLine: d.StartLine}
		t.body, err = d.ReadBody()
		if err != nil {
			return nil, err
		}
	}
	t.HasLines = t.body != nil || index == 0
	t.Probes, err = fold.probesOf(t)
	if err != nil {
		return nil, err
	}
	m.twin = t
	return t, nil
}

// AppendFrames is like [File.AppendFrames], but gives the twin's own frames. It appends
// nothing where the twin's line is unknown or in doubt. A twin without lines has a frame
// only at its entry, with the function's first line.
func (t *Twin) AppendFrames(dst []Frame, vaddr uint64) ([]Frame, error) {
	entry := t.Func.Spans[0]
	switch {
	case t.index == 0 && (t.body == nil || !entry.contains(vaddr)):
		return t.file.AppendFrames(dst, vaddr)
	case t.body == nil && vaddr == entry.Start:
		fn := t.Func
		return append(dst, Frame{Func: fn.Name, File: fn.File, Line: fn.StartLine, StartLine: fn.StartLine}), nil
	case t.body == nil:
		return dst, nil
	}
	n := len(dst)
	t.body.Frames(vaddr, func(fr source.Frame) { dst = appendFrame(dst, n, fr) })
	slices.Reverse(dst[n:])
	return dst, nil
}

// probesOf returns a twin's trees of probes.
func (fold *Fold) probesOf(t *Twin) ([]*ProbeNode, error) {
	trees, err := t.file.Probes(fold.kept)
	if err != nil {
		return nil, err
	}
	var own, strays []*ProbeNode
	var model *ProbeNode
	for _, tree := range trees {
		owner, isTwin := fold.indexOf(tree.Func)
		switch {
		case !isTwin:
			strays = append(strays, tree) // Code that was inlined without a trace of its call.
		case owner == t.index:
			own = append(own, tree)
		case owner == 0 && model == nil:
			model = tree
		}
	}
	if t.index == 0 {
		return append(own, strays...), nil
	}
	if len(own) > 0 {
		return own, nil
	}
	remade, err := fold.remakeProbes(t, model)
	if model != nil {
		strays = append(strays, model)
	}
	t.LacksProbes = countProbes(remade) < countProbes(strays)
	return remade, err
}

func countProbes(trees []*ProbeNode) (n int) {
	for _, tree := range trees {
		n += len(tree.Probes) + countProbes(tree.Children)
	}
	return n
}

// remakeProbes returns the probes of a twin that has lost its own. The model is the
// kept function's tree, or nil.
func (fold *Fold) remakeProbes(t *Twin, model *ProbeNode) ([]*ProbeNode, error) {
	table, err := t.file.probes.Get(t.file.readProbeTable)
	if table == nil {
		return nil, err
	}
	root, err := table.emptyNode(symname.Origin(t.Func.Name))
	if root == nil && err == nil {
		root, err = table.emptyNode(symname.Origin(fold.members[t.index].name))
	}
	if root == nil {
		return nil, err
	}
	isAlike := model != nil && model.Checksum == root.Checksum && t.body != nil
	if isAlike {
		kept, err := fold.Twin(0)
		if err != nil {
			return nil, err
		}
		isAlike, err = linesAreInSameOrder(model, kept, t)
		if err != nil {
			return nil, err
		}
	}
	if !isAlike {
		root.Probes = []Probe{{Addr: fold.span().Start, Index: 1, Kind: ProbeBlock, Node: root}}
		return []*ProbeNode{root}, nil
	}
	return []*ProbeNode{root}, table.copyProbes(root, model, t.body.Counterparts())
}

// emptyNode returns a node without probes, or nil if the function has no description.
func (t *probeTable) emptyNode(name string) (*ProbeNode, error) {
	guid := symname.GUID(name)
	if _, ok := t.descAt[guid]; !ok {
		return nil, nil
	}
	desc, err := t.describe(guid)
	if err != nil {
		return nil, err
	}
	return &ProbeNode{Func: name, GUID: guid, Checksum: desc.checksum}, nil
}

// copyProbes gives a node the probes of one with the same checksum, and likewise for
// each inlinee that has such a counterpart.
func (t *probeTable) copyProbes(node, model *ProbeNode, counterparts map[string]string) error {
	for _, p := range model.Probes {
		p.Node = node
		node.Probes = append(node.Probes, p)
	}
	for _, inlinee := range model.Children {
		child, err := t.emptyNode(counterparts[inlinee.Func])
		if err != nil {
			return err
		}
		if child == nil || child.Checksum != inlinee.Checksum {
			continue
		}
		child.Parent = node
		child.CallIndex = inlinee.CallIndex
		node.Children = append(node.Children, child)
		if err := t.copyProbes(child, inlinee, counterparts); err != nil {
			return err
		}
	}
	return nil
}

// linesAreInSameOrder reports whether two twins have the blocks of a tree in the same order
// in the source. Probes are numbered in that order, and a checksum is the same if the two
// arms of a condition change places.
func linesAreInSameOrder(tree *ProbeNode, a, b *Twin) (bool, error) {
	type linePair struct{ a, b int }
	var pairs []linePair
	for _, p := range tree.Probes {
		inA, errA := a.AppendFrames(nil, p.Addr)
		inB, errB := b.AppendFrames(nil, p.Addr)
		if err := cmp.Or(errA, errB); err != nil {
			return false, err
		}
		if len(inA) > 0 && len(inB) > 0 && inA[0].Line != 0 && inB[0].Line != 0 {
			pairs = append(pairs, linePair{inA[0].Line, inB[0].Line})
		}
	}
	slices.SortFunc(pairs, func(x, y linePair) int { return cmp.Or(cmp.Compare(x.a, y.a), cmp.Compare(x.b, y.b)) })
	return slices.IsSortedFunc(pairs, func(x, y linePair) int { return cmp.Compare(x.b, y.b) }), nil
}
