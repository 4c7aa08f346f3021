package lbr

// A Branch is one taken branch: the address of the instruction that branched,
// and the address that it went to. Branches are comparable.
type Branch struct{ From, To uint64 }

// A Range is a run of instructions that executed with no taken branch.
// Both ends are virtual addresses of instructions, so End is inside the range.
// Ranges are comparable.
type Range struct{ Start, End uint64 }
