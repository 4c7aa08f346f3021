package elfload_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
)

func TestStatementsAndVariableArguments(t *testing.T) {
	f, err := elfload.Open("../sampleprof/profgen/testdata/gcc/traps/marked", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()

	fn, _ := f.Symbol("_Z7hoistedj")
	statements, err := f.AppendStatements(nil, fn.Addr+1)
	if err != nil {
		t.Fatal(err)
	}
	var got [][3]int
	for _, s := range statements {
		got = append(got, [3]int{int(s.Addr - fn.Addr), s.Line, s.Column})
	}
	// These are the offsets, lines and columns of llvm-dwarfdump's rows with is_stmt.
	want := [][3]int{{0, 11, 31}, {0, 12, 3}, {27, 13, 5}, {48, 15, 5}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("AppendStatements (-want +got):\n%s", diff)
	}
	if none, err := f.AppendStatements(nil, 1); len(none) > 0 || err != nil {
		t.Errorf("AppendStatements outside the code = %v, %v; want nothing", none, err)
	}

	for name, want := range map[string]bool{"variadic": true, "plain": false, "_Z7inlinerj": false} {
		fn, _ := f.Symbol(name)
		if got, err := f.IsVariadic(fn.Addr); got != want || err != nil {
			t.Errorf("IsVariadic(%s) = %t, %v; want %t", name, got, err, want)
		}
	}
}

// statementError reads the statements and parameters of all functions, for the fuzz targets.
func statementError(binary []byte, opts *elfload.Options) error {
	f, err := elfload.NewFile(bytes.NewReader(binary), int64(len(binary)), opts)
	if err != nil {
		return err
	}
	defer f.Close()
	for sym := range f.SymbolsIn(0, math.MaxUint64) {
		if _, err := f.AppendStatements(nil, sym.Addr); err != nil {
			return err
		}
		if _, err := f.IsVariadic(sym.Addr); err != nil {
			return err
		}
	}
	return nil
}
