package profgen

import (
	"slices"

	"github.com/pgokit/pgokit/mmap"
)

// spaces is all that was mapped for one process at one moment.
type spaces struct{ user, kernel mmap.Space }

// A view is one worker's cache of the windows of some spaces.
type view struct {
	spaces
	registry *registry
	windows  []*window      // those hit lately come first
	code     []mmap.Mapping // the user's executable file mappings, once asked for
}

const (
	maxWindows = 32  // in a view
	maxViews   = 256 // in a worker; they keep ended processes in memory
)

// find returns the window that holds addr.
func (v *view) find(addr uint64) *window {
	for i, w := range v.windows {
		if w.holds(addr) {
			if i > 0 {
				v.windows[i], v.windows[i-1] = v.windows[i-1], w
			}
			return w
		}
	}
	w := new(v.resolve(mmap.Addr(addr)))
	v.windows = append(v.windows[:min(len(v.windows), maxWindows-1)], w)
	return w
}

func (v *view) resolve(addr mmap.Addr) window {
	if m, ok := v.user.Find(addr); ok {
		return v.registry.resolve(m, addr)
	}
	var w window
	if m, ok := v.kernel.Find(addr); ok {
		w = v.registry.resolve(m, addr)
	} else {
		first, last := v.kernel.Gap(addr)
		w.first, w.span = uint64(first), uint64(last-first)
	}
	// Old recordings have the kernel from address 0, under every process.
	first, last := v.user.Gap(addr)
	end := min(w.first+w.span, uint64(last))
	w.first = max(w.first, uint64(first))
	w.span = end - w.first
	return w
}

// codeMappings returns the mappings that a file offset may belong to.
func (v *view) codeMappings() []mmap.Mapping {
	if v.code == nil {
		v.code = slices.DeleteFunc(slices.AppendSeq([]mmap.Mapping{}, v.user.Mappings()), func(m mmap.Mapping) bool {
			return m.Perm&mmap.Exec == 0 || m.IsAnonymous()
		})
	}
	return v.code
}

// callBefore returns the target's call that ends at a runtime address, with
// the window of that address.
func (v *view) callBefore(addr uint64) (call uint64, w *window, ok bool) {
	if w = v.find(addr); w.claim != nil {
		call, ok = w.claim.target.bin.CallBefore(addr + w.delta)
	}
	return call, w, ok
}
