package symname

import "testing"

func TestAtLoad(t *testing.T) {
	for _, tt := range []struct {
		name, want string
		role       Role
	}{
		{"f", "f", Called},
		{"f.resume", "f", Resumed},
		{"f.resume.2", "f", Resumed},
		{"f.destroy", "f", Resumed},
		{"f.cleanup", "f", Resumed},
		{"f.noalloc", "f", Called},
		{"f.llvm.123.resume", "f", Resumed},
		{"f.resume.llvm.123", "f", Resumed},
		{"f.__uniq.7.resume", "f.__uniq.7", Resumed},
		{"f.__uniq.7", "f.__uniq.7", Called},
		{"f.resume.cold.1", "f", Outlined},
		{"f.specialized.1.cold.2", "f", Outlined},
		{"f.specialized.1", "f", Called},
		{"f.memprof.1", "f", Called},
		{"f.constprop.0.isra.0", "f.constprop.0.isra.0", Called},
		{"f.avx2.0", "f.avx2.0", Called},
		{"f.avx2.0.cfi", "f.avx2.0", Called},
		{"f.__await_suspend_wrapper__await", "f.__await_suspend_wrapper__await", Called},
		{"f.resumed", "f.resumed", Called},
		{"main.cleanup.func1", "main.cleanup.func1", Called},
		{".resume", ".resume", Called},
		{"f.", "f.", Called},
		{"1.2", "1.2", Called},
		{"", "", Called},
	} {
		if got, role := AtLoad(tt.name); got != tt.want || role != tt.role {
			t.Errorf("AtLoad(%q) = %q, %d, want %q, %d", tt.name, got, role, tt.want, tt.role)
		}
	}
}
