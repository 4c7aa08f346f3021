package fit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/sat"
)

// A ledger adds up what is lost, by the function that is to blame.
type ledger struct {
	total     uint64
	unchecked uint64
	losses    map[guid]*Function
}

func newLedger(total uint64) *ledger {
	return &ledger{total: total, losses: make(map[guid]*Function)}
}

// lose books weight that is lost through a whole function. It returns nil if there is none.
func (l *ledger) lose(id guid, name string, reason Reason, weight uint64) *Function {
	if weight == 0 {
		return nil
	}
	f := l.losses[id]
	if f == nil {
		f = &Function{Name: name, Reason: reason}
		l.losses[id] = f
	}
	f.Reason = min(f.Reason, reason)
	f.Lost = sat.Add(f.Lost, weight)
	return f
}

// loseAt books weight that is lost because a line has moved.
func (l *ledger) loseAt(id guid, name string, m move, weight uint64) {
	isFirst := l.losses[id] == nil
	f := l.lose(id, name, Moved, weight)
	if f != nil && (isFirst || cmp.Or(cmp.Compare(int(m.line), f.Line), cmp.Compare(int(m.shift), f.Shift)) < 0) {
		f.Line = int(m.line)
		f.Shift = int(m.shift)
	}
}

// missing returns the functions that lose weight because a program lacks them.
func (l *ledger) missing(p *program) map[guid]bool {
	ids := make(map[guid]bool)
	for id := range l.losses {
		if p.functions[id] == nil {
			ids[id] = true
		}
	}
	return ids
}

func (l *ledger) report(p *program) *Report {
	r := &Report{Kind: p.kind, Total: l.total, Unchecked: l.unchecked, Stale: []Function{}}
	var lost, lostBySuffix uint64
	for id, f := range l.losses {
		if code := p.functions[id]; code != nil && p.names.hashed {
			f.Name = code.name
		}
		if f.Reason != Moved {
			f.Line = 0
			f.Shift = 0
		}
		if stem, _ := splitUnique(f.Name); f.Reason == Gone && p.nearMisses[stem] {
			lostBySuffix = sat.Add(lostBySuffix, f.Lost)
		}
		lost = sat.Add(lost, f.Lost)
		r.Stale = append(r.Stale, *f)
	}
	slices.SortFunc(r.Stale, func(a, b Function) int {
		return cmp.Or(cmp.Compare(b.Lost, a.Lost), strings.Compare(a.Name, b.Name))
	})
	r.Fitting = r.Total - min(lost, r.Total)
	r.Share = float64(r.Fitting) / float64(r.Total)

	if lostBySuffix > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%s is in functions that are there with another .__uniq suffix, "+
			"or with none; give the compiler the same paths of source files in both builds, and have unique names "+
			"in both or in neither (-funique-internal-linkage-names and -fpseudo-probe-for-profiling turn them on)",
			percentage(lostBySuffix, r.Total)))
	}
	if r.Unchecked > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%s is taken to fit by name alone, in functions without lines to compare",
			percentage(r.Unchecked, r.Total)))
	}
	return r
}
