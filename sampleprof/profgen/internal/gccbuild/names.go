package gccbuild

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// A function is one of the source, as one unit of the debug information has it.
type function struct {
	functionKey
	// symbol is the name of its code without the suffixes of clones, or "" if no body of it ran.
	symbol string

	// isStructor says that it is a constructor or a destructor. If it is described as the one
	// that stands for all variants, C4 or D4, then baseVariant is the name of C2 or D2.
	isStructor  bool
	baseVariant string
}

// A place is a line of a file. That of a function is where it is defined, which the instances of
// a template share.
type place struct {
	file string
	line int
}

// placeOf cleans the path, since units can reach one header in different ways.
func placeOf(file string, line int) place {
	if file != "" {
		file = path.Clean(file)
	}
	return place{file, line}
}

func (f *function) place() place { return placeOf(f.decl.File, f.decl.Line) }

type functionKey struct {
	// described is the name in the debug information. GCC writes no linkage name there for
	// a static function, and for an inlined constructor one that no symbol has.
	described string
	decl      elfload.Decl
}

func (b *builder) function(described string, decl elfload.Decl) *function {
	key := functionKey{described, decl}
	if b.functions[key] == nil {
		base := withVariant(described, '4', '2')
		b.functions[key] = &function{functionKey: key, isStructor: base != "", baseVariant: base}
	}
	return b.functions[key]
}

// withVariant returns the name of another variant of a constructor or destructor, or "" if the
// name is not of the given one.
func withVariant(name string, from, to byte) string {
	// A name that is local to a function begins otherwise, and may hold that function's variant.
	if !strings.HasPrefix(name, "_ZN") {
		return ""
	}
	for i := 1; i < len(name); i++ {
		if name[i] == from && (name[i-1] == 'C' || name[i-1] == 'D') && isOwnVariant(name, i-1) {
			return name[:i] + string(to) + name[i+1:]
		}
	}
	return ""
}

// isOwnVariant reports whether the C or D at an index makes the name a constructor's or a
// destructor's. It may be part of an identifier instead, or of a template's argument. If
// it is the name's own, swapping the two letters puts or takes a tilde outside all brackets.
func isOwnVariant(name string, i int) bool {
	asConstructor := elfload.Demangle(name[:i] + "C" + name[i+1:])
	asDestructor := elfload.Demangle(name[:i] + "D" + name[i+1:])
	depth := 0
	for j := range min(len(asConstructor), len(asDestructor)) {
		switch c := asDestructor[j]; {
		case c != asConstructor[j]:
			return c == '~' && depth == 0
		case c == '<' || c == '(':
			depth++
		case c == '>' || c == ')':
			depth--
		}
	}
	return false
}

// isSame reports whether two functions are one, or variants of one constructor.
func (f *function) isSame(other *function) bool {
	return f == other || f.decl == other.decl && f.decl.Line != 0
}

// entry returns the function's name and file.
func (f *function) entry() gcc.Entry {
	return gcc.Entry{Name: cmp.Or(f.symbol, f.baseVariant, f.described), File: gcc.BaseName(f.decl.File)}
}

// identify finds the symbol and the function of a new body.
func (b *builder) identify(body *body) {
	code := body.code
	entry := code.Spans[0].Start
	decl := elfload.Decl{File: code.File, Line: code.StartLine}
	if frames := b.table.Frames(entry); len(frames) > 0 {
		decl = b.table.AppendDecls(nil, entry, frames)[0]
	}
	body.startLine = decl.Line
	if decl.Line == 0 {
		body.startLine = b.firstLine(code)
	}
	body.symbol = b.symbolOf(code)
	fn := b.function(code.Name, decl)
	if fn.symbol != "" && fn.symbol != body.symbol.Func {
		// It is another version of the function, such as one for other processors.
		fn = b.function(body.symbol.Func, decl)
	}
	fn.symbol = body.symbol.Func
	fn.isStructor = fn.isStructor || withVariant(fn.symbol, '2', '4') != ""
	body.root = newNode(fn)
}

// firstLine returns the lowest line that some code has. A function that the compiler made, such
// as an OpenMP region, has no line of its own in the debug information, but its prologue does.
func (b *builder) firstLine(code *elfload.Func) (first int) {
	var file string
	for inst := range b.table.Insts(code.Spans[0]) {
		frames := b.table.Frames(inst.Addr)
		if len(frames) == 0 || frames[0].Line == 0 {
			continue
		}
		if first == 0 || frames[0].File == file && frames[0].Line < first {
			file = frames[0].File
			first = frames[0].Line
		}
	}
	return first
}

// symbolOf returns the symbol by which GCC knows some code.
func (b *builder) symbolOf(code *elfload.Func) gcc.Symbol {
	described := gcc.ParseSymbol(code.Name)
	described.Func = cmp.Or(withVariant(described.Func, '4', '2'), described.Func)
	file := b.table.File()
	entry := code.Spans[0].Start
	if file == nil || b.table.RealAddr(entry) != entry {
		return described
	}
	var symbols []gcc.Symbol
	for sym := range file.SymbolsIn(entry, entry+1) {
		name, _, _ := strings.Cut(sym.Name, "@") // without a version
		symbol := gcc.ParseSymbol(name)
		if symbol.Func == described.Func {
			return symbol
		}
		if isSymbolOf(symbol.Func, code.Name) {
			symbols = append(symbols, symbol)
		}
	}
	if len(symbols) == 0 {
		return described
	}
	// The code of a constructor is that of variant C2, of which C1 is an alias.
	return slices.MaxFunc(symbols, func(x, y gcc.Symbol) int { return strings.Compare(x.Func, y.Func) })
}

// isSymbolOf reports whether a symbol can be that of a function which the debug information
// names otherwise, and not that of an alias.
func isSymbolOf(symbol, described string) bool {
	if strings.HasPrefix(symbol, described+".") {
		return true
	}
	isGenerated := strings.HasPrefix(symbol, "_ZT") || strings.HasPrefix(symbol, "_ZGV") // a thunk or a vector variant
	hasLinkageName := symname.IsMangled(described) && withVariant(described, '4', '2') == ""
	return symname.IsMangled(symbol) && !isGenerated && !hasLinkageName
}
