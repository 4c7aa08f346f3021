package profgen

import "github.com/pgokit/pgokit/internal/enumtext"

// A Reason says why a sample gave a binary nothing. docs/dropped-samples.md has
// the remedy for each. The zero value is no reason. Values may be added.
type Reason uint8

// The reasons for dropping a sample.
const (
	_            Reason = iota
	OtherBinary         // it was taken in another file
	OtherBuild          // it was taken in a file of the same name and another build id or inode
	Mismatch            // it was taken in a file of the same name whose samples do not fit the code
	NoMapping           // nothing is known to be mapped at its address
	OtherProcess        // [CountOptions.PIDs] leaves its process out
	OtherEvent          // it is not of the event that was counted
	NoBranches          // it has no branch stack, and others were counted by theirs
	BadRanges           // none of its ranges can have run; its branches still count
	BadAddress          // it lies in the binary, but at no instruction
	InStub              // it was taken in the PLT, which has no source
	InPrologue          // it was taken where its call stack cannot be trusted
	NoDebugInfo         // its code has no debug information
	Malformed           // it could not be decoded
	InGuest             // it was taken inside a virtual machine
	BadEntries          // none of its branches can have run
	Unplaced            // it lies in a kernel module, at an address that is not surely code
)

func (Reason) names() []string {
	return []string{
		"none", "other binary", "other build", "mismatch", "no mapping", "other process", "other event",
		"no branches", "bad ranges", "bad address", "in stub", "in prologue", "no debug information",
		"malformed", "in guest", "bad entries", "unplaced",
	}
}

// A Method is a way of counting. Values may be added.
type Method uint8

// The ways of counting.
const (
	NoMethod  Method = iota // nothing was counted
	Branches                // ranges and branches, from branch stacks
	Contexts                // the same by calling context, from call stacks too
	Addresses               // sampled addresses, weighted by period
)

func (Method) names() []string { return []string{"none", "branches", "contexts", "addresses"} }

// A Ground is why a recorded file was taken for a binary. Values may be added.
type Ground uint8

// The grounds. The last two are guesses, which hold only if the samples fit the code.
const (
	ByBuildID     Ground = iota // the ids agree
	ByName                      // an id is missing, and the base names agree
	ByCaller                    // [CountOptions.Match] or [CountOptions.Find] said so
	ByPlace                     // it lies at the link address, or is memory of the size of the code
	ByLinkAddress               // the recording has no mappings at all
)

func (Ground) names() []string {
	return []string{"build id", "name", "caller", "place", "link address"}
}

// String returns the reason in a few words, which do not change.
func (r Reason) String() string { return enumtext.Name(r, r.names()) }

// String returns the method in a word, which does not change.
func (m Method) String() string { return enumtext.Name(m, m.names()) }

// String returns the ground in a few words, which do not change.
func (g Ground) String() string { return enumtext.Name(g, g.names()) }

// MarshalText returns the same words as String.
func (r Reason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// MarshalText returns the same word as String.
func (m Method) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// MarshalText returns the same words as String.
func (g Ground) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (r *Reason) UnmarshalText(text []byte) error { return enumtext.Parse(r, r.names(), text) }

// UnmarshalText is the inverse of MarshalText.
func (m *Method) UnmarshalText(text []byte) error { return enumtext.Parse(m, m.names(), text) }

// UnmarshalText is the inverse of MarshalText.
func (g *Ground) UnmarshalText(text []byte) error { return enumtext.Parse(g, g.names(), text) }
