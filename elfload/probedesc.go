package elfload

import "iter"

// A ProbeDesc describes a function that was compiled with pseudo probes.
// ProbeDescs are comparable.
type ProbeDesc struct {
	_ struct{}
	// Func, GUID and Checksum are as in [ProbeNode].
	Func     string
	GUID     uint64
	Checksum uint64
}

// ProbeDescs yields a description of each function that was compiled with pseudo probes, in
// the order of the file. That includes functions of which no code is left. A name may come
// more than once, with different checksums if static functions share it. For a binary
// without probes it yields nothing. An error ends the sequence.
func (f *File) ProbeDescs() iter.Seq2[ProbeDesc, error] {
	return func(yield func(ProbeDesc, error) bool) {
		t, err := f.probes.Get(f.readProbeTable)
		if err != nil {
			yield(ProbeDesc{}, err)
		}
		if t == nil {
			return
		}
		for c := t.descs.Scan().At(0); c.Left() > 0; {
			var desc ProbeDesc
			desc.GUID = c.U64()
			desc.Checksum = c.U64()
			desc.Func = string(c.AppendBytes(nil, c.ULEB()))
			if c.Err() != nil {
				yield(ProbeDesc{}, c.Err())
				return
			}
			if !yield(desc, nil) {
				return
			}
		}
	}
}
