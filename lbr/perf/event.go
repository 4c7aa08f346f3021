package perf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
)

// An Event is one thing that was counted and sampled, such as "cycles:u".
//
// A [Reader] makes one Event for each event of its recording, so the pointer
// can be a map key, and never changes one that it has handed out. Text has one
// for each name in its event column, or a single nameless one. The zero Event
// is nameless, and its samples hold addresses only.
type Event struct {
	_    [0]func()
	Name string
	// PMU is the kernel's number for the performance monitoring unit that counted the
	// event, or 0 if the recording does not tell. A machine with several kinds of core has
	// one unit for each kind. A [Writer] does not save it, and keeps only the Name.
	PMU uint32
	// BranchFilter says which branches the branch stacks hold.
	BranchFilter BranchFilter
	// HasBranches and HasStacks say whether the samples hold branch stacks and
	// call stacks, which may still be empty in some.
	//
	// Text does not declare this, so the event's first samples decide. If its
	// branch stacks begin only much later, a second Event of the same name
	// takes over from there. So it does if a member of a group is declared with
	// other stacks than those of the samples that hold its counter.
	HasBranches, HasStacks bool
	// IPDoubts says why [Sample.IP] may not be where the samples were taken. That can
	// happen in text, where perf script prints a call stack in place of the sampled
	// address. It is set only for text that has a header.
	IPDoubts IPDoubts
}

// IPDoubts is a set of reasons for which a call stack may begin elsewhere than at
// the sampled instruction. More may be added.
type IPDoubts uint8

// The doubts.
const (
	// DoubtSkid says that the event is precise. Its stacks begin where the
	// interrupt came, which can be some instructions later.
	DoubtSkid IPDoubts = 1 << iota
	// DoubtKernel says that the kernel was sampled but left out of the stacks, as
	// by --user-callchains, and that the text has no misc column to tell. Samples
	// of the kernel then pass for samples of the code that entered it.
	DoubtKernel
)

// GivesRanges reports whether the event's branch stacks hold every taken
// branch, so that the code between two entries ran straight through.
func (e *Event) GivesRanges() bool { return e.HasBranches && e.BranchFilter.complete() }

// A BranchFilter is the set of options that chose the entries of a branch
// stack: perf record's -j, and the kernel's branch_sample_type, whose bits it
// has. Zero means that the filter is not known, and is taken as [BranchAny].
type BranchFilter uint64

// The options of a [BranchFilter]. More may be added.
const (
	BranchUser         BranchFilter = 1 << iota // u: in user mode
	BranchKernel                                // k: in the kernel
	BranchHypervisor                            // hv: in the hypervisor
	BranchAny                                   // any: every taken branch
	BranchAnyCall                               // any_call: calls and system calls
	BranchAnyReturn                             // any_ret: returns
	BranchIndirectCall                          // ind_call: indirect calls
	BranchAbortTx                               // abort_tx: aborts of transactions
	BranchInTx                                  // in_tx: only inside transactions
	BranchNoTx                                  // no_tx: only outside transactions
	BranchConditional                           // cond: conditional branches
	BranchCallStack                             // stack: calls that have not returned, for --call-graph lbr
	BranchIndirectJump                          // ind_jmp: indirect jumps
	BranchCall                                  // call: direct calls
)

// branchLayoutOptions change the layout of a branch stack, not what it holds.
const branchLayoutOptions BranchFilter = abi.BranchHardwareIndex | abi.BranchCounters

// branchOptions has the name of each bit for perf record, then the kernel's,
// which perf script --header prints.
var branchOptions = [...][2]string{
	{"u", "user"}, {"k", "kernel"}, {"hv"}, {"any"}, {"any_call"}, {"any_ret", "any_return"},
	{"ind_call"}, {"abort_tx"}, {"in_tx"}, {"no_tx"}, {"cond"}, {"stack", "call_stack"},
	{"ind_jmp", "ind_jump"}, {"call"}, {"no_flags"}, {"no_cycles"}, {"save_type", "type_save"},
	{"hw_index"}, {"priv", "priv_save"}, {"counter", "counters"},
}

// knownBranchOptions has the bit of each of branchOptions.
const knownBranchOptions BranchFilter = 1<<len(branchOptions) - 1

// ParseBranchFilter parses the argument of perf record's -j, such as
// "any_call,u". The empty string is the zero filter.
func ParseBranchFilter(s string) (BranchFilter, error) {
	var f BranchFilter
	for name := range strings.FieldsFuncSeq(s, func(c rune) bool { return c == ',' || c == ' ' }) {
		option := branchOption(name)
		if option == 0 {
			return 0, fmt.Errorf("unknown branch filter %q: want one of %v", name, knownBranchOptions)
		}
		f |= option
	}
	return f, nil
}

// branchOption returns the option of that name, or 0.
func branchOption(name string) BranchFilter {
	for bit, names := range branchOptions {
		if name != "" && slices.Contains(names[:], strings.ToLower(name)) {
			return 1 << bit
		}
	}
	return 0
}

// String spells f as perf record's -j does, with unknown bits in hexadecimal.
func (f BranchFilter) String() string {
	var parts []string
	for bit, names := range branchOptions {
		if f&(1<<bit) != 0 {
			parts = append(parts, names[0])
		}
	}
	if unknown := f &^ knownBranchOptions; unknown != 0 {
		parts = append(parts, fmt.Sprintf("%#x", uint64(unknown)))
	}
	return strings.Join(parts, ",")
}

// complete reports whether f lets every taken branch through. Kinds add up, so
// "any" outweighs the others; the restrictions hold whatever the kinds are.
func (f BranchFilter) complete() bool {
	const (
		restrictions = BranchCallStack | BranchInTx | BranchNoTx
		kinds        = BranchAnyCall | BranchAnyReturn | BranchIndirectCall | BranchAbortTx |
			BranchConditional | BranchIndirectJump | BranchCall
	)
	return f&restrictions == 0 && (f&BranchAny != 0 || f&kinds == 0)
}
