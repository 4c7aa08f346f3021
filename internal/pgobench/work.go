package main

import (
	"bufio"
	"context"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

// countedWork is the CPU time of the run that is counted. Valgrind is fifty times slower.
const countedWork = 75 * time.Millisecond

// The work of a run is what valgrind counts of it, libraries included. Unlike time, it
// does not depend on what else the machine does.
type work struct {
	Instructions uint64
	// Jumps are the taken jumps and the calls. Callgrind cannot keep the two apart, since
	// it takes a jump to the cold part of a split function for a call.
	Jumps  uint64
	Output string
}

// countWork returns the work of a build. The first call in a directory settles the rounds.
func (w *workspace) countWork(ctx context.Context, build string) (work, error) {
	rounds, err := w.keepContent("counted-rounds", func() ([]byte, error) { return []byte(w.rounds(countedWork)), nil })
	if err != nil {
		return work{}, err
	}
	content, err := w.keepContent(build+".work", func() ([]byte, error) {
		w.announce("counting the work of " + build)
		counted, err := w.runCounted(ctx, build, string(rounds))
		if err != nil {
			return nil, err
		}
		return json.Marshal(counted)
	})
	if err != nil {
		return work{}, err
	}
	var counted work
	err = json.Unmarshal(content, &counted)
	return counted, err
}

func (w *workspace) runCounted(ctx context.Context, build, rounds string) (work, error) {
	binary, err := w.withoutDebugInfo(ctx, build)
	if err != nil {
		return work{}, err
	}
	// Callgrind cannot follow Go's signals. The work of its idle threads and of its garbage
	// collector would depend on time.
	out, err := execute(ctx, w.dir, "env", "GODEBUG=asyncpreemptoff=1", "GOMAXPROCS=1", "GOGC=off",
		"valgrind", "--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes", "--skip-plt=no",
		"--callgrind-out-file=callgrind.out", "./"+binary, rounds)
	if err != nil {
		return work{}, err
	}
	file, err := os.Open(w.path("callgrind.out"))
	if err != nil {
		return work{}, err
	}
	defer file.Close()
	counted, err := readWork(file)
	if err != nil {
		return work{}, fmt.Errorf("%s: %w", file.Name(), err)
	}
	counted.Output = out.stdout
	return counted, nil
}

// withoutDebugInfo returns the name of a copy of a build that valgrind can read. A build
// that has no debug information is left alone, since stripping can break what BOLT wrote.
func (w *workspace) withoutDebugInfo(ctx context.Context, build string) (string, error) {
	file, err := elf.Open(w.path(build))
	if err != nil {
		return "", err
	}
	defer file.Close()
	if file.Section(".debug_info") == nil {
		return build, nil
	}
	return strippedBuild, w.run(ctx, w.llvmTool("llvm-strip"), "-g", build, "-o", strippedBuild)
}

// readWork adds up the output of callgrind --collect-jumps=yes. These lines matter:
//
//	summary: 950     The run had 950 instructions.
//	jump=3 0x2400    A jump was taken 3 times.
//	jcnd=2/7 0x2400  A conditional jump was taken 2 times of 7.
//	calls=3 0x2400   A call was made 3 times.
func readWork(r io.Reader) (work, error) {
	var total work
	sums := map[string]*uint64{
		"summary:": &total.Instructions, "jump=": &total.Jumps, "jcnd=": &total.Jumps, "calls=": &total.Jumps,
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxCallgrindLine)
	for number := 1; lines.Scan(); number++ {
		for prefix, sum := range sums {
			rest, found := strings.CutPrefix(lines.Text(), prefix)
			if !found {
				continue
			}
			digits, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			digits, _, _ = strings.Cut(digits, "/")
			count, err := strconv.ParseUint(digits, 10, 64)
			if err != nil {
				return work{}, fmt.Errorf("line %d: %w", number, err)
			}
			*sum += count
		}
	}
	if err := lines.Err(); err != nil {
		return work{}, err
	}
	if total.Instructions == 0 || total.Jumps == 0 {
		return work{}, errors.New("it counts no instructions or no jumps")
	}
	return total, nil
}
