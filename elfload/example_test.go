package elfload_test

import (
	"fmt"
	"io/fs"
	"log"
	"path"

	"github.com/pgokit/pgokit/elfload"
)

// Find the most deeply inlined code in a function.
func Example() {
	f, err := elfload.Open("testdata/app", nil)
	if err != nil {
		log.Panic(err)
	}
	defer f.Close()

	work, _ := f.Symbol("work")
	var deepest []elfload.Frame
	for inst := range f.Insts(work.Addr, work.Addr+work.Size) {
		frames, err := f.AppendFrames(nil, inst.Addr)
		if err != nil {
			log.Panic(err)
		}
		if len(frames) > len(deepest) {
			deepest = frames
		}
	}
	if err := f.Err(); err != nil {
		log.Panic(err)
	}
	for _, frame := range deepest {
		fmt.Printf("%s:%d: %s\n", frame.File, frame.Line, elfload.Demangle(frame.Func))
	}
	// Output:
	// /src/app.cpp:17: work
	// /src/./shapes.h:13: shapes::Box::side() const
	// /src/./shapes.h:7: int shapes::larger<int>(int, int)
}

// List the calls that a function makes.
func ExampleFile_Insts() {
	f, err := elfload.Open("testdata/app-arm64", nil)
	if err != nil {
		log.Panic(err)
	}
	defer f.Close()

	work, _ := f.Symbol("work")
	for inst := range f.Insts(work.Addr, work.Addr+work.Size) {
		switch inst.Kind {
		case elfload.Call:
			for callee := range f.SymbolsIn(inst.Target, inst.Target+1) {
				fmt.Println(inst.Kind, elfload.Demangle(callee.Name))
			}
		case elfload.IndirectCall, elfload.Return:
			fmt.Printf("%v (%s)\n", inst.Kind, f.InstText(inst))
		}
	}
	// Output:
	// call shapes::Box::area() const
	// call shapes::report(int)
	// call shapes::report(int)
	// call helper(int)
	// indirect call (blr x8)
	// call shapes::tally(int const*, int)
	// return (retaa)
}

func ExampleFile_FuncsNamed() {
	f, err := elfload.Open("testdata/app-gcc", nil)
	if err != nil {
		log.Panic(err)
	}
	defer f.Close()

	funcs, err := f.FuncsNamed("shapes::tally")
	if err != nil {
		log.Panic(err)
	}
	for _, fn := range funcs {
		fmt.Printf("%s at %s:%d\n", fn.Name, fn.File, fn.StartLine)
	}
	// Output:
	// _ZN6shapes5tallyEPKii at /src/util.cpp:17
}

func ExampleFile_Probes() {
	f, err := elfload.Open("testdata/app-probes", nil)
	if err != nil {
		log.Panic(err)
	}
	defer f.Close()

	sym, _ := f.Symbol("_ZNK6shapes3Box4areaEv")
	fn, err := f.FuncAt(sym.Addr)
	if err != nil {
		log.Panic(err)
	}
	trees, err := f.Probes(fn)
	if err != nil {
		log.Panic(err)
	}
	var show func(nodes []*elfload.ProbeNode, indent string)
	show = func(nodes []*elfload.ProbeNode, indent string) {
		for _, node := range nodes {
			fmt.Printf("%s%s, probes: %d\n", indent, elfload.Demangle(node.Func), len(node.Probes))
			show(node.Children, indent+"  ")
		}
	}
	show(trees, "")
	// Output:
	// shapes::Box::area() const, probes: 1
	//   shapes::Box::side() const, probes: 1
	//     int shapes::larger<int>(int, int), probes: 3
}

// A hermetic build step says where each debug file is, and learns which were read.
func ExampleResolver() {
	inputs := map[string]string{"app.dwo": "testdata/app.dwo", "util.dwo": "testdata/util.dwo"}
	f, err := elfload.Open("testdata/app-split", &elfload.Options{
		Resolver: func(req elfload.Request) (elfload.Source, error) {
			if name, ok := inputs[path.Base(req.Path)]; ok {
				return elfload.Source{Name: name}, nil
			}
			return elfload.Source{}, fs.ErrNotExist
		},
	})
	if err != nil {
		log.Panic(err)
	}
	defer f.Close()

	work, _ := f.Symbol("work")
	fn, err := f.FuncAt(work.Addr)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(fn.File, f.FilesRead())
	// Output:
	// /src/app.cpp [testdata/app-split testdata/app.dwo]
}
