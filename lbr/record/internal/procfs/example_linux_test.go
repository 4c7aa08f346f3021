package procfs_test

import (
	"fmt"
	"log"
	"os"

	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
)

func Example() {
	status, err := procfs.AnyThread(os.Getpid()).Status()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.Parent == os.Getppid(), status.State.Ended())
	// Output: true false
}
