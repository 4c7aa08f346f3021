//go:build !amd64

package host

var (
	hasX87    bool
	estimates Estimate
)

func runX87(*X87, uint64, *Operands) {}

func estimate(Estimate, uint64) uint64 { return 0 }
