package gccbuild

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/discriminator"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// A position is a location in one of the copies that the compiler made of its block.
type position struct {
	sampleprof.Location
	copy uint32
}

// A step is a frame as the profile has it.
type step struct {
	fn     *function
	at     position
	factor uint64 // how many executions of the source one of the code stands for

	source    place // its own line
	startLine int
}

// pathAt returns the steps from a body, which may be nil, to the line of an instruction.
// They are good until the next call, and there are none if it has no line.
func (b *builder) pathAt(body *body, vaddr uint64) []step {
	if body == nil {
		return nil
	}
	frames := b.table.Frames(vaddr)
	if len(frames) == 0 || frames[len(frames)-1].Line == 0 {
		return nil
	}
	b.decls = b.table.AppendDecls(b.decls[:0], vaddr, frames)
	path := b.path[:0]
	for i, frame := range frames {
		fn := body.root.fn
		if i > 0 {
			fn = b.function(frame.Func, b.decls[i])
		}
		// A part that was inlined again looks like a call of the function on its first line.
		if last := len(path) - 1; i > 0 && path[last].fn == fn && path[last].at.Line == 0 {
			path = path[:last]
		}
		frame.StartLine = b.decls[i].Line
		if fn == body.root.fn {
			frame.StartLine = body.startLine
		}
		path = append(path, b.stepOf(body, fn, frame))
	}
	b.path = path
	return path
}

func (b *builder) stepOf(body *body, fn *function, frame elfload.Frame) step {
	d := b.unpack(body, frame.Discriminator)
	s := step{fn: fn, at: position{copy: d.Copy}, factor: d.Factor}
	s.source = place{frame.File, frame.Line}
	s.startLine = frame.StartLine
	s.at.Line = frame.LineOffset()
	if b.release.UsesDiscriminators() {
		s.at.Discriminator = d.Base
	}
	return s
}

func (b *builder) unpack(body *body, raw uint32) gcc.Discriminator {
	switch {
	case body.builtBy != 0:
		return body.builtBy.Unpack(raw)
	case !b.table.KnowsProducers():
		return b.release.Unpack(raw)
	}
	// GCC always names itself, so this is taken to be LLVM's code, whose
	// numbers of blocks mean nothing to GCC.
	return gcc.Discriminator{Factor: discriminator.LLVM(raw).Factor()}
}
