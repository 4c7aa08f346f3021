package lbr

import (
	"slices"

	"github.com/pgokit/pgokit/internal/grow"
)

// A trie numbers calling contexts, so that the key of a count is one small number.
// A context's number is greater than its caller's. The zero value has only the
// context with no callers.
type trie struct {
	nodes []node // context n is nodes[n-1]

	// children are by parent and call. Where stacks are deep and mostly differ, nearly
	// every node has one child, which the node knows itself and this table does not.
	children table[nodeID]
}

// A nodeID names a context; 0 is that with no callers.
type nodeID uint32

type node struct {
	call               uint64
	parent, firstChild nodeID
}

// len returns the number of contexts.
func (t *trie) len() int { return len(t.nodes) + 1 }

// child returns the context of the code that a call leads to.
func (t *trie) child(parent nodeID, call uint64) nodeID {
	if parent != 0 {
		first := t.nodes[parent-1].firstChild
		if first == 0 {
			first = t.add(parent, call)
			t.nodes[parent-1].firstChild = first
		}
		if t.nodes[first-1].call == call {
			return first
		}
	}
	id, added := t.children.at(uint64(parent), call)
	if added {
		*id = t.add(parent, call)
	}
	return *id
}

func (t *trie) add(parent nodeID, call uint64) nodeID {
	t.nodes = grow.Append(t.nodes, node{call: call, parent: parent})
	return nodeID(len(t.nodes))
}

// reset frees the numbers of all contexts.
func (t *trie) reset() {
	t.nodes = t.nodes[:0]
	t.children.reset()
}

// A keyMaker makes the strings of [Context.callers]. If it is asked for contexts
// from the highest number down, most are the beginning of the last string.
type keyMaker struct {
	trie *trie

	key  string // the last one that was made,
	node nodeID // shortened to this context

	calls []uint64
	bytes []byte
}

func (m *keyMaker) of(id nodeID) string {
	for m.node > id {
		m.node = m.trie.nodes[m.node-1].parent
		m.key = m.key[:len(m.key)-callerSize]
	}
	if m.node == id {
		return m.key
	}
	m.calls = m.calls[:0]
	for at := id; at != 0; at = m.trie.nodes[at-1].parent {
		m.calls = append(m.calls, m.trie.nodes[at-1].call)
	}
	slices.Reverse(m.calls)
	m.bytes = appendKey(m.bytes[:0], m.calls)
	m.key = string(m.bytes)
	m.node = id
	return m.key
}
