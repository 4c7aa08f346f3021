package pgokit_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/pgokit/pgokit"
)

func ExampleWriteFile() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "app.prof")

	err = pgokit.WriteFile(context.Background(), path, func(w io.Writer) error {
		_, err := io.WriteString(w, "main:100:1\n")
		return err
	})
	fmt.Println("first write:", err)

	// A write that fails halfway leaves the file as it was.
	errLost := errors.New("connection lost")
	err = pgokit.WriteFile(context.Background(), path, func(w io.Writer) error {
		fmt.Fprint(w, "main:2")
		return errLost
	})
	fmt.Println("second write failed:", errors.Is(err, errLost))

	content, err := os.ReadFile(path)
	fmt.Printf("%q %v\n", content, err)
	// Output:
	// first write: <nil>
	// second write failed: true
	// "main:100:1\n" <nil>
}
