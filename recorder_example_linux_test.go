package pgokit_test

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record"
)

// This agent starts the command that it is given and records its branches, on any Linux machine,
// until that ends or the agent gets SIGTERM. The function collect is that of the perfEventAgent.
func Example_recorderAgent() {
	shutdown, stop := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT)
	defer stop()
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	source, err := record.Start(context.Background(), cmd, &record.Options{Overhead: 0.01}) // or record.Attach
	if err != nil {
		panic(err)
	}
	context.AfterFunc(shutdown, source.Stop)
	if err := collect(source, time.Tick(time.Minute)); err != nil {
		panic(err)
	}
}
