package byteorder

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
)

func TestAgreesWithPackageBinary(t *testing.T) {
	data := []byte("0123456789abcdefXYZ")
	for order, std := range map[Order]binary.ByteOrder{LittleEndian: binary.LittleEndian, BigEndian: binary.BigEndian} {
		got := []uint64{uint64(order.Uint16(data)), uint64(order.Uint32(data)), order.Uint64(data)}
		want := []uint64{uint64(std.Uint16(data)), uint64(std.Uint32(data)), std.Uint64(data)}
		if !slices.Equal(got, want) {
			t.Errorf("%v: Uint16, Uint32, Uint64 = %#x, want %#x", std, got, want)
		}
		for i, size := range []int{2, 4, 8} {
			if got := order.Append([]byte("+"), size, want[i]); string(got) != "+"+string(data[:size]) {
				t.Errorf("%v: Append(+, %d, %#x) = %q, want +%s", std, size, want[i], got, data[:size])
			}
		}

		const untouched = 7
		words := []uint64{untouched, untouched, untouched}
		order.Uint64s(words, data)
		if want := []uint64{std.Uint64(data), std.Uint64(data[8:]), untouched}; !slices.Equal(words, want) {
			t.Errorf("%v: Uint64s = %#x, want %#x", std, words, want)
		}
		if got := order.AppendUint64s(nil, words[:2]...); !bytes.Equal(got, data[:16]) {
			t.Errorf("%v: AppendUint64s = %q, want %q", std, got, data[:16])
		}
	}
}

// These are variables so that the compiler cannot know the order.
var (
	benchOrder                  = LittleEndian
	benchStd   binary.ByteOrder = binary.LittleEndian
	benchSum   uint64
)

func BenchmarkUint64(b *testing.B) {
	data := make([]byte, 4096)
	b.Run("Order", func(b *testing.B) {
		for range b.N {
			var sum uint64
			for rest := data; len(rest) >= 8; rest = rest[8:] {
				sum += benchOrder.Uint64(rest)
			}
			benchSum = sum
		}
	})
	b.Run("binary.ByteOrder", func(b *testing.B) {
		for range b.N {
			var sum uint64
			for rest := data; len(rest) >= 8; rest = rest[8:] {
				sum += benchStd.Uint64(rest)
			}
			benchSum = sum
		}
	})
}
