# A function with pseudo probes in a hot and a cold part.
	.text
	.globl _start
_start:
work:	.pseudoprobe 9204417991963109735 1 0 0 work
	nop
	.pseudoprobe 9204417991963109735 2 0 0 work
	ret

	.section .text.split.work, "ax"
work.cold:
	nop
	.pseudoprobe 9204417991963109735 3 0 0 work.cold
	ret

	.section .pseudo_probe_desc
	.quad 9204417991963109735, 77
	.byte 4
	.ascii "work"
