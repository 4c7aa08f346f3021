package elfload

import (
	"bytes"
	"debug/elf"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/dwarf"
	"github.com/pgokit/pgokit/elfload/internal/source"
	"github.com/pgokit/pgokit/internal/symname"
)

// An Unfolder tells apart functions that share one copy of their code, as they do after a
// linker's identical code folding. It keeps what it has read for later calls. Neither it
// nor its folds are safe for concurrent use. The zero value is not usable: call
// [File.Unfolder].
//
// At first it reads only a function's symbols and its own compilation unit. It reads the
// line tables of other units only if it finds a sign of folding. If gold linked the binary,
// it reads the address ranges of all units once. If lld has discarded the symbols of static
// functions (-Wl,-x), it reads the line tables of all units that lost code.
type Unfolder struct {
	file *File

	// The rest is set by prepare.
	isPrepared bool
	finder     *dwarf.TwinFinder // nil without DWARF
	trace      dwarf.Trace
	// hidesStatics says that a static twin may have no symbol.
	hidesStatics bool

	hasSureFold *bool // nil until it is asked for
	relocs      map[string][]symbolReloc
}

// Unfolder returns a new Unfolder. It reads nothing.
func (f *File) Unfolder() *Unfolder {
	return &Unfolder{file: f, relocs: make(map[string][]symbolReloc)}
}

// A Fold is code that several functions share. Those functions are called its twins. The
// zero value is not usable: call [Unfolder.FoldOf].
type Fold struct {
	_ [0]func()
	// Names has the linkage name of each twin. The first is the one that [File.FuncAt] finds.
	Names []string
	// Merged says that the debug information has fewer copies of the code than there are
	// twins, as when a compiler has merged them. A call that names the first twin may
	// then have been a call of another.
	Merged bool

	unfolder *Unfolder
	kept     *Func
	members  []*member // as Names
	byKey    map[string]int
	// unread are the offsets of the units that may define twins, and are yet to be read.
	unread []uint64
}

// A member is what is known of a twin.
type member struct {
	name       string
	definition *dwarf.Definition
	twin       *Twin
}

// FoldOf returns the fold that holds a function's entry, or nil if the function shares its
// code with no other. Other names of the same function, such as a constructor has, do not
// count as twins.
//
// It reads the function's compile unit, and other units only if the binary shows signs of
// folding.
func (u *Unfolder) FoldOf(fn *Func) (*Fold, error) {
	if fn == nil || len(fn.Spans) == 0 {
		return nil, nil
	}
	if isGo, err := u.file.isGoCode(fn.Spans[0].Start); isGo || err != nil {
		return nil, err
	}
	if err := u.prepare(); err != nil {
		return nil, err
	}
	fold := &Fold{unfolder: u, kept: fn, byKey: make(map[string]int)}
	if err := fold.findMembers(); err != nil || len(fold.members) < 2 {
		return nil, err
	}
	for _, m := range fold.members {
		fold.Names = append(fold.Names, m.name)
	}
	return fold, nil
}

func (f *File) isGoCode(vaddr uint64) (bool, error) {
	table, err := f.goFuncs()
	if table == nil {
		return false, err
	}
	fn, err := table.FuncAt(vaddr)
	return fn != nil, err
}

func (u *Unfolder) prepare() error {
	if u.isPrepared {
		return nil
	}
	data, err := u.file.dwarfData()
	if err != nil && !isFault(err, ErrNoDebugInfo) {
		return err
	}
	if err == nil {
		u.finder = data.NewTwinFinder()
	}
	u.trace, err = u.file.linkersTrace()
	if err != nil {
		return err
	}
	symbols, err := u.file.symbolTable()
	if err != nil {
		return err
	}
	u.hidesStatics = u.trace == dwarf.InRanges || u.trace == dwarf.InLines && !symbols.HasStatics
	u.isPrepared = true
	return nil
}

