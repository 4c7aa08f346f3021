package codemap_test

import (
	"fmt"
	"log"
	"os"
	"reflect"

	"github.com/pgokit/pgokit/lbr/record/internal/codemap"
)

func Example() {
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		log.Fatal(err)
	}
	defer memory.Close()
	code, _ := codemap.Read(os.Getpid(), memory)

	check := code.NewCheck(os.Getpid(), memory)
	check.Code(uint64(reflect.ValueOf(Example).Pointer()))
	fmt.Println("stale for this function:", check.Stale())
	check.Code(16)
	fmt.Println("stale for code that it has not seen:", check.Stale())
	// Output:
	// stale for this function: false
	// stale for code that it has not seen: true
}
