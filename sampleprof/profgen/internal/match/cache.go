package match

import "github.com/pgokit/pgokit/mmap"

// Spaces are all that was mapped for one process at one moment.
type Spaces struct{ User, Kernel mmap.Space }

// A Cache holds the windows of some spaces that one goroutine has used lately.
type Cache struct {
	Spaces

	matcher *Matcher
	windows []*Window      // those that are hit often come first
	code    []mmap.Mapping // the result of CodeMappings, or nil before it is asked for
}

// maxWindows bounds the linear search of a Cache.
const maxWindows = 32

// NewCache returns an empty Cache.
func (m *Matcher) NewCache(spaces Spaces) *Cache { return &Cache{Spaces: spaces, matcher: m} }

// Find returns the window that holds addr, which must not be changed.
func (c *Cache) Find(addr uint64) *Window {
	for i, w := range c.windows {
		if w.Holds(addr) {
			if i > 0 {
				c.windows[i], c.windows[i-1] = c.windows[i-1], w
			}
			return w
		}
	}
	w := new(c.lookUp(mmap.Addr(addr)))
	kept := min(len(c.windows), maxWindows-1)
	c.windows = append(c.windows[:kept], w)
	return w
}

func (c *Cache) lookUp(addr mmap.Addr) Window {
	if m, ok := c.User.Find(addr); ok {
		return c.userWindow(m, addr)
	}
	var w Window
	if m, ok := c.Kernel.Find(addr); ok {
		w = c.matcher.window(m, addr)
	} else {
		first, last := c.Kernel.Gap(addr)
		w = Window{First: uint64(first), Span: uint64(last - first)}
	}
	// Old recordings have the kernel from address 0, under every process. So the
	// window is cut to where the process has nothing of its own.
	gapFirst, gapLast := c.User.Gap(addr)
	last := min(w.First+w.Span, uint64(gapLast))
	w.First = max(w.First, uint64(gapFirst))
	w.Span = last - w.First
	for rival := w.Rival; rival != nil; rival = rival.Rival {
		rival.First = w.First
		rival.Span = w.Span
	}
	return w
}

func (c *Cache) userWindow(m mmap.Mapping, addr mmap.Addr) Window {
	w := c.matcher.window(m, addr)
	if !mayHoldMovedText(m) || w.Candidate != nil && !w.Candidate.isGuess() {
		return w
	}
	return c.matcher.movedWindow(c.User, m, addr, w)
}

// CodeMappings returns the process's executable mappings of files.
func (c *Cache) CodeMappings() []mmap.Mapping {
	if c.code != nil {
		return c.code
	}
	c.code = []mmap.Mapping{}
	for m := range c.User.Mappings() {
		if m.Perm&mmap.Exec != 0 && !m.IsAnonymous() {
			c.code = append(c.code, m)
		}
	}
	return c.code
}
