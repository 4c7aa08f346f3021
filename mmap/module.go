package mmap

import (
	"slices"
	"strings"
)

// notModules are the names in brackets that Linux and perf give to other things.
var notModules = []string{
	"heap", "stack", "vdso", "vdso32", "vdsox32", "vvar", "vvar_vclock", "vsyscall", "vectors", "sigpage",
	"uprobes", "uprobes_trampoline", "kernel", "unknown",
}

// ModuleName returns the name of the kernel module that m maps, as lsmod prints it, and
// false if its path is not that of a module. Perf names a module by its installed file,
// such as "/lib/modules/6.12.0/kernel/drivers/md/dm-mod.ko.xz", or if it finds none
// as "[dm_mod]". Both give "dm_mod".
func (m Mapping) ModuleName() (string, bool) {
	base := m.BaseName()
	if inner, ok := strings.CutPrefix(base, "["); ok {
		name, ok := strings.CutSuffix(inner, "]")
		name = strings.ReplaceAll(name, "-", "_")
		if !ok || name == "" || strings.ContainsAny(name, ".: ") || slices.Contains(notModules, name) {
			return "", false
		}
		return name, true
	}
	for _, suffix := range []string{".ko", ".ko.gz", ".ko.xz", ".ko.zst"} {
		if name, ok := strings.CutSuffix(base, suffix); ok && name != "" {
			return strings.ReplaceAll(name, "-", "_"), true
		}
	}
	return "", false
}
