package main

import (
	"context"
	"fmt"
	"os"
)

const (
	exactProfile = "exact.prof"
	// strippedBuild is the plain build without its debug information, because valgrind
	// 3.19 cannot read clang's DWARF 5.
	strippedBuild = "stripped"
)

// makeExactProfile has valgrind count every instruction and call of the plain build, and
// has llvm-profgen turn the counts into a profile. No part of pgokit is involved.
func (w *workspace) makeExactProfile(ctx context.Context) error {
	return w.keep(exactProfile, func(output string) error {
		w.announce("counting every instruction with valgrind")
		counts, err := w.runCallgrind(ctx)
		if err != nil {
			return err
		}
		if err := os.WriteFile(w.path("exact.counts"), counts.unsymbolizedProfile(), 0o666); err != nil {
			return err
		}
		return w.run(ctx, w.llvmTool("llvm-profgen"), "--binary="+plainBuild,
			"--unsymbolized-profile=exact.counts", "--use-offset=0", "--output="+output)
	})
}

func (w *workspace) runCallgrind(ctx context.Context) (*executions, error) {
	if err := w.run(ctx, w.llvmTool("llvm-strip"), "-g", plainBuild, "-o", strippedBuild); err != nil {
		return nil, err
	}
	err := w.run(ctx, "valgrind", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no", "--compress-pos=no",
		"--compress-strings=no", "--skip-plt=no", "--callgrind-out-file=callgrind.out",
		"./"+strippedBuild, w.rounds(referenceWork))
	if err != nil {
		return nil, err
	}
	file, err := os.Open(w.path("callgrind.out"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	counts, err := readCallgrind(file, strippedBuild)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return counts, nil
}
