// Package x86 interprets the instructions of an x86-64 thread in user mode.
//
// # What is covered
//
//   - The integer instructions, with BMI, ADX, the atomics, the string instructions,
//     and addresses relative to fs and gs.
//   - The x87 unit, which package host computes.
//   - SSE to SSE4.2, SSE4a, AVX, AVX2, FMA, F16C, AES, SHA and GFNI.
//   - AVX-512 with BW, CD, DQ, VL, BITALG, IFMA, VBMI, VBMI2, VNNI and VPOPCNTDQ.
//   - fxsave, xsave and their kin, as the dynamic loader uses them.
//
// All else ends a burst as an unknown instruction: MMX, AMX, APX, half precision and bfloat16,
// FMA4 and XOP, xbegin, segment registers, and system instructions. So do some
// encodings that assemblers do not write, or on which processors disagree.
//
// # Unknown values
//
// Each bit of a general or mask register, each flag, and each byte of a vector
// register or of memory is either known or unknown. The x87 unit is so as a whole.
//
// These results are always unknown: the time, random numbers, the answers of cpuid and
// xgetbv, what the manuals leave undefined, and those of dpps, dppd and vfixupimm.
// So is a result of SSE or AVX that may depend on a rounding or flushing mode other
// than the default; floatlane.go has the rules.
//
// The interpreter foresees the faults of division, of alignment and of unreadable
// memory. It knows nothing of the rights of a page, nor of the x87 unit's exceptions.
//
// # The table
//
// The table is assembled in table.go. It has a row for each mnemonic, and the rows
// stand beside the code that runs them, in one file for each subject. An instruction is
// decoded once, into an inst that holds its row's handler and its operands. The commonest
// forms also have shortcuts, which are faster and give the same results.
//
// To add an instruction:
//
//  1. Find its mnemonic in the report of a recording. If that shows bytes instead,
//     x86asm does not know it, and it needs an entry in decode/newer.go.
//  2. Add a row to the file of its subject. For most vector instructions that is one
//     line, with a function that computes one lane; see lanes.go and float.go. A handler
//     must give an unknown result for unknown inputs, as [derived] does.
//     If it is slow, it spends effort; see effort.go.
//  3. Run the tests on a processor that has it. They find the encodings of every row,
//     and compare random ones with the processor, with known and with unknown inputs.
//
// The flags of the tests ask for more cases, and for others:
//
//	go test -run RowsAgree -cases 300 -seed 2
package x86
