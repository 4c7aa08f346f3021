package profraw

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// A Value is something seen at a site, and how often. It is comparable.
type Value struct {
	// Name is the function or virtual table that the value points to. It is
	// empty for a size, and for a target that the profile does not know, such
	// as a function of another module. When writing, a name overrules Value.
	Name string

	// Value is a size, or a target's address. Package profdata has no
	// addresses: there a target's Value is 0, unless only the hash of its name
	// is known, and then it is that hash.
	Value uint64

	Count uint64
}

// A Site is the values seen at one instruction. A file holds at most 255.
type Site []Value

// Sites are a function's value sites, in the compiler's order. A site that
// never ran is there too, and empty. The zero value has no sites.
type Sites struct {
	_ [0]func()

	Calls   []Site // targets of indirect calls
	Sizes   []Site // sizes given to memcpy, memset and their like
	VTables []Site // virtual tables of the objects in virtual calls
}

// A ValueKind selects a field of [Sites]. The numbers are those in the files,
// and more may be added.
type ValueKind int

// The kinds of values.
const (
	CallValues ValueKind = iota
	SizeValues
	VTableValues
)

// String returns the kind's name, such as "indirect call".
func (k ValueKind) String() string {
	return enumName(k, "indirect call", "memory operation size", "vtable")
}

func enumName[E ~int](e E, names ...string) string {
	if e < 0 || int(e) >= len(names) {
		return fmt.Sprintf("%T(%d)", e, int(e))
	}
	return names[e]
}

// Of returns the sites of one kind, or nil if the kind is unknown.
func (s *Sites) Of(kind ValueKind) []Site {
	if kind < 0 || kind >= wire.NumKinds {
		return nil
	}
	return s.byKind()[kind]
}

func (s *Sites) byKind() [wire.NumKinds][]Site {
	return [...][]Site{s.Calls, s.Sizes, s.VTables}
}

func sitesOf(kinds [wire.NumKinds][]Site) Sites {
	return Sites{Calls: kinds[CallValues], Sizes: kinds[SizeValues], VTables: kinds[VTableValues]}
}

// A targetIndex names what the addresses in one profile's values point to.
type targetIndex struct {
	functions map[uint64]string // only the addresses that are values
	vtables   []VTable          // by address
}

func (x *targetIndex) fill(p *Profile) {
	if x.functions == nil {
		x.functions = map[uint64]string{}
	}
	clear(x.functions)
	for i := range p.Functions {
		for _, site := range p.Functions[i].Sites.Calls {
			for _, v := range site {
				x.functions[v.Value] = ""
			}
		}
	}
	// Of functions that the linker folded into one, the first gives the name.
	for i := range p.Functions {
		if fn := &p.Functions[i]; fn.Address != 0 {
			if name, ok := x.functions[fn.Address]; ok && name == "" {
				x.functions[fn.Address] = fn.Name
			}
		}
	}
	x.vtables = append(x.vtables[:0], p.VTables...)
	x.vtables = slices.DeleteFunc(x.vtables, func(t VTable) bool { return t.Address == 0 })
	slices.SortStableFunc(x.vtables, func(s, t VTable) int { return cmp.Compare(s.Address, t.Address) })
}

func (x *targetIndex) name(kind ValueKind, address uint64) string {
	switch kind {
	case CallValues:
		return x.functions[address]
	case VTableValues:
		// Objects point into the middle of their table.
		i, exact := slices.BinarySearchFunc(x.vtables, address, func(t VTable, a uint64) int {
			return cmp.Compare(t.Address, a)
		})
		if !exact {
			i--
		}
		if i >= 0 && address-x.vtables[i].Address < uint64(x.vtables[i].Size) {
			return x.vtables[i].Name
		}
	}
	return ""
}

// eachValue calls visit for every value of p.
func eachValue(p *Profile, visit func(ValueKind, *Value)) {
	for i := range p.Functions {
		for kind, sites := range p.Functions[i].Sites.byKind() {
			for _, site := range sites {
				for j := range site {
					visit(ValueKind(kind), &site[j])
				}
			}
		}
	}
}

// placeTargets makes each named value of p hold an address that reads back as
// that name. A function that has no address gets an unused one.
func placeTargets(p *Profile) (err error) {
	var index targetIndex
	index.fill(p)
	functions := map[string]*Function{}
	used := map[uint64]bool{}
	for i := range p.Functions {
		fn := &p.Functions[i]
		used[fn.Address] = true
		if first := functions[fn.Name]; first == nil || first.Address == 0 {
			functions[fn.Name] = fn
		}
	}
	vtables := map[string]uint64{}
	for _, t := range index.vtables {
		if t.Size > 0 {
			vtables[t.Name] = t.Address
		}
	}
	var lastFree uint64
	freeAddress := func() uint64 {
		const functionAlignment = 16
		for {
			lastFree += functionAlignment
			if _, isValue := index.functions[lastFree]; !isValue && !used[lastFree] {
				return lastFree
			}
		}
	}
	eachValue(p, func(kind ValueKind, v *Value) {
		if v.Name == "" || v.Name == index.name(kind, v.Value) {
			return
		}
		switch fn := functions[v.Name]; {
		case kind == CallValues && fn != nil:
			if fn.Address == 0 {
				fn.Address = freeAddress()
			}
			v.Value = fn.Address
		case kind == VTableValues && vtables[v.Name] != 0:
			v.Value = vtables[v.Name]
		case err == nil:
			err = invalidf("a value at a %v site names %q, which the profile does not place; "+
				"add it, or clear the value's Name", kind, v.Name)
		}
	})
	return err
}
