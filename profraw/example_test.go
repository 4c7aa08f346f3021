package profraw_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/pgokit/pgokit/profraw"
)

func Example() {
	file, err := profraw.ReadFile("testdata/ir.profraw", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range file.Profiles {
		fmt.Printf("version %d, %v\n", p.Version, p.Flags)
		for _, fn := range p.Functions {
			fmt.Println(fn.Name, fn.Counters)
			for _, site := range fn.Sites.Calls {
				for _, target := range site {
					fmt.Println("  calls", target.Name, target.Count, "times")
				}
			}
		}
	}
	// Output:
	// version 10, IR
	// bump [8]
	// unused [0 0]
	// tally.c;halve [4]
	// in_range [12]
	// copy [6]
	// main [12 6 1 4]
	//   calls tally.c;halve 4 times
	//   calls bump 8 times
}

// A board with no profile runtime has sent its counters, and then its bitmap,
// down a serial line. Everything else is in the image that was flashed.
func ExampleFromSections() {
	image, err := elf.Open("testdata/board.elf")
	if err != nil {
		log.Fatal(err)
	}
	sections, err := profraw.ELFSections(image)
	if err != nil {
		log.Fatal(err)
	}
	dump, err := os.ReadFile("testdata/board.dump")
	if err != nil {
		log.Fatal(err)
	}
	sections.Counters.Bytes = dump[:sections.Counters.Size]
	sections.Bitmap.Bytes = dump[sections.Counters.Size:]

	file, err := profraw.FromSections(sections, nil)
	if err != nil {
		log.Fatal(err)
	}
	// file.WriteFile("board.profraw", nil) saves it for llvm-cov or the compiler.
	for _, fn := range file.Profiles[0].Functions {
		if len(fn.Bitmap) > 0 {
			fmt.Printf("%s ran %d times, with test vectors %04b\n", fn.Name, fn.Counters[0], fn.Bitmap)
		}
	}
	// Output: in_range ran 12 times, with test vectors [1111]
}

// A file can be built from values. Its size is known before it is written.
func ExampleFile_Size() {
	file := &profraw.File{Profiles: []*profraw.Profile{{
		PointerSize: 4,
		Functions:   []profraw.Function{{Name: "boot", Hash: 24, Counters: []uint64{1, 0}, Bitmap: []byte{0b101}}},
	}}}
	fmt.Println(file.Size(nil))
	// Output: 208 <nil>
}

func ExampleFile_Write_convert() {
	file, err := profraw.ReadFile("testdata/mcdc.profraw", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Write(io.Discard, &profraw.WriteOptions{Version: profraw.VersionOfLLVM(23)}))
	fmt.Println(file.Write(io.Discard, &profraw.WriteOptions{Version: profraw.VersionOfLLVM(14)}))
	// Output:
	// <nil>
	// version 8 would lose MC/DC bitmaps
}

func ExampleCheck() {
	data, err := os.ReadFile("testdata/mcdc.profraw")
	if err != nil {
		log.Fatal(err)
	}
	faulty := data[:len(data)-2] // as from a writer that stops after the names

	report, err := profraw.Check(bytes.NewReader(faulty), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Faults[0])

	file, err := profraw.Read(bytes.NewReader(faulty), &profraw.ReadOptions{Repair: true})
	if err != nil {
		log.Fatal(err)
	}
	var fixed bytes.Buffer
	if err := file.Write(&fixed, nil); err != nil {
		log.Fatal(err)
	}
	fmt.Println("repaired:", bytes.Equal(fixed.Bytes(), data))
	// Output:
	// offset 710: missing padding: the 54 bytes of names imply 2 bytes of padding, which the file lacks
	// repaired: true
}
