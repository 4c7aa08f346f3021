package mmap

// A Window is a stretch of runtime addresses that differ from a binary's
// link-time addresses by one constant. Most addresses in a profile lie in the
// same window as the one before, so a cached window saves nearly every look-up.
// It holds for as long as the [Space] that its mapping came from stays equal.
//
// A Window is a plain, comparable value. The zero value translates nothing.
type Window struct {
	// First and Last are the ends of the stretch, both included.
	First, Last Addr

	bias  uint64 // addr - vaddr
	valid bool
}

func (w Window) contains(addr Addr) bool { return w.First <= addr && addr <= w.Last && w.valid }

// Vaddr returns the link-time address of addr, if it lies in the window.
func (w Window) Vaddr(addr Addr) (Vaddr, bool) {
	if !w.contains(addr) {
		return 0, false
	}
	return Vaddr(uint64(addr) - w.bias), true
}

// Addr is the inverse of [Window.Vaddr].
func (w Window) Addr(vaddr Vaddr) (Addr, bool) {
	if addr := Addr(uint64(vaddr) + w.bias); w.contains(addr) {
		return addr, true
	}
	return 0, false
}
