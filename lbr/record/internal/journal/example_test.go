package journal_test

import (
	"fmt"
	"io"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record/internal/journal"
)

func Example() {
	j := journal.New()
	j.Add(&perf.Exit{PID: 7, TID: 7})
	j.Close(io.EOF)

	var batch perf.Batch
	fmt.Println(j.Read(&batch), batch.Len())
	fmt.Println(j.Read(&batch), batch.Len())
	// Output:
	// <nil> 1
	// EOF 0
}
