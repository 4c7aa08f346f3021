package symtab

import (
	"cmp"
	"fmt"

	"github.com/pgokit/pgokit/internal/sentinel"
	"github.com/pgokit/pgokit/lbr"
)

type buildKeyer interface {
	namer
	BuildKey() (string, error)
}

// CheckOrigin refuses counts that say they are of another build than the program.
func CheckOrigin(counts *lbr.Counts, sym Symbolizer) error {
	origin := counts.Origin()
	file, knowsBuild := sym.(buildKeyer)
	if origin.Build == "" || !knowsBuild {
		return nil
	}
	key, err := file.BuildKey()
	if err != nil || lbr.Build(key) == origin.Build {
		return err
	}
	return sentinel.New(lbr.ErrOtherBuild, fmt.Sprintf(
		"the counts are of another build: they are of %s with build id %s, and %s has %s",
		cmp.Or(origin.Binary, "a binary"), origin.Build, cmp.Or(file.Name(), "this one"), key))
}
