package gccbuild

import (
	"debug/elf"
	"regexp"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
)

// This file decides which functions GCC 11 may be made to inline, since it checks nothing.
//
//	function                         what inlining would do             how it shows
//	weak, or interposable            run the wrong definition           its symbol
//	of another file                  inline a weak or static namesake   its declaration
//	with variable arguments          fail the build                     it uses the stack, or its declaration
//	with alloca or setjmp            overflow or corrupt the stack      it uses the stack
//	for other processors, or naked   fail the build, or crash           its instructions

// baseInstruction matches the ordinary instructions that every x86-64 or AArch64 processor has.
var baseInstruction = regexp.MustCompile(`^(` + strings.Join([]string{
	`(mov|movabs|mov[sz][bwlx]d?|lea|add|adc|sub|sbb|and|or|xor|not|neg|inc|dec|i?mul|i?div|s[ah][lr]|ro[lr])[bwlq]?`,
	`(cmp|test|bt|bswap|ret)[bwlq]?|(j|set|cmov)[a-z]{1,3}|c[wl]t[ldq]|cqto|nop[wl]|endbr64`,
	`(mov|add|sub|mul|div|min|max|u?comi)s[sd]|(mov[au]|and|xor)p[sd]|movd(q[au])?|pxor|cvtt?s[sdi]2s[sdi][lq]?`,
	`mov[knz]|mvn|(add|sub|and|neg)s|adrp?|orr|eor|bic|[su]?m(add|sub|ul)[lh]?|[su]div|[la]s[lr]|[su]xt[bhw]`,
	`(ld|st)(u?rs?[bhw]?|p)|[su]bf(x|iz)|bfi|c?cm[pn]|tst|cs(el|et|inc|inv|neg)|b|b\.[a-z]{2}|[ct]bn?z|bti`,
	`f(mov|add|sub|mul|div|neg|abs|cmpe?|madd|msub|csel|cvt(z[su])?)|[su]cvtf`,
}, "|") + `)( |$)`)

// stackRegister matches the stack pointer, and AArch64's frame pointer and return address.
var stackRegister = regexp.MustCompile(`\b([rew]?sp|x29|x30)\b`)

// isPlainInstruction reports whether an instruction, in GNU syntax, is a base one off the stack.
func isPlainInstruction(text string) bool {
	return baseInstruction.MatchString(text) && !stackRegister.MatchString(text)
}

// isSafeToInline reports whether any function of a body's file can take it in.
func (b *builder) isSafeToInline(body *body) bool {
	return b.isSimple(body) && b.hasOneDefinition(body) && !b.table.IsVariadic(body.code.Spans[0].Start)
}

// isSimple reports whether a body is short, and has no loop, no call and only plain instructions.
func (b *builder) isSimple(body *body) bool {
	const maxSize = 256
	span := body.code.Spans[0]
	if len(body.code.Spans) > 1 || span.End-span.Start > maxSize || body.symbol.IsPart {
		return false
	}
	for inst := range b.table.Insts(span) {
		isJump := inst.Kind == elfload.Jump || inst.Kind == elfload.CondJump
		staysInside := span.Start <= inst.Target && inst.Target < span.End
		if inst.Kind != elfload.Plain && inst.Kind != elfload.Return && (!isJump || !staysInside) {
			return false
		}
		if !isPlainInstruction(b.table.InstText(inst)) {
			return false
		}
		for _, frame := range b.table.Frames(inst.Addr) {
			if strings.HasSuffix(frame.File, "intrin.h") || strings.Contains(frame.File, "/arm_") {
				return false
			}
		}
	}
	return body.root.hottest()/leeway <= body.head
}

// hasOneDefinition reports whether a body's name can stand for no other code.
func (b *builder) hasOneDefinition(body *body) bool {
	file := b.table.File()
	if file == nil {
		return false
	}
	symbols := slices.Collect(file.Variants(body.symbol.Func))
	if len(symbols) != 1 || symbols[0].Name != body.symbol.Func || symbols[0].Type != elf.STT_FUNC {
		return false
	}
	return symbols[0].Bind == elf.STB_LOCAL || symbols[0].Bind == elf.STB_GLOBAL && b.table.IsProgram()
}

// hottest returns the largest count of a line, in the node or its inlinees.
func (n *node) hottest() (count uint64) {
	for _, l := range n.lines {
		count = max(count, l.count)
	}
	for _, inlinee := range n.inlinees {
		count = max(count, inlinee.hottest())
	}
	return count
}
