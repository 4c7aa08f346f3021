package elfload

import "slices"

// Inlinees returns the names of the functions that are inlined into fn, at any depth,
// sorted and without duplicates. It is many times cheaper than asking for the frames of all
// of fn's instructions. It is unspecified whether they include a function of which no
// instruction is left.
func (f *File) Inlinees(fn *Func) ([]string, error) {
	if fn == nil || len(fn.Spans) == 0 {
		return nil, nil
	}
	var names []string
	err := f.visitInlinees(fn.Spans[0].Start, func(name string) { names = append(names, name) })
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (f *File) visitInlinees(vaddr uint64, visit func(string)) error {
	table, err := f.goFuncs()
	if err != nil {
		return err
	}
	if table != nil {
		if found, err := table.Inlinees(vaddr, visit); found || err != nil {
			return err
		}
	}
	data, err := f.dwarfBeside(table)
	if data == nil {
		return err
	}
	return data.Inlinees(vaddr, visit)
}
