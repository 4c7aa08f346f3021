# The table of a Go binary in miniature, as a real one is a megabyte. It is
# laid out as before Go 1.26, with the module among other data.
	.text
	.globl _start
_start:	nop			# main.go:11
	nop			# main.inner, at inner.go:21
	nop			# the call of main.inner, main.go:12
	ret
	.byte 0xb8		# padding that would swallow the next function
second:	ret
etext:

	.section .gopclntab, "a"
header:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 2, 2, 0
	.quad names-header, units-header, files-header, values-header, funcs-header
names:	.asciz "main.main"
name1:	.asciz "main.inner[go.shape.int]"
name2:	.asciz "main.(*T).second"
units:	.long 0, file1-files
files:	.asciz "main.go"
file1:	.asciz "inner.go"
values:	.byte 0			# pairs of a zigzag change and a length
lines0:	.byte 24, 1, 20, 1, 17, 2, 0
files0:	.byte 2, 1, 2, 1, 1, 2, 0
inline0: .byte 0, 1, 2, 1, 1, 2, 0
lines1:	.byte 64, 1, 0
files1:	.byte 2, 1, 0
funcs:	.long 0, func0-funcs, second-_start, func1-funcs, etext-_start, 0
func0:	.long 0, 0, 0, 0, 0, files0-values, lines0-values, 3, 0, 10
	.byte 0, 0, 0, 4
	.long 0, 0, inline0-values
	.long -1, -1, -1, 0
func1:	.long second-_start, name2-names, 0, 0, 0, files1-values, lines1-values, 0, 0, 30
	.byte 0, 0, 0, 0
tree:	.long 0, name1-names, 2, 20

	.section .noptrdata, "awR"
	.balign 8
	.quad 1, 80		# not the module
	.quad header, names
	.fill 18, 8, 0
	.quad _start, etext, _start
	.fill 17, 8, 0
	.quad tree, 0, 0, 0	# the tests move it to the last word, as Go 1.27 did

	.section .go.buildinfo, "awR"
	.ascii "\377 Go buildinf:"
	.byte 8, 2
	.fill 16, 1, 0
	.byte 8
	.ascii "go1.25.0"
	.fill 55, 1, 0		# room for the tests' versions
