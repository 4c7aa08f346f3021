package abi

import (
	"fmt"
	"slices"
)

// The values of [Attr.Type] that mean the same on every machine.
const (
	typeHardware = 0
	typeSoftware = 1
	typeCache    = 3
	typeRaw      = 4
)

// genericEvents holds perf's names for the events that every machine has, by
// the attribute's type and config.
var genericEvents = [...][]string{
	typeHardware: {
		"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
		"bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
	},
	typeSoftware: {
		"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults",
		"major-faults", "alignment-faults", "emulation-faults", "dummy", "bpf-output", "cgroup-switches",
	},
}

// GenericEvent returns the type and config of an event that every machine has,
// given its name without modifiers. Any other name gets those of "cycles".
func GenericEvent(name string) (kind uint32, config uint64) {
	for kind, names := range genericEvents {
		if config := slices.Index(names, name); config >= 0 {
			return uint32(kind), uint64(config)
		}
	}
	return typeHardware, 0
}

// GenericName names an event from its attribute alone, such as "cycles:u".
func (a *Attr) GenericName() string {
	switch a.Flags & (AttrExcludeUser | AttrExcludeKernel) {
	case AttrExcludeKernel:
		return a.baseName() + ":u"
	case AttrExcludeUser:
		return a.baseName() + ":k"
	}
	return a.baseName()
}

func (a *Attr) baseName() string {
	config := a.Config
	if a.Type == typeHardware || a.Type == typeCache {
		// On hybrid CPUs the upper half chooses the kind of core, not the event.
		config = uint64(uint32(config))
	}
	switch {
	case a.Type < uint32(len(genericEvents)) && config < uint64(len(genericEvents[a.Type])):
		return genericEvents[a.Type][config]
	case a.Type == typeRaw:
		return fmt.Sprintf("r%x", config)
	}
	return fmt.Sprintf("type%d/config=%#x/", a.Type, config)
}

// PMU returns the kernel's number for the unit that counts the event, or 0 if the
// attribute leaves that to the kernel.
func (a *Attr) PMU() uint32 {
	const firstDynamicType = 6
	switch {
	case a.Type == typeHardware || a.Type == typeCache:
		return uint32(a.Config >> 32)
	case a.Type == typeRaw || a.Type >= firstDynamicType:
		return a.Type
	}
	return 0
}
