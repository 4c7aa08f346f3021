package fit

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof/internal/discriminator"
)

// A reader collects outlines from the code of one binary. It is for one goroutine.
type reader struct {
	program  *program
	bin      *elfload.File
	unfolder *elfload.Unfolder

	// These are added to the program's.
	found      codeTable
	nearMisses map[string]bool
	unnamed    []uint64

	byName  map[string]*function
	targets map[uint64][]guid

	// These are of the function that is being read.
	insts              []elfload.Inst
	frames, lastFrames []elfload.Frame
	depth              int32 // the loops around the instruction
	touched            map[*code]bool
}

// A function is what a name in a binary stands for.
type function struct {
	id       guid
	code     *code // nil if it is of no interest
	name     string
	outlined bool
}

func newReader(p *program, bin *elfload.File) *reader {
	return &reader{
		program: p, bin: bin, unfolder: bin.Unfolder(), found: make(codeTable),
		byName: make(map[string]*function), targets: make(map[uint64][]guid),
		nearMisses: make(map[string]bool), touched: make(map[*code]bool),
	}
}

func (r *reader) function(name string) *function { return r.functionIn(name, "") }

func (r *reader) functionIn(name, file string) *function {
	f := r.byName[name]
	if f == nil {
		f = &function{outlined: r.program.kind == Lines && isOutlined(name)}
		f.id, f.name = r.program.names.ofBinary(name, file)
		r.byName[name] = f
		r.program.names.noteNearMiss(r.nearMisses, f.name)
	}
	return f
}

// codeOf returns where to note the places of a function, or nil if they are not wanted.
func (r *reader) codeOf(f *function) *code {
	if f.code == nil && r.program.names.isWanted(f.id) {
		f.code = r.found.of(f.id, f.name)
	}
	return f.code
}

// A frameSource is [elfload.File.AppendFrames], or the same for one of several functions
// that share their code.
type frameSource func([]elfload.Frame, uint64) ([]elfload.Frame, error)

