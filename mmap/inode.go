package mmap

// An Inode identifies a file on disk. It tells apart files that have had the same path, as
// when a program is replaced while it runs. It is a plain, comparable value, and means
// something only on the machine where it was recorded. The zero value stands for no inode.
type Inode struct {
	_ struct{}
	// Major and Minor are the numbers of the file system's device.
	Major, Minor uint32
	Number       uint64
	// Generation tells files apart that had one Number in turn. It is 0 if it is not known.
	Generation uint64
}

// IsZero reports whether i stands for no inode, which it does if its Number is 0.
func (i Inode) IsZero() bool { return i.Number == 0 }

// Differs reports whether the two inodes are surely of different files. It is false if
// either is zero. It is also false if their devices differ, since one file can be mounted
// in several ways.
func (i Inode) Differs(other Inode) bool {
	if i.IsZero() || other.IsZero() || i.Major != other.Major || i.Minor != other.Minor {
		return false
	}
	hasGenerations := i.Generation != 0 && other.Generation != 0
	return i.Number != other.Number || hasGenerations && i.Generation != other.Generation
}
