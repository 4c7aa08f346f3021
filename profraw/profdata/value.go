package profdata

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// siteKinds are a function's sites, indexed by [profraw.ValueKind].
type siteKinds = [wire.NumKinds][]profraw.Site

func (fn *Function) kinds() siteKinds {
	return siteKinds{fn.Sites.Calls, fn.Sites.Sizes, fn.Sites.VTables}
}

func (fn *Function) setKinds(k siteKinds) {
	fn.Sites.Calls = k[profraw.CallValues]
	fn.Sites.Sizes = k[profraw.SizeValues]
	fn.Sites.VTables = k[profraw.VTableValues]
}

// clone returns a copy of fn that shares no memory with it.
func (fn *Function) clone() Function {
	c := Function{Name: fn.Name, Hash: fn.Hash, Counters: slices.Clone(fn.Counters), Bitmap: slices.Clone(fn.Bitmap)}
	kinds := fn.kinds()
	for kind := range kinds {
		kinds[kind] = slices.Clone(kinds[kind])
		for i, site := range kinds[kind] {
			kinds[kind][i] = slices.Clone(site)
		}
	}
	c.setKinds(kinds)
	return c
}

func (p *Profile) eachValue(kind profraw.ValueKind, visit func(*profraw.Value)) {
	for i := range p.Functions {
		for _, site := range p.Functions[i].Sites.Of(kind) {
			for j := range site {
				visit(&site[j])
			}
		}
	}
}

// number returns what stands for v in an indexed file.
func number(kind int, v profraw.Value) uint64 {
	if v.Name == "" || profraw.ValueKind(kind) == profraw.SizeValues {
		return v.Value
	}
	return symname.GUID(v.Name)
}

// nameTargets turns hashes into the names that are known for them.
func (p *Profile) nameTargets(kind profraw.ValueKind, names map[uint64]string) {
	p.eachValue(kind, func(v *profraw.Value) {
		v.Name = cmp.Or(v.Name, names[v.Value])
		if v.Name != "" {
			v.Value = 0
		}
	})
}

func hotterFirst(a, b profraw.Value) int { return cmp.Compare(b.Count, a.Count) }

// byValue orders the values of a site whose targets are all hashes. Several
// unknown targets share the hash 0; they pair off hottest with hottest, which
// makes a sum independent of the order of its terms.
func byValue(a, b profraw.Value) int {
	return cmp.Or(cmp.Compare(a.Value, b.Value), hotterFirst(a, b))
}

// addSorted appends the sum of two sites, which are in the order of byValue.
func addSorted(sum, a, b profraw.Site) profraw.Site {
	for len(a) > 0 && len(b) > 0 {
		switch x, y := a[0], b[0]; {
		case x.Value < y.Value:
			sum = append(sum, x)
			a = a[1:]
		case x.Value > y.Value:
			sum = append(sum, y)
			b = b[1:]
		default:
			x.Name = cmp.Or(x.Name, y.Name)
			x.Count = sat.Add(x.Count, y.Count)
			sum = append(sum, x)
			a = a[1:]
			b = b[1:]
		}
	}
	return append(append(sum, a...), b...)
}

// coalesce adds up the equal values of a sorted site. LLVM refuses a size that
// is there twice, though not a target.
func coalesce(site profraw.Site) profraw.Site {
	out := site[:0]
	for _, v := range site {
		if last := len(out) - 1; last >= 0 && out[last].Value == v.Value {
			out[last].Count = sat.Add(out[last].Count, v.Count)
		} else {
			out = append(out, v)
		}
	}
	return out
}

// repeatsValue reports whether two values of a site are equal.
func repeatsValue(site profraw.Site) bool {
	if len(site) < 2 {
		return false
	}
	distinct := coalesce(slices.SortedFunc(slices.Values(site), byValue))
	return len(distinct) < len(site)
}

// nameHashes remembers the hashes of names that come up again and again.
type nameHashes map[string]uint64

func (h nameHashes) of(name string) uint64 {
	hash, ok := h[name]
	if !ok {
		hash = symname.GUID(name)
		h[name] = hash
	}
	return hash
}
