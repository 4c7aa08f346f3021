package gopcln

import (
	"cmp"
	"errors"
	"fmt"
)

// checkedTrees is how many functions with inlined calls have to make sense before a
// table is trusted. Other bytes pass for one such function only by rare chance.
const checkedTrees = 16

// check reports whether the first functions make sense as they are read. Go changes
// the layout without a new magic number, and a vendor's toolchain may do so without
// a new version.
func (t *Table) check() error {
	trees := 0
	for i := 0; i+1 < len(t.entries) && trees < checkedTrees; i++ {
		c := t.records.At(uint64(t.entries[i].record))
		r := readRecord(&c)
		size := t.entries[i+1].offset - t.entries[i].offset
		var inlined []run
		if r.tree != absent {
			inlined = t.readRuns(&c, r.inlined, size)
			trees++
		}
		if c.Err() != nil {
			return c.Err()
		}
		if r.entry != t.entries[i].offset || r.startLine < 0 {
			return fmt.Errorf("the record of function %d does not fit its entry", i)
		}
		if err := cmp.Or(t.checkName(r.name), t.checkCalls(r.tree, inlined, size)); err != nil {
			return err
		}
	}
	return nil
}

// checkName reports an offset at which no name begins.
func (t *Table) checkName(offset uint32) error {
	if offset == 0 {
		return nil
	}
	c := t.names.At(uint64(offset) - 1)
	if c.U8() != 0 {
		return errors.New("a function's name begins inside another")
	}
	return c.Err()
}

// checkCalls checks the inlined calls of a function of size bytes.
func (t *Table) checkCalls(tree uint64, inlined []run, size uint32) error {
	for _, r := range inlined {
		if r.value < 0 {
			continue
		}
		node, err := t.readNode(tree + uint64(r.value)*inlinedCallSize)
		if err != nil {
			return err
		}
		// A call is made from the function itself, or from a call that is listed before it.
		isInside := node.site < size && valueAt(inlined, node.site) < r.value
		if !isInside || node.startLine <= 0 {
			return errors.New("an inlined call is not in its function")
		}
		if err := t.checkName(node.name); err != nil {
			return err
		}
	}
	return nil
}
