// These macros name places in the code for the tests, which never run it.

// func begins a function, and endfunc ends it.
.macro func name
	.type \name, %function
\name:
.endm

.macro endfunc name
	.size \name, . - \name
.endm

// at names an instruction. A symbol of data is taken for no function.
.macro at name
	.type \name, %object
\name:
.endm