// readFunction reads the function at vaddr.
func (r *reader) readFunction(vaddr uint64) error {
	if r.program.kind == Probes {
		return r.readProbes(vaddr)
	}
	fn, err := r.bin.FuncAt(vaddr)
	if fn == nil {
		return err
	}
	fold, err := r.foldOf(fn)
	if err != nil {
		return err
	}
	if fold == nil {
		return r.readLines(fn, r.bin.AppendFrames)
	}
	for i := range fold.Names {
		twin, err := fold.Twin(i)
		if err == nil && twin.HasLines {
			err = r.readLines(twin.Func, twin.AppendFrames)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// foldOf returns nil unless the linker has given a function's code to others too.
func (r *reader) foldOf(fn *elfload.Func) (*elfload.Fold, error) {
	if r.program.kind == GoCalls || len(r.functionsAt(fn.Spans[0].Start)) < 2 {
		return nil, nil
	}
	return r.unfolder.FoldOf(fn)
}

// readIfHolds reads the function at vaddr if it is one of some functions, or has inlined one.
func (r *reader) readIfHolds(vaddr uint64, ids map[guid]bool) error {
	fn, err := r.bin.FuncAt(vaddr)
	if fn == nil {
		return err
	}
	names, err := r.bin.Inlinees(fn)
	if err != nil {
		return err
	}
	isWanted := func(name string) bool {
		if closures := r.program.names.closures; closures != nil && closures.mayBeIn(name, ids) {
			return true
		}
		id, source := r.program.names.ofBinary(name, "")
		r.program.names.noteNearMiss(r.nearMisses, source)
		return ids[id]
	}
	// Of a fold, those are the inlinees of only one twin.
	fold, err := r.foldOf(fn)
	if err != nil {
		return err
	}
	if fold != nil || isWanted(fn.Name) || slices.ContainsFunc(names, isWanted) {
		return r.readFunction(vaddr)
	}
	return nil
}

func (r *reader) readLines(fn *elfload.Func, appendFrames frameSource) error {
	r.insts = r.insts[:0]
	for _, span := range fn.Spans {
		r.insts = slices.AppendSeq(r.insts, r.bin.Insts(span.Start, span.End))
	}
	r.lastFrames = r.lastFrames[:0]
	for i, depth := range loopDepths(r.insts) {
		inst := r.insts[i]
		var err error
		r.frames, err = appendFrames(r.frames[:0], inst.Addr)
		if err != nil {
			return err
		}
		if len(r.frames) == 0 {
			continue
		}
		if depth != r.depth {
			r.depth = depth
			r.lastFrames = r.lastFrames[:0]
		}
		r.addFrames()
		if p := r.placeOf(&r.frames[len(r.frames)-1]); p != nil {
			p.insts++
			p.loops = p.loops || depth > 0
			if leaves(inst, fn) {
				r.addCall(p, inst)
			}
		}
		r.frames, r.lastFrames = r.lastFrames, r.frames
	}
	for code := range r.touched {
		code.places.markCompiledLoops()
	}
	clear(r.touched)
	return nil
}

// addFrames notes the frames of an instruction, but for those that it shares with the last.
func (r *reader) addFrames() {
	same := 0
	for same < min(len(r.frames), len(r.lastFrames)) && r.frames[same] == r.lastFrames[same] {
		same++
	}
	if same == len(r.frames) {
		return
	}
	// The last frame that is the same may have inlined another function on its line.
	for i := max(same-1, 0); i < len(r.frames); i++ {
		p := r.placeOf(&r.frames[i])
		if p != nil && i+1 < len(r.frames) {
			p.callees.add(r.functionIn(r.frames[i+1].Func, r.frames[i+1].File).id)
		}
	}
}

// placeOf notes a frame's place, and returns it. It returns nil if the profile lacks the function.
func (r *reader) placeOf(frame *elfload.Frame) *place {
	f := r.functionIn(frame.Func, frame.File)
	code := r.codeOf(f)
	switch {
	case code == nil:
		return nil
	case frame.StartLine == 0 || f.outlined:
		code.isPartial = true
		return &code.adrift
	case frame.Line == 0:
		return &code.adrift
	case r.program.kind == GoCalls:
		return code.places.at(int32(frame.Line - frame.StartLine))
	}
	p := code.places.at(signedOffset(frame.LineOffset()))
	p.addBlock(r.program.baseDiscriminator(frame.Discriminator))
	if p.depth == 0 {
		r.touched[code] = true
	}
	p.depth = max(p.depth, r.depth+1)
	return p
}

// flowSensitiveBase has the bits of a flow-sensitive discriminator that are set before
// anything is optimized.
const flowSensitiveBase = 0xff

func (p *program) baseDiscriminator(d uint32) uint32 {
	switch names := p.names.gcc; {
	case names != nil && names.release.UsesDiscriminators():
		return names.release.Unpack(d).Base
	case names != nil:
		return 0
	case p.flowSensitive:
		return d & flowSensitiveBase
	}
	return discriminator.LLVM(d).Base()
}

// leaves reports whether an instruction of fn is a call, or may be a tail call.
func leaves(inst elfload.Inst, fn *elfload.Func) bool {
	switch inst.Kind {
	case elfload.Call, elfload.IndirectCall, elfload.IndirectJump:
		return true
	case elfload.Jump, elfload.CondJump:
		return !slices.ContainsFunc(fn.Spans, func(s elfload.Span) bool {
			return s.Start <= inst.Target && inst.Target < s.End
		})
	}
	return false
}

// addCall notes where an instruction leads.
func (r *reader) addCall(p *place, inst elfload.Inst) {
	callees := r.functionsAt(inst.Target)
	p.callees.add(callees...)
	p.indirect = p.indirect || len(callees) == 0
}

// functionsAt returns the functions that start at vaddr, under all their names.
func (r *reader) functionsAt(vaddr uint64) []guid {
	if ids, ok := r.targets[vaddr]; ok || vaddr == 0 {
		return ids
	}
	var ids set[guid]
	if r.program.kind != GoCalls {
		for sym := range r.bin.SymbolsIn(vaddr, vaddr+1) {
			ids.add(r.function(sym.Name).id)
		}
	}
	if r.program.kind != Probes {
		ids = r.withDebugName(ids, vaddr)
	}
	r.targets[vaddr] = ids
	return ids
}

// withDebugName adds the name in debug information to a function's symbols. GCC gives
// a local function of C++ no linkage name there, and so a profile has its plain name.
func (r *reader) withDebugName(symbols set[guid], vaddr uint64) set[guid] {
	// A function whose debug information cannot be read fails the check only if it is needed itself.
	fn, err := r.bin.FuncAt(vaddr)
	if fn == nil || err != nil {
		return symbols
	}
	known := r.program.names.known
	id := r.functionIn(fn.Name, fn.File).id
	switch {
	case len(symbols) == 0:
		return set[guid]{id}
	case symbols.has(id) || !known[id]:
		return symbols
	}
	r.unnamed = append(r.unnamed, vaddr)
	ids := slices.DeleteFunc(symbols, func(symbol guid) bool { return !known[symbol] })
	ids.add(id)
	return ids
}

// readProbes notes the calls of the function at vaddr. Its probes need no debug information.
func (r *reader) readProbes(vaddr uint64) error {
	sym, ok := r.bin.SymbolAt(vaddr)
	if !ok {
		return nil
	}
	span := elfload.Span{Start: sym.Addr, End: sym.Addr + sym.Size}
	trees, err := r.bin.Probes(&elfload.Func{Name: sym.Name, Spans: []elfload.Span{span}})
	for _, tree := range trees {
		r.addProbes(tree)
	}
	return err
}

func (r *reader) addProbes(node *elfload.ProbeNode) {
	for _, child := range node.Children {
		r.addProbes(child)
	}
	code := r.codeOf(r.function(node.Func))
	if code == nil {
		return
	}
	for _, child := range node.Children {
		code.places.at(int32(child.CallIndex)).callees.add(r.function(child.Func).id)
	}
	for _, probe := range node.Probes {
		switch probe.Kind {
		case elfload.ProbeIndirectCall:
			code.places.at(int32(probe.Index)).indirect = true
		case elfload.ProbeDirectCall:
			inst, _ := r.bin.InstAt(probe.Addr)
			r.addCall(code.places.at(int32(probe.Index)), inst)
		}
	}
}
