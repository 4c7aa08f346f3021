package profgen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr/perf"
)

// A choice is the event of a recording that counts, and how.
type choice struct {
	event     *perf.Event // nil if there are no samples
	byAddress bool
	samples   uint64
}

// chooseEvent prefers branch stacks that give ranges, and then more samples.
func (p *pass) chooseEvent(origins tally[origin]) (choice, error) {
	opts := p.run.opts
	enough := 2 // entries, to bound a range
	if opts.RequireBranches {
		enough = 1 // its count as a branch is then all that is asked for
	}
	byEvent := make(map[*perf.Event]choice)
	for o, n := range origins {
		c, seen := byEvent[o.event]
		c.byAddress = (c.byAddress || !seen) && (o.branches < enough || !o.event.GivesRanges())
		if c.event = o.event; !o.excluded {
			c.samples = sat.Add(c.samples, n)
		}
		byEvent[o.event] = c
	}
	declared := p.info().Events
	choices := slices.SortedFunc(maps.Values(byEvent), func(a, b choice) int {
		return cmp.Or(
			compareBools(a.byAddress, b.byAddress),
			cmp.Compare(b.samples, a.samples),
			cmp.Compare(a.event.Name, b.event.Name),
			cmp.Compare(slices.Index(declared, a.event), slices.Index(declared, b.event)),
		)
	})
	if len(choices) == 0 {
		return choice{}, nil
	}
	if opts.Event == "" {
		return choices[0], nil
	}
	var names []string
	for _, spelling := range []func(string) string{strings.TrimSpace, withoutModifiers} {
		names = names[:0]
		for _, c := range choices {
			if spelling(c.event.Name) == opts.Event {
				return c, nil
			}
			names = append(names, fmt.Sprintf("%q", c.event.Name))
		}
	}
	if len(choices) == 1 && choices[0].event.Name == "" {
		return choice{}, fmt.Errorf("%w: %s names no events; print it with perf script -F +event", ErrNoEvent, p.name)
	}
	return choice{}, fmt.Errorf("%w: %s has no samples of %q, only of %s", ErrNoEvent, p.name, opts.Event, strings.Join(names, ", "))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// withoutModifiers turns "cycles:up" and "cpu/cycles/up" into "cycles" and
// "cpu/cycles/".
func withoutModifiers(event string) string {
	bare := strings.TrimRight(event, "ukhIGHpPSDWeb")
	switch {
	case strings.HasSuffix(bare, "/"):
		return bare
	case strings.HasSuffix(bare, ":"):
		return strings.TrimSuffix(bare, ":")
	}
	return event
}
