package lbr

import (
	"iter"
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

// contextsOf returns a context for each node that has entries. It goes through them twice.
func (t *trie) contextsOf(all iter.Seq2[nodeID, entry]) []*Context {
	// The entries lie in one slice, in the order of their nodes. starts first counts
	// each node's, then marks where they end, and so ends up where they start.
	starts := make([]uint32, t.len()+1)
	numContexts := 0
	for node := range all {
		if starts[node] == 0 {
			numContexts++
		}
		starts[node]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	entries := make([]entry, starts[t.len()])
	for node, e := range all {
		starts[node]--
		entries[starts[node]] = e
	}

	contexts := make([]*Context, 0, numContexts+1) // The caller may have one more.
	keys := keyMaker{trie: t}
	for node := t.len() - 1; node >= 0; node-- {
		if own := entries[starts[node]:starts[node+1]]; len(own) > 0 {
			x := &Context{callers: keys.of(nodeID(node)), items: itemCounts{sorted: sortEntries(own)}}
			contexts = append(contexts, x)
		}
	}
	return contexts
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
