package sampleprof

import (
	"slices"

	"github.com/pgokit/pgokit/sampleprof/internal/sorted"
)

// A node is a calling context in a profile's trie, where contexts share their
// callers. A profile without contexts is a trie of one level. Walking the trie
// in preorder gives the order in which LLVM sorts contexts.
type node struct {
	site              // where the caller calls it, and its name
	caller  *node     // nil for an outermost frame
	fn      *Function // nil if the context only leads to others
	callees nodes
}

type nodes = sorted.Table[site, *node]

// callee returns the context that caller, or nothing if it is nil, reaches
// through s. It creates the context if need be.
func (p *Profile) callee(caller *node, s site) *node {
	siblings := &p.roots
	if caller != nil {
		siblings = &caller.callees
	}
	n, found := siblings.Slot(s)
	if !found {
		*n = &node{site: s, caller: caller}
	}
	return *n
}

// path returns the context with the given frames, which it creates if need be.
func (p *Profile) path(frames []Frame) *node {
	var n *node
	var loc Location
	for _, frame := range frames {
		n = p.callee(n, site{loc, p.spell(frame.Func)})
		loc = frame.Location
	}
	return n
}

// function returns the samples of n, which it creates if need be.
func (p *Profile) function(n *node) *Function {
	if n.fn == nil {
		p.attach(n, NewFunction(n.name))
	}
	return n.fn
}

// attach makes f the samples of n, which has none.
func (p *Profile) attach(n *node, f *Function) {
	n.fn = f
	f.node = n
	p.len++
}

// detach takes the samples of n out of the profile.
func (p *Profile) detach(n *node) *Function {
	f := n.fn
	n.fn = nil
	f.node = nil
	p.len--
	return f
}

// remove takes out the functions for which del, called in order, is true, and
// frees the contexts that then lead to none.
func (p *Profile) remove(siblings *nodes, del func(*Function) bool) {
	siblings.DeleteFunc(func(n *node) bool {
		if n.fn != nil && del(n.fn) {
			p.detach(n)
		}
		p.remove(&n.callees, del)
		return n.fn == nil && n.callees.First() == nil
	})
}

// preorder yields the functions at and below siblings, until yield says stop.
func preorder(siblings *nodes, yield func(*Function) bool) bool {
	for n := range siblings.All() {
		if n.fn != nil && !yield(n.fn) {
			return false
		}
		if !preorder(&n.callees, yield) {
			return false
		}
	}
	return true
}

// appendFrames appends the context's frames, from the outermost.
func (n *node) appendFrames(frames []Frame) []Frame {
	start := len(frames)
	var callSite Location // the innermost frame calls nothing
	for ; n != nil; n = n.caller {
		frames = append(frames, Frame{n.name, callSite})
		callSite = n.loc
	}
	slices.Reverse(frames[start:])
	return frames
}

// appendContext appends frames as the text format has them within brackets.
func appendContext(b []byte, frames []Frame) []byte {
	for i, frame := range frames {
		b = append(b, frame.Func...)
		if i < len(frames)-1 {
			b = append(b, ':')
			b = frame.Location.appendTo(b)
			b = append(b, frameSeparator...)
		}
	}
	return b
}

const frameSeparator = " @ "
