package lbr_test

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
)

var _ interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
} = (*lbr.Counts)(nil)

// callsEverywhere is code whose instructions are four bytes long, and may all be calls.
type callsEverywhere struct{}

func (callsEverywhere) IsInstruction(addr uint64) bool        { return addr > lbr.External }
func (callsEverywhere) IsCall(uint64) bool                    { return true }
func (callsEverywhere) IsReturn(uint64) bool                  { return false }
func (callsEverywhere) CallBefore(addr uint64) (uint64, bool) { return addr - 4, true }
func (callsEverywhere) FallsThrough(_, _ uint64) bool         { return true }

func storedBranches() *lbr.Counts {
	counter := lbr.NewCounter(callsEverywhere{}, &lbr.Options{Bridges: true})
	counter.Add(lbr.Sample{Branches: []lbr.Branch{{From: lbr.External, To: 0x1200}, {From: 0x1100, To: lbr.External}}})
	c := counter.Drain()
	c.AddRange([]uint64{0x1010, 0x1020}, lbr.Range{Start: 0x1400, End: 0x1420}, 300)
	c.AddBranch([]uint64{0x1010, 0x1020}, lbr.Branch{From: 0x1420, To: 0x1400}, 299)
	c.AddRange([]uint64{0x1010, 0x1030}, lbr.Range{Start: 0x1400, End: 0x1420}, 0)
	c.AddRange(nil, lbr.Range{Start: 0xffffffff81000000, End: 0xffffffff81000010}, math.MaxUint64)
	c.SetOrigin(lbr.Origin{Build: "0123abcd", Binary: "app", Events: []string{"cycles:u", "branches"}, Unit: lbr.UnitExecutions})
	c.SetSampling(lbr.Sampling{Samples: 12, CPUTime: 3 * time.Millisecond})
	return c
}

func storedAddresses() *lbr.Counts {
	counter := lbr.NewCounter(callsEverywhere{}, &lbr.Options{AddressesOnly: true, Contexts: true})
	counter.Add(lbr.Sample{Stack: []uint64{0x1400, 0x1054, 0x1044, 0x1034, 0x1024, 0x1014}, Weight: 750_000})
	counter.Add(lbr.Sample{Stack: []uint64{0x1404, 0x1014}, Weight: 250_000})
	c := counter.Drain()
	c.FoldStacks(7)
	c.SetOrigin(lbr.Origin{Build: "0123abcd", Binary: "app", Events: []string{"cpu-clock"}, Unit: lbr.UnitNanoseconds})
	c.SetSampling(lbr.Sampling{Samples: 4, CPUTime: time.Millisecond})
	return c
}

// everything returns all that some counts tell.
func everything(c *lbr.Counts) string {
	var b strings.Builder
	weight, depth := c.Folded()
	o := c.Origin()
	fmt.Fprintln(&b, o.Build, o.Binary, o.Events, o.Unit, c.Sampling(), c.HasContexts(), c.AddressesOnly(), weight, depth)
	fmt.Fprintln(&b, maps.Collect(c.NestedCalls()))
	for x := range c.Contexts() {
		fmt.Fprintln(&b, x.Callers(), maps.Collect(x.Ranges()), maps.Collect(x.Branches()), maps.Collect(x.Bridges()))
	}
	return b.String()
}

