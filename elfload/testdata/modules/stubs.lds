/* Room for the stubs that Linux adds on AArch64. LLD puts it before the code, and GNU ld after. */
SECTIONS {
	.plt 0 : { BYTE(0) }
	.text.ftrace_trampoline 0 : { BYTE(0) }
}
