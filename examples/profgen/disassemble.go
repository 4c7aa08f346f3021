package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
)

// A listing prints instructions, each with its frames from the innermost, as
// name:line offset.discriminator.
type listing struct {
	command
	bin    *elfload.File
	out    *bufio.Writer
	probes map[uint64][]*elfload.Probe // of the current symbol
}

func (c command) listInstructions(ctx context.Context, bin *elfload.File) error {
	l := listing{command: c, bin: bin, out: bufio.NewWriter(c.Out)}
	wantsAll := len(c.functions) == 0
	wanted := wantsAll
	missing := slices.Clone(c.functions)
	for inst := range bin.Insts(0, math.MaxUint64) {
		symbols := slices.Collect(bin.SymbolsIn(inst.Addr, inst.Addr+1))
		if len(symbols) > 0 {
			// A function begins here.
			isThisFunction := func(query string) bool { return anyHasName(symbols, query) }
			wanted = wantsAll || slices.ContainsFunc(c.functions, isThisFunction)
			missing = slices.DeleteFunc(missing, isThisFunction)
			if err := cmp.Or(ctx.Err(), l.out.Flush()); err != nil {
				return err
			}
		}
		if wanted {
			if err := errors.Join(l.heading(symbols), l.line(inst)); err != nil {
				return err
			}
		}
	}
	if len(missing) > 0 {
		err := fmt.Errorf("%s has no function %s", bin.Name(), strings.Join(missing, " or "))
		return errors.Join(l.out.Flush(), err)
	}
	return errors.Join(l.out.Flush(), bin.Err())
}

// anyHasName reports whether a query names one of the symbols, with or without
// the suffixes that compilers add.
func anyHasName(symbols []elfload.Symbol, query string) bool {
	return slices.ContainsFunc(symbols, func(s elfload.Symbol) bool {
		return elfload.MatchName(s.Name, query) || elfload.MatchName(sampleprof.CanonicalName(s.Name), query)
	})
}

func (l *listing) name(name string) string {
	if l.canonicalNames {
		return sampleprof.CanonicalName(name)
	}
	return name
}

func (l *listing) heading(symbols []elfload.Symbol) error {
	if len(symbols) == 0 {
		return nil
	}
	l.out.WriteByte('\n')
	for _, sym := range symbols {
		name := l.name(sym.Name)
		if readable := elfload.Demangle(name); readable != name {
			fmt.Fprintf(l.out, "; %s\n", readable)
		}
		fmt.Fprintf(l.out, "<%s>:\n", name)
	}
	if !l.showProbes {
		return nil
	}
	return l.loadProbes(symbols[0])
}

// loadProbes indexes the probes of a function and its inlinees by address,
// the outer ones first.
func (l *listing) loadProbes(sym elfload.Symbol) error {
	span := elfload.Span{Start: sym.Addr, End: sym.Addr + sym.Size}
	roots, err := l.bin.Probes(&elfload.Func{Name: sym.Name, Spans: []elfload.Span{span}})
	l.probes = make(map[uint64][]*elfload.Probe)
	queue := slices.Clone(roots)
	for len(queue) > 0 {
		node := queue[0]
		queue = append(queue[1:], node.Children...)
		for i, probe := range node.Probes {
			l.probes[probe.Addr] = append(l.probes[probe.Addr], &node.Probes[i])
		}
	}
	return err
}

func (l *listing) line(inst elfload.Inst) error {
	for _, probe := range l.probes[inst.Addr] {
		loc := sampleprof.Location{Line: probe.Index, Discriminator: probe.Discriminator}
		fmt.Fprintf(l.out, "%10s; %v probe %s:%v", "", probe.Kind, probe.Node.Func, loc)
		for node := probe.Node; node.Parent != nil; node = node.Parent {
			fmt.Fprintf(l.out, " @ %s:%d", node.Parent.Func, node.CallIndex)
		}
		l.out.WriteByte('\n')
	}
	frames, err := l.bin.AppendFrames(nil, inst.Addr)
	if err != nil && !errors.Is(err, elfload.ErrNoDebugInfo) {
		return err
	}
	var places []string
	for _, f := range slices.Backward(frames) {
		loc := sampleprof.Location{Line: f.LineOffset(), Discriminator: f.Discriminator}
		places = append(places, fmt.Sprintf("%s:%v", l.name(f.Func), loc))
	}
	text := fmt.Sprintf("%8x: %-40s %s", inst.Addr, l.bin.InstText(inst), strings.Join(places, " @ "))
	fmt.Fprintln(l.out, strings.TrimRight(text, " "))
	return nil
}
