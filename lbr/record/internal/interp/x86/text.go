package x86

import (
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// textRows has the comparisons of SSE4.2, which strspn, strcspn and Go's strings.Index use.
func textRows() []row {
	return []row{
		{name: "pcmpistri vpcmpistri", run: compareTexts(false, writeIndex), cost: complexCost, traits: unaligned},
		{name: "pcmpestri vpcmpestri", run: compareTexts(true, writeIndex), cost: complexCost, traits: unaligned},
		{name: "pcmpistrm vpcmpistrm", run: compareTexts(false, writeMatches), cost: complexCost, traits: unaligned},
		{name: "pcmpestrm vpcmpestrm", run: compareTexts(true, writeMatches), cost: complexCost, traits: unaligned},
	}
}

// The fields of the immediate.
const (
	wideCharacters   = 1 << 0
	signedCharacters = 1 << 1

	comparisonKind = 3 << 2
	inSet          = 0 << 2
	inRanges       = 1 << 2
	atSamePlace    = 2 << 2
	asSubstring    = 3 << 2

	negatesMatches = 1 << 4
	onlyInText     = 1 << 5 // those beyond its end are not negated
	otherOutput    = 1 << 6 // the last index and not the first, or lanes and not bits
)

// A text is the characters of a vector.
type text struct {
	characters [blockSize]int32
	length     int
	isKnown    bool
}

func characterSize(in *inst) uint8 { return 1 + uint8(in.Immediate&wideCharacters) }

func charactersPerBlock(in *inst) int { return int(blockSize / characterSize(in)) }

// readText ends the text at a zero, unless it has a length in a register.
func (m *Machine) readText(in *inst, operand decode.Operand, hasLength bool, length decode.Register) text {
	size := characterSize(in)
	t := text{length: charactersPerBlock(in), isKnown: true}
	if hasLength {
		stated := m.registers[length]
		if !in.IsWide {
			stated = stated.signExtended(4)
		}
		t.length = int(min(stated.bits, -stated.bits, uint64(t.length)))
		t.isKnown = stated.isKnown()
	}
	v := m.readVector(in, operand)
	for i := 0; i < t.length; i++ {
		character := v.get(i, size)
		if character == known(0) && !hasLength {
			t.length = i
		}
		if in.Immediate&signedCharacters != 0 {
			character = character.signExtended(size)
		}
		t.characters[i] = int32(character.bits)
		t.isKnown = t.isKnown && character.isKnown()
	}
	return t
}

// matchesAt reports whether the pattern matches place i of the subject.
func matchesAt(in *inst, pattern, subject *text, i int) bool {
	character := subject.characters[i]
	switch in.Immediate & comparisonKind {
	case inSet:
		return i < subject.length && slices.Contains(pattern.characters[:pattern.length], character)
	case inRanges:
		for j := 0; j+1 < pattern.length && i < subject.length; j += 2 {
			if pattern.characters[j] <= character && character <= pattern.characters[j+1] {
				return true
			}
		}
		return false
	case atSamePlace:
		if i >= pattern.length || i >= subject.length {
			return i >= pattern.length && i >= subject.length
		}
		return character == pattern.characters[i]
	case asSubstring:
		// A substring may go on in the next block.
		count := min(pattern.length, charactersPerBlock(in)-i)
		return count == 0 ||
			i+count <= subject.length && slices.Equal(pattern.characters[:count], subject.characters[i:i+count])
	}
	return false
}

func compareTexts(hasLengths bool, write func(m *Machine, in *inst, matches value)) handler {
	return func(m *Machine, in *inst) {
		m.burst.Spend(textEffort)
		pattern := m.readText(in, in.a, hasLengths, decode.RAX)
		subject := m.readText(in, in.b, hasLengths, decode.RDX)
		count := charactersPerBlock(in)
		var matches uint64
		for i := range count {
			isNegated := in.Immediate&negatesMatches != 0 && (in.Immediate&onlyInText == 0 || i < subject.length)
			matches |= oneIf(matchesAt(in, &pattern, &subject, i) != isNegated) << i
		}
		isUnknown := !pattern.isKnown || !subject.isKnown
		m.setFlags(
			carryFlag.when(matches != 0)|overflowFlag.when(matches&1 != 0)|
				signFlag.when(pattern.length < count)|zeroFlag.when(subject.length < count),
			allFlags.when(isUnknown),
		)
		write(m, in, derived(matches, oneIf(isUnknown)))
	}
}

func writeIndex(m *Machine, in *inst, matches value) {
	index := min(bits.TrailingZeros64(matches.bits), charactersPerBlock(in))
	if in.Immediate&otherOutput != 0 && matches.bits != 0 {
		index = bits.Len64(matches.bits) - 1
	}
	m.registers[decode.RCX] = derived(uint64(index), matches.unknown).low(4)
}

func writeMatches(m *Machine, in *inst, matches value) {
	result := m.newResult()
	result.setWord(0, matches.bits)
	if in.Immediate&otherOutput != 0 {
		for i := range charactersPerBlock(in) {
			result.set(i, characterSize(in), known(-(matches.bits >> i & 1)))
		}
	}
	result.unknown = interp.ByteMask(matches.unknown)
	m.setVector(in, decode.Operand{Kind: decode.Vector, Size: blockSize}, result)
}
