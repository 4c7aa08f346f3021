package propeller

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/atomicfile"
)

// The names under which [Profile.WriteDir] saves the two files.
const (
	ClustersFile = "cc_profile.txt"
	OrderFile    = "ld_profile.txt"
)

// A syntax is a version of the compiler's file.
type syntax struct {
	header string
	// function and functionInUnit are formats for the names, and then the unit.
	function, functionInUnit string
	aliasSeparator           string
	cluster                  string // begins a line of blocks
	hasUnits                 bool
}

// syntaxFor returns the newest syntax that is read by each compiler that writes a version of the map.
// One that does not know a syntax ignores the file in silence.
func syntaxFor(mapVersion int) *syntax {
	const (
		firstWithUnits = 2 // clang 17 to 20, of which 17 does not know v1
		firstWithV1    = 3
	)
	if mapVersion >= firstWithV1 {
		return &syntax{
			header: "v1\n", function: "f %s\n", functionInUnit: "m %[2]s\nf %[1]s\n",
			aliasSeparator: " ", cluster: "c ", hasUnits: true,
		}
	}
	return &syntax{
		function: "!%s\n", functionInUnit: "!%s M=%s\n",
		aliasSeparator: "/", cluster: "!!", hasUnits: mapVersion >= firstWithUnits,
	}
}

// WriteClusters writes the order of each function's blocks, for clang's -fbasic-block-sections=list=FILE.
// The syntax is "v1" if the binary's map is that of clang 21 or later, and else the older one, which
// all earlier compilers read.
func (p *Profile) WriteClusters(w io.Writer) error {
	if err := p.check(); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	out.WriteString(p.syntax.header)
	for _, c := range p.clusters {
		names := strings.Join(c.names, p.syntax.aliasSeparator)
		if c.unit == "" {
			fmt.Fprintf(out, p.syntax.function, names)
		} else {
			fmt.Fprintf(out, p.syntax.functionInUnit, names, c.unit)
		}
		before := p.syntax.cluster
		for _, id := range c.blocks {
			out.WriteString(before)
			out.WriteString(strconv.FormatUint(uint64(id), 10))
			before = " "
		}
		out.WriteByte('\n')
	}
	return out.Flush()
}

// WriteOrder writes the order of the functions, and then of their cold parts, for lld's
// --symbol-ordering-file.
func (p *Profile) WriteOrder(w io.Writer) error {
	if err := p.check(); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, symbol := range p.symbols {
		fmt.Fprintln(out, symbol)
	}
	return out.Flush()
}

// WriteDir saves both files in a directory, which it makes if need be. Each is replaced whole or not
// at all, and neither before both have been written.
func (p *Profile) WriteDir(dir string) error {
	if err := p.check(); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	ctx := context.Background()
	return atomicfile.Write(ctx, filepath.Join(dir, ClustersFile), func(w io.Writer) error {
		if err := p.WriteClusters(w); err != nil {
			return err
		}
		return atomicfile.Write(ctx, filepath.Join(dir, OrderFile), p.WriteOrder)
	})
}

func (p *Profile) check() error {
	if len(p.clusters) == 0 {
		return fmt.Errorf("%w: the profile is empty", ErrNoSamples)
	}
	return nil
}