// linkersTrace says how the binary's linker leaves the functions that it folds.
func (f *File) linkersTrace() (dwarf.Trace, error) {
	if f.binary.Section(".note.gnu.gold-version") != nil {
		return dwarf.InRanges, nil
	}
	comment, err := f.binary.Section(".comment").Data()
	if comment == nil {
		return dwarf.InLines, err // It may have been any.
	}
	for c := comment.At(0); c.Left() > 0; {
		text := c.CBytes()
		if c.Err() != nil || bytes.Contains(text, []byte("LLD")) || bytes.HasPrefix(text, []byte("mold")) {
			return dwarf.InLines, nil
		}
	}
	return dwarf.NoTrace, nil // GNU ld does not sign its work, and does not fold.
}

func (fold *Fold) span() source.Span { return source.Span(fold.kept.Spans[0]) }

// findMembers lists the twins. Symbols name most of them, but cannot tell every twin from
// an alias. And gold drops the symbols of static twins, as any linker does with -x.
func (fold *Fold) findMembers() error {
	u := fold.unfolder
	names, isWeak, err := u.file.functionsAt(fold.span())
	if err != nil {
		return err
	}
	if len(names) < 2 {
		if isRepeated, err := u.isRepeated(fold.span(), isWeak); !isRepeated {
			return err
		}
	}
	kept := symbolOf(fold.kept.Name, names)
	fold.add(kept)
	// The kept function may have no symbol, or one that its name does not lead to.
	known := kept
	if len(names) > 0 && !slices.Contains(names, kept) {
		known = names[0]
	}
	// Rust has no way to declare an alias.
	isRust := strings.HasSuffix(fold.kept.File, ".rs")
	var doubtful []string
	for _, name := range names {
		switch {
		case name == kept:
		case name != known && (isRust || areSurelyTwins(known, name)):
			fold.add(name)
		default:
			doubtful = append(doubtful, name)
		}
	}
	if u.finder == nil {
		return nil
	}
	return fold.addDefined(doubtful, isWeak)
}

// isRepeated reports whether the debug information shows twins of a function that has only
// one symbol. It is what most functions cost.
func (u *Unfolder) isRepeated(span source.Span, isWeak bool) (bool, error) {
	// A profile by probes does not otherwise need the line tables.
	if u.finder == nil || u.trace == dwarf.NoTrace || !u.hidesStatics && u.file.HasProbes() {
		return false, nil
	}
	ownUnit, ok, err := u.finder.OwnUnit(span.Start)
	if !ok {
		return false, err
	}
	copies, err := u.finder.Copies(ownUnit, span)
	if copies != 1 || !u.hidesStatics || isWeak {
		return copies > 1, err
	}
	units, err := u.finder.UnitsAt(span.Start, u.trace)
	return len(units) > 1, err
}

// addDefined adds the twins that the debug information proves. The doubtful names are
// those that may as well be aliases.
func (fold *Fold) addDefined(doubtful []string, isWeak bool) error {
	u := fold.unfolder
	ownUnit, ok, err := u.finder.OwnUnit(fold.span().Start)
	if !ok {
		return err
	}
	copies, err := u.finder.Copies(ownUnit, fold.span())
	if err != nil {
		return err
	}
	// Linkers fold sections, and one that has a function to itself has a line sequence to itself.
	canBeFolded := copies > 0
	searches := len(fold.members) > 1 || u.hidesStatics && !isWeak
	if !searches && len(doubtful) > 0 && canBeFolded {
		searches, err = u.isWorthSearching(doubtful)
		if err != nil {
			return err
		}
	}
	if searches && canBeFolded {
		units, err := u.finder.UnitsAt(fold.span().Start, u.trace)
		if err != nil {
			return err
		}
		others := slices.DeleteFunc(units, func(offset uint64) bool { return offset == ownUnit })
		copies += len(others)
		fold.unread = slices.Compact(others)
	}
	if copies > 1 {
		if _, err := fold.read(ownUnit, doubtful); err != nil {
			return err
		}
	}
	// Symbols name what the other units define, unless it is doubtful or they were dropped.
	for (len(doubtful) > 0 || u.hidesStatics) && len(fold.unread) > 0 {
		isRepeat, err := fold.readNext(doubtful)
		if err != nil {
			return err
		}
		if isRepeat && len(fold.members) == 1 {
			break // An inline function is in any number of units.
		}
	}
	if err := fold.addMerged(ownUnit, doubtful); err != nil {
		return err
	}
	fold.Merged = copies < len(fold.members)
	return nil
}

