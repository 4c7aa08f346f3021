package main

import (
	"bufio"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profraw"
)

const extractSynopsis = "extract [flags] IMAGE DUMP -o OUT.profraw, or: profdata extract --print-range IMAGE"

// extract makes a raw profile of a target that has no profile runtime.
func (c *command) extract(ctx context.Context, args []string) error {
	var build buildFlags
	var address *uint64
	c.declareOutput("")
	build.declare(c.Flags)
	c.Flags.Func("address", "the dump begins at this `address` of the target's memory "+
		"(default: it is just the counters, and then the bitmap)", func(value string) error {
		n, err := strconv.ParseUint(value, 0, 64)
		if err != nil {
			return errors.New("expected an address, such as 0x20000000")
		}
		address = &n
		return nil
	})
	printRange := c.Flags.Bool("print-range", false, "print the start, the end and the size of the memory to dump")
	files, err := c.parse(extractSynopsis, args, anyNumber)
	numFiles := 2
	if *printRange {
		numFiles = 1
	}
	switch {
	case err != nil:
		return err
	case len(files) != numFiles:
		return cli.Usagef("found %d files, expected: profdata %s", len(files), extractSynopsis)
	case files[0] == cli.Stdio:
		return cli.Usagef("the image must be a file; only the dump can be standard input")
	case *printRange && address != nil:
		return cli.Usagef("--address does not apply to --print-range")
	case !*printRange && c.output == "":
		return cli.Usagef("no output; name one with -o")
	}

	fw, err := openFirmware(files[0])
	if err != nil {
		return inputError(files[0], err)
	}
	defer fw.file.Close()
	if *printRange {
		return c.printRange(ctx, fw)
	}
	if err := build.apply(fw); err != nil {
		return inputError(files[0], err)
	}
	return c.writeExtracted(ctx, fw, files[1], address)
}

func (c *command) printRange(ctx context.Context, fw *firmware) error {
	if c.output == "" {
		c.output = cli.Stdio
	}
	start, end := fw.span()
	return c.print(ctx, func(w *bufio.Writer) { fmt.Fprintf(w, "%#x %#x %d\n", start, end, end-start) })
}

// writeExtracted writes the profile of a dump that begins at address, or for nil, of
// one that holds just the sections.
func (c *command) writeExtracted(ctx context.Context, fw *firmware, dumpPath string, address *uint64) error {
	input, err := c.Open(dumpPath)
	if err != nil {
		return inputError(dumpPath, err)
	}
	defer input.Close()
	d, err := newDump(ctx, input)
	if err == nil {
		err = d.fill(fw, address)
	}
	if err != nil {
		return inputError(dumpPath, d.explain(err))
	}
	file, err := profraw.FromSections(fw.Sections, c.limits.ofRaw())
	if err != nil {
		return fmt.Errorf("%s with %s: %w", fw.path, dumpPath, d.explain(err))
	}
	profile := file.Profiles[0]
	if err := d.check(fw, profile, c.limits.ofRaw()); err != nil {
		return inputError(dumpPath, d.explain(err))
	}
	err = c.WriteFile(ctx, c.output, func(w io.Writer) error {
		return file.Write(w, &profraw.WriteOptions{MaxDecompressedSize: c.limits.decompressedSize})
	})
	if err != nil {
		return err
	}
	for _, warning := range d.warnings {
		c.Warnf("%s: %s", dumpPath, warning)
	}
	if profile.Uncorrelated != nil {
		c.Logf("note: the profile holds only counters; merge it with 'profdata merge --binary-file=%s'", fw.path)
	}
	return nil
}

// A firmware is an instrumented image, and its sections as far as they are known.
type firmware struct {
	*profraw.Sections
	path  string
	file  *elf.File
	build profraw.Build
}

func openFirmware(path string) (_ *firmware, err error) {
	file, err := elf.Open(path)
	_, isMalformed := errors.AsType[*elf.FormatError](err)
	if isMalformed || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("not a whole ELF file (%w); the linked image comes first, and then the dump", err)
	}
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = file.Close() // it was only read
		}
	}()
	fw := &firmware{path: path, file: file}
	fw.Sections, err = profraw.ELFSections(file)
	if err != nil {
		return nil, err
	}
	fw.build, err = profraw.ELFBuild(file)
	if err != nil {
		return nil, err
	}
	if fw.Values.Size == 0 {
		fw.ValueNodes = profraw.Dump{} // no list leads into them
	}
	return fw, fw.checkHasRecords()
}

// checkHasRecords refuses an image whose counters nothing could give names to.
func (fw *firmware) checkHasRecords() error {
	if fw.Data.Size > 0 || fw.file.Section("__llvm_covdata") != nil || fw.build.Flags&profraw.DebugCorrelate != 0 {
		return nil
	}
	// With -profile-correlate=debug-info, each record is an annotation that has this key.
	if section := fw.file.Section(".debug_str"); section != nil {
		content, err := section.Data()
		if err != nil || bytes.Contains(content, []byte("CFG Hash")) {
			return err
		}
	}
	return errors.New("the image has counters but no data records; give its linker script the output sections " +
		"__llvm_prf_data : { KEEP(*(__llvm_prf_data)) } and __llvm_prf_names : { KEEP(*(__llvm_prf_names)) }, " +
		"or if it was built with -profile-correlate, use it as it was before stripping, " +
		"and build with -g for -profile-correlate=debug-info")
}

// counts returns the sections that the program counts in, in the order of a dump
// that has no address.
func (fw *firmware) counts() []*profraw.Dump {
	return present(&fw.Counters, &fw.Bitmap, &fw.UniformCounters)
}

// changing returns all the sections that change as the program runs, in that order.
func (fw *firmware) changing() []*profraw.Dump {
	return append(fw.counts(), present(&fw.Values, &fw.ValueNodes)...)
}

func present(sections ...*profraw.Dump) []*profraw.Dump {
	return slices.DeleteFunc(sections, func(s *profraw.Dump) bool { return s.Size == 0 })
}

// span returns the least range of addresses that holds the sections that change.
func (fw *firmware) span() (start, end uint64) {
	start = fw.Counters.Address
	for _, s := range fw.changing() {
		start = min(start, s.Address)
		end = max(end, s.Address+uint64(s.Size))
	}
	return start, end
}

// whatToDump is the advice for a dump that does not fit the image.
func (fw *firmware) whatToDump() string {
	start, end := fw.span()
	return fmt.Sprintf("dump the %d bytes from %#x to %#x, and give --address=%#[2]x", end-start, start, end)
}
