package mmap_test

import (
	"testing"

	"github.com/pgokit/pgokit/mmap"
)

func TestInodesDiffer(t *testing.T) {
	file := mmap.Inode{Major: 8, Minor: 1, Number: 20, Generation: 5}
	for other, want := range map[mmap.Inode]bool{
		file:                             false,
		{}:                               false,
		{Major: 8, Minor: 1, Number: 20}: false,
		{Major: 8, Minor: 2, Number: 21}: false,
		{Major: 8, Minor: 1, Number: 21}: true,
		{Major: 8, Minor: 1, Number: 20, Generation: 6}: true,
	} {
		if file.Differs(other) != want || other.Differs(file) != want {
			t.Errorf("whether %+v differs from %+v: want %v", other, file, want)
		}
	}
}

// A plugin that is rebuilt and loaded again mostly gets its old address.
func TestAnotherInodeInheritsNoBuildID(t *testing.T) {
	old := withID(mapping(0x1000, 0x1000, 0, rx, "/plugin.so"), "old")
	old.Inode.Number = 1
	rebuilt := mapping(0x1000, 0x1000, 0, rx, "/plugin.so")
	rebuilt.Inode.Number = 2
	checkMappings(t, spaceOf(old, rebuilt), rebuilt)
}
