//go:build linux && (amd64 || arm64)

package ptrace

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
)

func TestAdviceNamesTheCause(t *testing.T) {
	user := procfs.Status{UID: 1000}
	confined := procfs.Status{Seccomp: true}
	for _, tt := range []struct {
		circumstances
		want string
	}{
		{circumstances{pid: 7, target: procfs.Status{Tracer: 9}, yamaScope: 1}, "thread 9 traces it already"},
		{circumstances{yamaScope: 3}, "ptrace_scope is 3"},
		{circumstances{self: user, yamaScope: 2}, "ptrace_scope is 2"},
		{circumstances{pid: 7, self: user, target: user, yamaScope: 1}, "let the recorder start the program"},
		{circumstances{pid: 7, self: user, yamaScope: 1}, "it belongs to user 0"},
		{circumstances{pid: 7, self: user, target: user, undumpable: true}, "undumpable"},
		{circumstances{self: confined, yamaScope: 1}, "seccomp"},
		{circumstances{self: procfs.Status{Tracer: 9}}, "the recorder is itself traced"},
		{circumstances{pid: 7}, "AppArmor"},
		// Root in a container lacks the capability too.
		{circumstances{pid: 7, self: confined, yamaScope: 1}, "ptrace_scope is 1"},
		{circumstances{pid: 7, yamaScope: 1, mayTraceAll: true}, "AppArmor"},
		{circumstances{pid: 7, target: user, self: confined, mayTraceAll: true}, "seccomp"},
	} {
		err := forbidden(tt.circumstances, unix.ENOSYS)
		if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%+v gives %q, want a denied permission and %q", tt.circumstances, err, tt.want)
		}
	}
}
