package host

// An Estimate is an instruction that approximates a function of one number.
type Estimate uint8

// The estimates.
const (
	RCPSS Estimate = iota
	RSQRTSS
	VRCP14SS
	VRSQRT14SS
	VRCP14SD
	VRSQRT14SD
)

// Of returns the bits of the result for those of a number, and whether the processor
// has the instruction. Denormal numbers are treated as by the initial MXCSR.
func (e Estimate) Of(bits uint64) (result uint64, ok bool) {
	if e >= estimates {
		return 0, false
	}
	return estimate(e, bits), true
}
