// Package firsterr keeps the first error of a run, so that its steps read
// straight down and ask once, at the end.
package firsterr

import "context"

// A Keeper holds the first error of a run. It is for one goroutine.
type Keeper struct {
	Ctx context.Context // its end is an error too
	err error
}

// Fail keeps err, unless it is nil or another came before it.
func (k *Keeper) Fail(err error) {
	if k.err == nil {
		k.err = err
	}
}

// Err returns the error that was kept, without asking the context.
func (k *Keeper) Err() error { return k.err }

// OK reports whether the run should go on.
func (k *Keeper) OK() bool {
	k.Fail(k.Ctx.Err())
	return k.err == nil
}

// Finish returns the first error of the run, or else that of the file that it
// read, which may be nil.
func (k *Keeper) Finish(file interface{ Err() error }) error {
	if k.OK() && file != nil {
		k.Fail(file.Err())
	}
	return k.err
}
