package mmap_test

import (
	"testing"

	"github.com/pgokit/pgokit/mmap"
)

func TestModuleNames(t *testing.T) {
	module := mmap.File{Path: "build/drivers/md/dm-mod.ko"}
	for path, want := range map[string]string{
		"/lib/modules/6.12.0/kernel/drivers/md/dm-mod.ko": "dm_mod",
		"/lib/modules/6.12.0/updates/dm_mod.ko.xz":        "dm_mod",
		"dm-mod.ko.zst":          "dm_mod",
		"[dm_mod]":               "dm_mod",
		"[dm-mod]":               "dm_mod",
		"brd.ko.gz":              "brd",
		"[vdso]":                 "",
		"[anon:dm_mod]":          "",
		"[kernel.kallsyms]":      "",
		"[kernel.kallsyms]_text": "",
		"/usr/bin/dm_mod":        "",
		"/lib/dm-mod.ko.so":      "",
		"/.ko":                   "",
		"[]":                     "",
	} {
		m := mmap.Mapping{Path: path}
		if got, ok := m.ModuleName(); got != want || ok != (want != "") {
			t.Errorf("ModuleName of %q = %q, %v, want %q", path, got, ok, want)
		}
		if got := module.Match(m); got.OK() != (want == "dm_mod") {
			t.Errorf("Match(%q) = %v", path, got)
		}
	}
}
