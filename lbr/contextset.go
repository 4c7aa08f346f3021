package lbr

import (
	"slices"
	"strings"
)

// A contextSet has one context for each chain of callers. Deep call stacks make
// many contexts with long keys, which are costly to hash and to sort. So the set
// is a list that stays sorted where it can, and gets an index only once a context
// is asked for out of order. The zero value is empty.
type contextSet struct {
	list       []*Context // only ever appended to or replaced, so a loop over it may add contexts
	index      map[string]*Context
	isUnsorted bool
}

func byCallers(x, y *Context) int { return strings.Compare(x.callers, y.callers) }

// newContextSet takes over a list of contexts, and adds up those with equal callers.
func newContextSet(list []*Context) contextSet {
	slices.SortFunc(list, byCallers)
	distinct := list[:0]
	for rest := list; len(rest) > 0; {
		first := rest[0]
		n := 1
		for n < len(rest) && rest[n].callers == first.callers {
			n++
		}
		if n > 1 {
			first.items = sumOf(rest[:n])
		}
		distinct = append(distinct, first)
		rest = rest[n:]
	}
	clear(list[len(distinct):])
	return contextSet{list: distinct}
}

// sorted returns the contexts in order. The caller must not change the slice.
func (s *contextSet) sorted() []*Context {
	if s.isUnsorted {
		return slices.SortedFunc(slices.Values(s.list), byCallers)
	}
	return slices.Clip(s.list)
}

// at returns the context with a key, which it creates if need be.
func (s *contextSet) at(key []byte) *Context {
	if len(s.list) == 0 {
		return s.add(string(key))
	}
	last := s.list[len(s.list)-1]
	if string(key) == last.callers {
		return last
	}
	isAfterLast := string(key) > last.callers
	if isAfterLast && !s.isUnsorted {
		return s.add(string(key))
	}
	if s.index == nil {
		s.index = make(map[string]*Context, len(s.list))
		for _, x := range s.list {
			s.index[x.callers] = x
		}
	}
	if x := s.index[string(key)]; x != nil {
		return x
	}
	s.isUnsorted = true
	return s.add(string(key))
}

func (s *contextSet) add(key string) *Context {
	x := &Context{callers: key}
	s.list = append(s.list, x)
	if s.index != nil {
		s.index[key] = x
	}
	return x
}

// clone returns an equal set, which shares nothing with s that can change.
func (s *contextSet) clone() contextSet {
	list := make([]*Context, 0, len(s.list))
	for _, x := range s.sorted() {
		list = append(list, &Context{callers: x.callers, items: x.items.clone()})
	}
	return contextSet{list: list}
}

// addAll adds the counts of other, and shares nothing with it that can change.
func (s *contextSet) addAll(other *contextSet) {
	if len(s.list) == 0 {
		*s = other.clone()
		return
	}
	if len(other.list)*smallPart < len(s.list) {
		for _, y := range other.list {
			s.at([]byte(y.callers)).items.addAll(&y.items)
		}
		return
	}
	own := s.sorted()
	sum := make([]*Context, 0, len(own)+len(other.list))
	for _, y := range other.sorted() {
		for len(own) > 0 && own[0].callers < y.callers {
			sum = append(sum, own[0])
			own = own[1:]
		}
		if len(own) > 0 && own[0].callers == y.callers {
			own[0].items.addAll(&y.items)
		} else {
			x := &Context{callers: y.callers}
			x.items.addAll(&y.items)
			sum = append(sum, x)
		}
	}
	*s = contextSet{list: append(sum, own...)}
}

// rekey gives each context new callers, and adds up those that become equal.
// change may change the callers that it is given in place.
func (s *contextSet) rekey(change func(x *Context, callers []uint64) []uint64) {
	list := slices.Clone(s.sorted())
	var callers []uint64
	var key []byte
	// Backwards, a context comes after the deeper ones that begin with it. Its new
	// key is then mostly the beginning of the last one made.
	var lastKey string
	for _, x := range slices.Backward(list) {
		callers = appendCallers(callers[:0], x.callers)
		key = appendKey(key[:0], change(x, callers))
		switch {
		case string(key) == x.callers:
		case len(key) <= len(lastKey) && string(key) == lastKey[:len(key)]:
			x.callers = lastKey[:len(key)]
		default:
			lastKey = string(key)
			x.callers = lastKey
		}
	}
	*s = newContextSet(list)
}
