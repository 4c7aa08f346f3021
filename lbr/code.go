package lbr

// External stands for every address outside the binary. It is the value that
// LLVM's unsymbolized profiles use for the same purpose.
const External uint64 = 1

// Code tells a [Counter] what the binary's instructions are. A Counter
// remembers the answers, so they must not change and need not be fast.
type Code interface {
	// IsInstruction reports whether an instruction begins at addr. Every other
	// address is taken as [External].
	IsInstruction(addr uint64) bool
	// IsCall reports whether the instruction at addr is a call, direct or not.
	IsCall(addr uint64) bool
	// IsReturn reports whether the instruction at addr is a return.
	IsReturn(addr uint64) bool
	// CallBefore returns the call that ends just before returnAddr, if any.
	CallBefore(returnAddr uint64) (call uint64, ok bool)
	// FallsThrough reports whether execution can get from the instruction at
	// start to the one at end with no call, return or unconditional jump.
	FallsThrough(start, end uint64) bool
}

// An Outline is a [Code] that also knows the shape of functions. A [Counter]
// whose Code is one can tell exceptions, signals and interrupts from calls and
// jumps, and knows when a call stack cannot be trusted.
type Outline interface {
	Code
	// IsBranch reports whether the instruction at addr is a call, a return or
	// a jump of any kind.
	IsBranch(addr uint64) bool
	// IsEntry reports whether a function begins at addr.
	IsEntry(addr uint64) bool
	// SameFunction reports whether a and b may belong to one function.
	SameFunction(a, b uint64) bool
	// InPrologueOrEpilogue reports whether the function at addr may be without
	// its frame there, so that a walk of frame pointers misses its caller.
	InPrologueOrEpilogue(addr uint64) bool
	// MayReturnTo reports whether a function that leaves at exit, by a return
	// or a tail call, may thereby end the call at call. In doubt it is true.
	MayReturnTo(exit, call uint64) bool
}

// A Verifier is an [Outline] that also knows where each instruction can go, and
// how the code may be patched while it runs. A [Counter] whose Code is one leaves
// out the entries of a branch stack that cannot have run.
type Verifier interface {
	Outline
	// FitBranch reports whether the instruction at from, as it is or as it may
	// have been patched, can branch to to. If from is external it is true. It also
	// returns the instructions that stand for the two ends. They are from and to,
	// unless an address is known to be recorded for another.
	FitBranch(from, to uint64) (source, target uint64, ok bool)
	// CallsOrReturns tells whether a branch that fits was a call or a return.
	// One that was neither was a jump.
	CallsOrReturns(from, to uint64) (isCall, isReturn bool)
	// MayInterrupt reports whether something other than a branch, such as an
	// interrupt or an aborted transaction, can take control from from to to.
	MayInterrupt(from, to uint64) bool
	// MayLackEntries reports whether entries that are missing from the branch stack
	// can explain an entry that does not fit the code, or that comes twice in a row
	// although the code does not allow that.
	MayLackEntries(from, to uint64) bool
	// MayFallThrough is [Code.FallsThrough] for code that may have been patched.
	MayFallThrough(start, end uint64) bool
	// MayCallBefore is [Code.CallBefore] for code that may have been patched. It
	// takes a target that FitBranch has returned, and returns the call as FitBranch
	// gives its source.
	MayCallBefore(returnAddr uint64) (call uint64, ok bool)
}

// running is the Outline of a Verifier's code as it may have run.
type running struct{ Verifier }

func (r running) FallsThrough(start, end uint64) bool         { return r.MayFallThrough(start, end) }
func (r running) CallBefore(returnAddr uint64) (uint64, bool) { return r.MayCallBefore(returnAddr) }

// targetOf returns the instruction that stands for an address to which control came.
func targetOf(code Outline, addr uint64) uint64 {
	if verifier, ok := code.(Verifier); ok {
		_, addr, _ = verifier.FitBranch(External, addr)
	}
	return addr
}

// bare is the Outline of a Code that has none: it assumes an ordinary program.
type bare struct{ Code }

func (bare) IsBranch(uint64) bool             { return true }
func (bare) SameFunction(_, _ uint64) bool    { return true }
func (bare) MayReturnTo(_, _ uint64) bool     { return true }
func (bare) InPrologueOrEpilogue(uint64) bool { return false }

func (b bare) IsEntry(addr uint64) bool {
	_, afterCall := b.CallBefore(addr)
	return !afterCall
}

func outlineOf(code Code) Outline {
	if outline, ok := code.(Outline); ok {
		return outline
	}
	return bare{code}
}
