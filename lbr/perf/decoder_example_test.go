package perf_test

import (
	"encoding/binary"
	"fmt"
	"log"

	"github.com/pgokit/pgokit/lbr/perf"
)

// littleEndian returns the bytes of some words.
func littleEndian(words ...uint64) (data []byte) {
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return data
}

// A Decoder puts the records of several CPUs in time order.
func ExampleDecoder() {
	// A perf_event_attr of cpu-clock, with the sample fields IP, TID and TIME and with sample_id_all.
	attr := littleEndian(64<<32|1, 0, 1_000_000, 1|2|4, 0, 1<<18, 0, 0)
	const sampleHeader = 32<<48 | 2<<32 | 9 // size, misc and type
	rings := [][]byte{
		littleEndian(sampleHeader, 0x401020, 7<<32|7, 2000),
		littleEndian(sampleHeader, 0x401010, 7<<32|7, 1000),
	}

	decoder, err := perf.NewDecoder([]perf.Attr{{Data: attr}}, &perf.DecoderOptions{ByteOrder: binary.LittleEndian})
	if err != nil {
		log.Fatal(err)
	}
	for _, ring := range rings {
		if _, err := decoder.Write(ring); err != nil {
			log.Fatal(err)
		}
	}
	if err := decoder.Flush(); err != nil { // or EndRound, if more will come
		log.Fatal(err)
	}
	for record, ok := decoder.Next(); ok; record, ok = decoder.Next() {
		if s, isSample := record.(*perf.Sample); isSample {
			fmt.Printf("%s at time %d: %#x\n", s.Event.Name, s.Time, s.IP)
		}
	}
	// Output:
	// cpu-clock at time 1000: 0x401010
	// cpu-clock at time 2000: 0x401020
}