// addMerged adds the twins that GCC has merged into the kept function. Their symbols are
// as those of aliases, but each has a definition without code, which an alias has not.
func (fold *Fold) addMerged(ownUnit uint64, doubtful []string) error {
	for _, name := range doubtful {
		if _, isMember := fold.indexOf(name); isMember {
			continue
		}
		codeless, err := fold.unfolder.finder.DefinedWithoutCode(ownUnit)
		if err != nil {
			return err
		}
		if codeless[symname.Origin(name)] {
			fold.add(name)
		}
	}
	return nil
}

// isWorthSearching reports whether to read all line tables for some doubtful names. Large
// C++ programs are full of destructors that are aliases. If one of them was folded, then
// so were other functions, which the symbols show.
func (u *Unfolder) isWorthSearching(doubtful []string) (bool, error) {
	const fewSymbols = 10_000
	symbols, err := u.file.symbolTable()
	if err != nil || len(symbols.Code) <= fewSymbols || !isDestructor(doubtful[0]) {
		return true, err
	}
	if u.hasSureFold == nil {
		found, err := symbols.hasSureTwins()
		if err != nil {
			return false, err
		}
		u.hasSureFold = &found
	}
	return *u.hasSureFold, nil
}

// add makes a name that of a twin, unless it is one, and returns that twin.
func (fold *Fold) add(name string) *member {
	if i, ok := fold.indexOf(name); ok {
		return fold.members[i]
	}
	fold.byKey[functionKey(name)] = len(fold.members)
	fold.members = append(fold.members, &member{name: name})
	return fold.members[len(fold.members)-1]
}

// indexOf finds a twin by the name of one of its symbols, or by that in the debug information.
func (fold *Fold) indexOf(name string) (int, bool) {
	if i, ok := fold.byKey[functionKey(name)]; ok {
		return i, true
	}
	i := indexOfOnly(fold.members, func(m *member) bool { return isSourceNameOf(name, m.name) })
	return i, i >= 0
}

func (fold *Fold) readNext(doubtful []string) (isRepeat bool, err error) {
	isRepeat, err = fold.read(fold.unread[0], doubtful)
	if err == nil {
		fold.unread = fold.unread[1:]
	}
	return isRepeat, err
}

// read gives the twins the definitions that a unit has, and reports whether one of them had
// a definition already. Before the twins are listed for good, it adds new ones too.
func (fold *Fold) read(unitOffset uint64, doubtful []string) (isRepeat bool, err error) {
	f := fold.unfolder.file
	isElsewhere := func(name string) bool {
		symbols := f.variants(name, true)
		isHere := slices.ContainsFunc(symbols, func(sym Symbol) bool { return sym.Addr == fold.span().Start })
		return len(symbols) > 0 && !isHere
	}
	definitions, err := fold.unfolder.finder.Definitions(unitOffset, fold.span(), isElsewhere)
	if isFault(err, ErrNoDebugInfo) {
		return false, nil // The split file of a unit that is otherwise not needed is missing.
	}
	for _, d := range definitions {
		i, isMember := fold.indexOf(d.Name)
		if !isMember && fold.Names != nil {
			continue
		}
		var m *member
		if isMember {
			m = fold.members[i]
		} else {
			m = fold.add(symbolOf(d.Name, doubtful))
		}
		if m.definition != nil {
			isRepeat = true
			continue
		}
		m.definition = d
	}
	return isRepeat, err
}

// functionsAt returns a name for each function that has a symbol for just the code in
// span, and whether one of the symbols is weak.
func (f *File) functionsAt(span source.Span) (names []string, isWeak bool, err error) {
	symbols, err := f.symbolTable()
	if err != nil {
		return nil, false, err
	}
	for sym, err := range symbols.in(span.Start, span.Start+1) {
		if err != nil {
			return nil, false, err
		}
		if sym.Type == elf.STT_FUNC && sym.Size == span.End-span.Start {
			names = append(names, sym.Name)
			isWeak = isWeak || sym.Bind == elf.STB_WEAK
		}
	}
	return distinctFunctions(names), isWeak, nil
}
