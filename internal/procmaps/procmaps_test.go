package procmaps

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
)

func TestReadCode(t *testing.T) {
	code, err := ReadCode(testenv.WriteFile(t, "maps", []byte(`1000-2000 r--p 00000000 fe:01 77 /srv/app
2000-3000 r-xp 00000000 00:00 0
3000-4000 r--p 00002000 fe:01 77 /srv/app
7000-8000 r-xp 00000000 08:02 5 /lib/my lib.so (deleted)
9000-a000 r-xp 00000000 00:00 0 [vdso]
`)))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, m := range code {
		got = append(got, fmt.Sprintf("%s %x:%x %d", m.Path, m.Inode.Major, m.Inode.Minor, m.Inode.Number))
	}
	want := []string{"/srv/app fe:1 77", "/lib/my lib.so (deleted) 8:2 5", "[vdso] 0:0 0"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("ReadCode (-want +got):\n%s", diff)
	}
}
