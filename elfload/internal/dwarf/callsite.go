package dwarf

import "slices"

// The tags of a call, in DWARF 5 and in the GNU extension before it.
const (
	tagCallSite    = 0x48
	tagGNUCallSite = 0x4109
)

// callAttrs puts the attributes of DWARF 5's entry where those of GNU's are. Nothing but
// folded code needs them, so they have no room of their own in an entry.
var callAttrs = map[uint64]attr{
	0x7d: atReturnPC,
	0x7f: atOrigin, // DW_AT_call_origin
	0x81: atCallPC,
}

const (
	atReturnPC = atLowPC  // DW_AT_call_return_pc
	atCallPC   = atHighPC // DW_AT_call_pc, which a tail call may have instead
)

// A callSite is a call or a tail call. Either address may be 0, and the callee "".
type callSite struct {
	addr, next uint64
	callee     string
}

// Callee returns the function that the source calls in the instruction from addr up to
// next, or "" if that is not recorded. If the instruction is in shared code, caller
// says whose call is meant. Otherwise it is nil.
func (x *TwinFinder) Callee(addr, next uint64, caller *Definition) (string, error) {
	fn, err := x.data.functionAt(addr)
	if fn == nil {
		return "", err
	}
	if caller != nil && !caller.fn.isTombstoned() {
		fn = caller.fn
	}
	sites, err := x.callSitesOf(fn)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(sites, func(s callSite) bool { return s.addr == addr || s.next == next })
	if i < 0 {
		return "", nil
	}
	if caller == nil || !caller.fn.isTombstoned() {
		return sites[i].callee, nil
	}
	// The caller's entries have lost their addresses, but the same code has its calls in the same order.
	own, err := x.callSitesOf(caller.fn)
	if len(own) != len(sites) {
		return "", err
	}
	return own[i].callee, nil
}

func (x *TwinFinder) callSitesOf(fn *function) ([]callSite, error) {
	if sites, ok := x.callSites[fn]; ok {
		return sites, nil
	}
	u := fn.unit
	abbrevs, err := x.callAbbrevsOf(u)
	if err != nil {
		return nil, err
	}
	var sites []callSite
	var e entry
	r := u.entries(fn.offset)
	for a := range r.subtree {
		if abbrevs[a.code] == nil {
			r.skip(a)
			continue
		}
		r.read(abbrevs[a.code], &e)
		site, err := u.callSiteOf(&e)
		r.Fail(err)
		sites = append(sites, site)
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	x.callSites[fn] = sites
	return sites, nil
}

func (u *unit) callSiteOf(e *entry) (site callSite, err error) {
	if e.has(atCallPC) {
		site.addr, err = u.address(e.values[atCallPC])
	}
	if e.has(atReturnPC) && err == nil {
		site.next, err = u.address(e.values[atReturnPC])
	}
	if !e.has(atOrigin) || err != nil {
		return site, err
	}
	callee, err := u.declOf(e, 0)
	if err != nil {
		return site, err
	}
	site.callee = callee.name
	return site, nil
}

// callAbbrevsOf returns a unit's abbreviations of calls by their codes, with callAttrs.
func (x *TwinFinder) callAbbrevsOf(u *unit) (map[uint64]*abbrev, error) {
	if abbrevs, ok := x.callAbbrevs[u]; ok {
		return abbrevs, nil
	}
	abbrevs := make(map[uint64]*abbrev)
	c := u.file.Abbrev.At(u.abbrevOffset)
	var a abbrev
	for start := c.Offset(); a.read(&c, u.format); start = c.Offset() {
		if a.tag != tagCallSite && a.tag != tagGNUCallSite {
			continue
		}
		again := u.file.Abbrev.At(start)
		again.ULEB() // code
		again.ULEB() // tag
		again.U8()   // whether it has children
		for i := range a.attrs {
			if known, ok := callAttrs[again.ULEB()]; ok {
				a.attrs[i].attr = known
			}
			if readForm(&again) == formImplicitConst {
				again.SLEB()
			}
		}
		c.Fail(again.Err())
		abbrevs[a.code] = a.clone()
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	x.callAbbrevs[u] = abbrevs
	return abbrevs, nil
}
