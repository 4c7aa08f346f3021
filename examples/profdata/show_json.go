package main

import (
	"encoding/json"
	"io"

	"github.com/pgokit/pgokit/sampleprof"
)

// These are the shapes of llvm-profdata's JSON for sample profiles.
type (
	jsonFunction struct {
		Name      string         `json:"name"`
		Total     uint64         `json:"total"`
		Head      *uint64        `json:"head,omitempty"`
		Body      []jsonLine     `json:"body,omitempty"`
		Callsites []jsonCallsite `json:"callsites,omitempty"`
	}
	jsonLocation struct {
		Line          uint32 `json:"line"`
		Discriminator uint32 `json:"discriminator,omitempty"`
	}
	jsonLine struct {
		jsonLocation
		Samples uint64 `json:"samples"`
		Calls   []call `json:"calls,omitempty"`
	}
	jsonCallsite struct {
		jsonLocation
		Samples []jsonFunction `json:"samples"`
	}
)

func toJSON(fn *sampleprof.Function) jsonFunction {
	j := jsonFunction{Name: fn.Name(), Total: fn.Total}
	for loc, n := range fn.Lines() {
		j.Body = append(j.Body, jsonLine{jsonLocation(loc), n, hottestCalls(fn, loc)})
	}
	for loc, inlinee := range fn.Inlinees() {
		j.Callsites = append(j.Callsites, jsonCallsite{jsonLocation(loc), []jsonFunction{toJSON(inlinee)}})
	}
	return j
}

func printJSON(w io.Writer, functions []*sampleprof.Function) error {
	list := make([]jsonFunction, len(functions))
	for i, fn := range functions {
		list[i] = toJSON(fn)
		list[i].Head = &fn.Head
	}
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(list)
}
