package x86

// The efforts of what takes the interpreter longer than a simple instruction. They keep
// the time between two looks at the clock about the same, whatever a burst runs.
const (
	lanesPerEffort  = 2  // of those that are computed or moved one by one
	slowLaneEffort  = 1  // more, for a lane of floats or one that needs a loop of its own
	blockEffort     = 2  // for each block of AES or its like
	textEffort      = 10 // to compare two texts
	stateEffort     = 20 // to save or restore the extended state
	areaStoreEffort = 2  // more, for each 64 bytes of a saved area
	x87Effort       = 30 // for the host to load and save its x87 unit
)

// spendOnLanes counts the effort of a loop over the lanes of the result.
func (m *Machine) spendOnLanes(in *inst) { m.burst.Spend(int(in.lanes) / lanesPerEffort) }

// withSlowLanes counts the further effort of a handler that has a loop for each lane.
func withSlowLanes(run handler) handler {
	return func(m *Machine, in *inst) {
		m.burst.Spend(slowLaneEffort * int(in.lanes))
		run(m, in)
	}
}
