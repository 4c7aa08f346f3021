package x86

import (
	"slices"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/host"
)

// estimateRows has the approximate reciprocals, which -ffast-math uses to divide. Their
// last bits differ between processors, so only the host can compute them.
func estimateRows() []row {
	return slices.Concat(
		shaped("ps ss", row{name: "rcp* vrcp*", run: estimate(host.RCPSS), cost: floatCost}),
		shaped("ps ss", row{name: "rsqrt* vrsqrt*", run: estimate(host.RSQRTSS), cost: floatCost}),
		shaped("ps ss", row{name: "vrcp14*", run: estimate(host.VRCP14SS), cost: floatCost}),
		shaped("pd sd", row{name: "vrcp14*", run: estimate(host.VRCP14SD), cost: floatCost}),
		shaped("ps ss", row{name: "vrsqrt14*", run: estimate(host.VRSQRT14SS), cost: floatCost}),
		shaped("pd sd", row{name: "vrsqrt14*", run: estimate(host.VRSQRT14SD), cost: floatCost}),
	)
}

func estimate(e host.Estimate) handler {
	elsewhere := floating(onlyB, notComputed)
	onHost := floating(onlyB, func(l *floatLane) uint64 {
		result, ok := e.Of(l.b)
		if !ok {
			return notComputed(l)
		}
		if l.from.isDenormal(l.b) || l.to.isDenormal(result) {
			l.events |= denormal
		}
		return result
	})
	return func(m *Machine, in *inst) {
		if m.processor.IsHost && !m.processor.IsHybrid {
			onHost(m, in)
			return
		}
		elsewhere(m, in)
	}
}