func marshal(t testing.TB, c *lbr.Counts) []byte {
	t.Helper()
	data, err := c.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func checkStored(t *testing.T, data []byte, want *lbr.Counts) {
	t.Helper()
	got, err := lbr.Read(iotest.OneByteReader(bytes.NewReader(data)), nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(everything(want), everything(got)); diff != "" {
		t.Errorf("counts (-want +got):\n%s", diff)
	}
}

// The files are promised for good, and must never be made anew.
func TestStoredCountsOfVersion1(t *testing.T) {
	for name, want := range map[string]*lbr.Counts{"branches": storedBranches(), "addresses": storedAddresses()} {
		golden := testenv.ReadFile(t, "testdata/v1-"+name+".counts")
		checkStored(t, golden, want)
		read := new(lbr.Counts)
		if err := read.UnmarshalBinary(golden); err != nil {
			t.Fatal(err)
		}
		if got := marshal(t, read); !bytes.Equal(got, golden) {
			t.Errorf("%s are written as\n%x\nwant\n%x", name, got, golden)
		}
	}
	if weight, _ := storedAddresses().Folded(); weight == 0 || len(maps.Collect(storedBranches().Total().Bridges())) == 0 {
		t.Error("the files should have folded stacks and bridges")
	}
}

func TestEmptyCountsAreStored(t *testing.T) {
	checkStored(t, marshal(t, new(lbr.Counts)), new(lbr.Counts))
}

func TestDeepStacksAreStored(t *testing.T) {
	var c lbr.Counts
	callers := slices.Repeat([]uint64{0x1010}, 20_000)
	for i := range uint64(50) {
		c.AddRange(append(callers, 0x2000+i), lbr.Range{Start: 0x1400, End: 0x1400}, 1)
	}
	data := marshal(t, &c)
	checkStored(t, data, &c)
	if frames := 50 * len(callers); len(data) > frames/20 {
		t.Errorf("%d frames take %d bytes", frames, len(data))
	}
}

func TestJoinedStoredCountsAddUp(t *testing.T) {
	data := marshal(t, storedAddresses())
	want := storedAddresses()
	if err := want.Merge(storedAddresses()); err != nil {
		t.Fatal(err)
	}
	checkStored(t, slices.Concat(data, data), want)
	if _, err := lbr.Read(bytes.NewReader(slices.Concat(data, marshal(t, storedBranches()))), nil); !errors.Is(err, lbr.ErrKindMismatch) {
		t.Errorf("got %v for two kinds", err)
	}
	if _, err := lbr.Read(bytes.NewReader(append(data, '\n')), nil); !errors.Is(err, lbr.ErrMalformed) {
		t.Errorf("got %v for a stray byte", err)
	}
}

func TestEveryDamageToStoredCountsIsFound(t *testing.T) {
	data := marshal(t, storedBranches())
	kept := storedAddresses()
	for i := range data {
		if err := kept.UnmarshalBinary(data[:i]); !errors.Is(err, pgokit.ErrTruncated) {
			t.Errorf("cut at %d: %v", i, err)
		}
		for bit := range 8 {
			damaged := slices.Clone(data)
			damaged[i] ^= 1 << bit
			if _, ok := errors.AsType[*lbr.FormatError](kept.UnmarshalBinary(damaged)); !ok {
				t.Errorf("bit %d of byte %d can be flipped", bit, i)
			}
		}
	}
	if everything(kept) != everything(storedAddresses()) {
		t.Error("a failure changed the counts")
	}
}

// sealed gives a body its header and checksum, as docs/counts-format.md describes them.
func sealed(version uint32, body string) []byte {
	data := binary.LittleEndian.AppendUint32([]byte("\x89PGOCNT\n"), version)
	data = append(binary.LittleEndian.AppendUint64(data, uint64(len(body))), body...)
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

// The example of docs/counts-format.md.
func TestStoredCountsAsSpecified(t *testing.T) {
	var want lbr.Counts
	want.AddRange([]uint64{0x30}, lbr.Range{Start: 0x10, End: 0x18}, 6)
	want.AddBranch([]uint64{0x30}, lbr.Branch{From: 0x18, To: 0x10}, 4)
	want.SetOrigin(lbr.Origin{Build: "ab12", Binary: "app", Unit: lbr.UnitExecutions, Events: []string{"cycles"}})
	want.SetSampling(lbr.Sampling{Samples: 3, CPUTime: 100})
	checkStored(t, sealed(1, "\x01"+"\x04ab12\x03app\x0aexecutions\x01\x06cycles"+"\x03\x64\x01\x01k\x01v\x02"+
		"\x02"+"\x00\x01\x10\x10"+"\x01\x01\x18\x0f"+"\x01\x30"+"\x01"+"\x00\x01\x00"+"\x02\x00\x03\x01\x02"), &want)
}

func TestBadStoredCounts(t *testing.T) {
	const description = "\x00\x00\x00\x00\x00\x00\x00\x01"
	for mention, tt := range map[string]struct {
		data []byte
		want error
	}{
		"version 2":        {sealed(2, ""), lbr.ErrUnsupported},
		"flags 0x40":       {sealed(1, "\x41"), lbr.ErrUnsupported},
		"kind 9":           {sealed(1, "\x00"+description+"\x01\x09"), lbr.ErrUnsupported},
		"an ELF file":      {[]byte("\x7fELF\x02\x01"), lbr.ErrUnsupported},
		"cannot fit":       {sealed(1, "\x00"+description+"\x00\xff\xff\xff\x7f"), lbr.ErrMalformed},
		"no item 0":        {sealed(1, "\x00"+description+"\x00\x00\x01\x00\x00\x01\x00\x01"), lbr.ErrMalformed},
		"shares 1 callers": {sealed(1, "\x01"+description+"\x00\x00\x01\x01\x00\x00"), lbr.ErrMalformed},
		"flat counts":      {sealed(1, "\x00"+description+"\x00\x01\x10\x01\x00\x01\x00\x00"), lbr.ErrMalformed},
		"been folded":      {sealed(1, "\x04"+description+"\x00\x00\x00\x00\x00"), lbr.ErrMalformed},
		"1 bytes follow":   {sealed(1, "\x00"+description+"\x00\x00\x00\x00"), lbr.ErrMalformed},
	} {
		err := new(lbr.Counts).UnmarshalBinary(tt.data)
		if !errors.Is(err, tt.want) || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want %v with %q", err, tt.want, mention)
		}
	}
}

func FuzzStored(f *testing.F) {
	const header, checksum = 20, 4
	for _, c := range []*lbr.Counts{storedBranches(), storedAddresses()} {
		data := marshal(f, c)
		f.Add(data[header : len(data)-checksum])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var c lbr.Counts
		for _, data := range [][]byte{body, sealed(1, string(body))} {
			if c.UnmarshalBinary(data) != nil {
				continue
			}
			checkStored(t, marshal(t, &c), &c)
			if err := errors.Join(c.Merge(c.Clone()), c.Scale(0.3)); err != nil {
				t.Fatal(err)
			}
			c.FoldStacks(1)
			checkStored(t, marshal(t, &c), &c)
		}
	})
}
