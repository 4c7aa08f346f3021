package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pgokit/pgokit/lbr"
)

const (
	profileSuffix = ".prof"
	// maxServiceName leaves room, in the usual 255 bytes, for the name of a temporary file.
	maxServiceName = 200
)

// serviceOf returns the service that some counts belong to.
func (c *config) serviceOf(o lbr.Origin) (string, error) {
	service := cmp.Or(c.Services[string(o.Build)], c.Services[o.Binary], o.Binary)
	if err := checkServiceName(service); err != nil {
		return "", fmt.Errorf("%w; name the service with --service=%s=NAME", err, o.Build)
	}
	return service, nil
}

// checkServiceName refuses a name that is not that of a plain file in the output
// directory. Names come from the hosts, and are not trusted.
func checkServiceName(name string) error {
	isUnsafe := func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) }
	switch {
	case len(name) > maxServiceName:
		return fmt.Errorf("the service's name has %d bytes, and may have %d", len(name), maxServiceName)
	case !filepath.IsLocal(name), name == ".", !utf8.ValidString(name), strings.ContainsFunc(name, isUnsafe):
		return fmt.Errorf("the service's name %q cannot be the name of a file", name)
	}
	return nil
}
