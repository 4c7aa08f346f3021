package count

import "github.com/pgokit/pgokit/mmap"

// Fates say what became of the samples for one binary, by the file in which they were
// taken. The zero File has those in no mapping, and those that count for no binary.
// Nil Fates keep nothing.
type Fates map[mmap.File]Histogram[Reason]

func (f Fates) add(file mmap.File, reason Reason, n uint64) {
	if f == nil || n == 0 {
		return
	}
	if f[file] == nil {
		f[file] = make(Histogram[Reason])
	}
	f[file].add(reason, n)
}

// WasUsed reports whether any of the samples that were taken in a file were counted.
func (f Fates) WasUsed(file mmap.File) bool { return f[file][used] > 0 }

// DropUsed gives a reason to the samples that were counted, and yet came to nothing.
func (f Fates) DropUsed(reason Reason) {
	for _, reasons := range f {
		reasons.add(reason, reasons[used])
		delete(reasons, used)
	}
}

// JoinFates accounts for each sample once, given the fates of all parts of a kernel. The
// samples of each file go as for the part that used most of them, or else for the one whose
// file it is. Branch stacks can be of use to several parts, so a few more may have been used.
func JoinFates(parts []Fates) (usedSamples uint64, dropped Histogram[Reason]) {
	best := make(Fates)
	for _, fates := range parts {
		for file, reasons := range fates {
			known := best[file]
			usesAsMany := reasons[used] == known[used]
			if known == nil || reasons[used] > known[used] || usesAsMany && reasons[OtherBinary] < known[OtherBinary] {
				best[file] = reasons
			}
		}
	}
	dropped = make(Histogram[Reason])
	for _, reasons := range best {
		dropped.addAll(reasons)
	}
	usedSamples = dropped[used]
	delete(dropped, used)
	return usedSamples, dropped
}
