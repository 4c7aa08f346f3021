package sampleprof_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof"
)

func TestWriteGivesLLVMsBytes(t *testing.T) {
	for name, opts := range map[string]*sampleprof.WriteOptions{
		"lines.text":    asText,
		"probes.text":   asText,
		"contexts.text": asText,
		"lines.bin":     asBinary,
		"lines.ext":     nil,
		"vtables.ext":   nil,
		"lines.md5":     {MD5: true},
	} {
		source, _, _ := strings.Cut(name, ".")
		got := encode(t, parse(t, fixture(t, source+".txt")), opts)
		want := fixture(t, "llvm/"+name)
		if !bytes.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	forEach(t, allKinds, 15, func(t *testing.T, g generator) {
		p := g.profile()
		p.Flags |= sampleprof.Partial
		p.AddSymbols("b", "a b", "b")
		checkEqual(t, parse(t, encode(t, p, nil)), p)
		checkEqual(t, parse(t, encode(t, p, &sampleprof.WriteOptions{Compress: true, MD5: true})), hashed(t, p))

		p.Flags &^= sampleprof.Partial | sampleprof.FlowSensitive
		p.ClearSymbols()
		for _, p := range []*sampleprof.Profile{p, hashed(t, p)} {
			checkEqual(t, parse(t, encode(t, p, asText)), p)
			if g.kind == lines {
				checkEqual(t, parse(t, encode(t, p, asBinary)), p)
			}
		}
	})
}

func TestEmptyProfileKeepsItsKind(t *testing.T) {
	for _, k := range allKinds {
		p := &sampleprof.Profile{Flags: k.flags | sampleprof.MD5Names}
		checkEqual(t, parse(t, encode(t, p, &sampleprof.WriteOptions{Compress: true})), p)
	}
}

// LLVM 22 would write site 2 twice, read that as twice the counts, and drop site 9.
func TestTextHasEachVTableSiteOnce(t *testing.T) {
	p := parse(t, fixture(t, "llvm/vtables.text"))
	p.Function("draw").AddVTable(line(9), "_ZTV5Label", 1)
	checkText(t, p, string(fixture(t, "vtables.txt"))+" 9: vtables _ZTV5Label:1 \n")
}

func TestOmitVTables(t *testing.T) {
	p := parse(t, fixture(t, "vtables.txt"))
	for _, format := range []sampleprof.Format{sampleprof.ExtBinary, sampleprof.Text} {
		data := encode(t, p, &sampleprof.WriteOptions{Format: format, OmitVTables: true})
		if bytes.Contains(data, []byte("_ZTV")) {
			t.Errorf("%v still names a vtable: %q", format, data)
		}
		checkEqual(t, parse(t, data), parse(t, encode(t, p, asBinary)))
	}
}

// uses are the ways in which a profile can hold a name.
var uses = map[string]func(p *sampleprof.Profile, name string){
	"function": func(p *sampleprof.Profile, name string) { p.AddFunction(name) },
	"callee": func(p *sampleprof.Profile, name string) {
		p.AddFunction("f").AddCall(line(1), name, 2)
		p.AddFunction("f").AddCall(line(1), "g", 1)
	},
	"inlinee": func(p *sampleprof.Profile, name string) { p.AddFunction("f").AddInlinee(line(1), name) },
	"vtable":  func(p *sampleprof.Profile, name string) { p.AddFunction("f").AddVTable(line(1), name, 1) },
	"context": func(p *sampleprof.Profile, name string) {
		p.AddContext([]sampleprof.Frame{{Func: name, Location: line(1)}, {Func: name}})
	},
}

var hostileNames = []string{
	"", " ", " a", "a ", "a b", "a  b", "\ta", "a\t", ":", ":a", "a:", "a:1", "a:1 b", "a :1", "a:1:2", "a::b",
	"[a", "a]", "[a]",
	"a @ b", "a @", "@ a", "#a", "!Flat", "vtables", "vtables a", "7", "007", "7up", "-7", "a\nb:1:1", "a\rb", "a\x00b",
	"\xff", "\xff\xfea", "\xef\xbb\xbfa", "é", "adcg*704", "PERFILE2", extMagic,
}

// checkName checks that name either survives each format, or is refused.
func checkName(t *testing.T, name string) {
	for use, add := range uses {
		p := new(sampleprof.Profile)
		add(p, name)
		for _, opts := range []*sampleprof.WriteOptions{{}, asText, asBinary} {
			var b bytes.Buffer
			err := p.Write(&b, opts)
			switch {
			case err == nil && (use != "vtable" || opts != asBinary):
				got := parse(t, b.Bytes())
				got.Flags &^= sampleprof.MD5Names // inferred if the only name is a large number
				checkEqual(t, got, p)
			case err != nil && (!errors.Is(err, sampleprof.ErrUnsupported) || b.Len() > 0):
				t.Errorf("%v with %s %q: %v after %d bytes, want ErrUnsupported and none",
					opts.Format, use, name, err, b.Len())
			case err != nil && opts.Format == sampleprof.ExtBinary && name != "" && !strings.Contains(name, "\x00"):
				t.Errorf("extbinary refuses %s %q: %v", use, name, err)
			}
		}
	}
}

func TestHostileNames(t *testing.T) {
	for _, name := range hostileNames {
		checkName(t, name)
	}
}

// Each name that the text writer lets through must mean the same to LLVM.
func TestLLVMReadsOddNames(t *testing.T) {
	for use, add := range uses {
		if use == "vtable" {
			continue // as for a callee
		}
		p := new(sampleprof.Profile)
		for _, name := range hostileNames {
			alone := new(sampleprof.Profile)
			add(alone, name)
			if alone.Write(io.Discard, asText) == nil {
				add(p, name)
			}
		}
		checkEqual(t, parse(t, llvmMerge(t, "--extbinary", save(t, p, asText))), p)
	}
}

func TestWriteRefuses(t *testing.T) {
	for _, tt := range []struct {
		name, source string
		change       func(*sampleprof.Profile)
		opts         *sampleprof.WriteOptions
	}{
		{"contexts in binary", "contexts.txt", func(*sampleprof.Profile) {}, asBinary},
		{"probes in binary", "probes.txt", func(*sampleprof.Profile) {}, asBinary},
		{"unknown format", "lines.txt", func(*sampleprof.Profile) {}, &sampleprof.WriteOptions{Format: 9}},
		{"contexts without their flag", "contexts.txt", func(p *sampleprof.Profile) { p.Flags = 0 }, nil},
		{
			"line over 16 bits", "lines.txt",
			func(p *sampleprof.Profile) { p.Function("main").AddSamples(line(1<<16), 1) }, nil,
		},
		{"NUL in a symbol", "lines.txt", func(p *sampleprof.Profile) { p.AddSymbols("a\x00b") }, nil},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := parse(t, fixture(t, tt.source))
			tt.change(p)
			path := testenv.WriteFile(t, "out", []byte("old"))
			if err := p.WriteFile(path, tt.opts); !errors.Is(err, sampleprof.ErrUnsupported) {
				t.Errorf("WriteFile = %v, want ErrUnsupported", err)
			}
			files, err := os.ReadDir(filepath.Dir(path))
			if got := testenv.ReadFile(t, path); err != nil || len(files) != 1 || string(got) != "old" {
				t.Errorf("left %v (%v) with content %q, want only the old file", files, err, got)
			}
		})
	}
}

func TestWritePassesOnIOErrors(t *testing.T) {
	r, w := io.Pipe()
	must(t, r.Close())
	for _, opts := range []*sampleprof.WriteOptions{{}, asText, asBinary} {
		if err := parse(t, fixture(t, "lines.txt")).Write(w, opts); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("Write(%v) = %v, want the writer's error", opts.Format, err)
		}
	}
}
