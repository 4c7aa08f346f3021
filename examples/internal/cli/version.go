package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// PrintVersion prints, on standard output, which build of the command this is.
func (c *Command) PrintVersion() error {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{GoVersion: runtime.Version()}
	}
	_, err := fmt.Fprintf(c.Out, "%s %s\n", c.Name, describeBuild(info))
	return err
}

// describeBuild returns the versions of the module and of Go. For a build in a
// checkout, the go command makes the module's version from the commit.
func describeBuild(info *debug.BuildInfo) string {
	return fmt.Sprintf("version %s %s %s/%s",
		cmp.Or(info.Main.Version, "(unknown)"), info.GoVersion, runtime.GOOS, runtime.GOARCH)
}
