package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A trial is one optimizer's work on one program. All its files are kept under names that
// tell what they were made from, so a second run repeats only profgen and what that changes.
type trial struct {
	*workspace
	optimizer *optimizer
	// version is that of the compiler.
	version string
	// rebuilds are the optimized builds, the reference first.
	rebuilds []rebuild
}

// A rebuild is a binary that was optimized with a profile.
type rebuild struct {
	file string
	gain gain
}

// openTrial makes or reopens the directory of a trial.
func (b *bench) openTrial(ctx context.Context, o *optimizer, p program) (*trial, error) {
	source, err := os.ReadFile(p.source)
	if err != nil {
		return nil, err
	}
	version, err := execute(ctx, b.scratch, b.shell(p, o.version)...)
	if err != nil {
		return nil, err
	}
	t := &trial{optimizer: o}
	t.version, _, _ = strings.Cut(version.stdout, "\n")

	name := p.name + "-" + o.name
	dir := filepath.Join(b.scratch, hashedName(name, fmt.Appendln(source, o.plain, t.version)))
	// Names of static functions depend on the path of the source. With a copy, the
	// directory serves any checkout.
	p.source = filepath.Base(p.source)
	t.workspace = &workspace{bench: b, program: p, name: name, dir: dir}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return t, os.WriteFile(t.path(p.source), source, 0o666)
}

// hashedName returns a name that changes with the content.
func hashedName(stem string, content []byte) string {
	hash := sha256.Sum256(content)
	return fmt.Sprintf("%s-%x", stem, hash[:4])
}

// shell returns the command that runs one of an optimizer's scripts. The variables are NAME=VALUE.
func (b *bench) shell(p program, script string, variables ...string) []string {
	gcc := "g++"
	if p.isC() {
		gcc = "gcc"
	}
	common := []string{"env", "SOURCE=" + p.source, "LLVM=" + b.llvm, "CLANG=" + b.llvmTool(p.compiler()), "GCC=" + gcc}
	return slices.Concat(common, variables, []string{"sh", "-euc", script})
}

// build runs a script that writes a binary, unless the binary is there.
func (t *trial) build(ctx context.Context, name, script string, variables ...string) error {
	return t.keep(name, func(output string) error {
		t.announce("building " + name)
		return t.run(ctx, t.shell(t.program, script, append(variables, "OUT="+output)...)...)
	})
}

// prepare makes all builds, and counts the work of each. It needs no quiet machine.
func (t *trial) prepare(ctx context.Context) error {
	if err := t.build(ctx, plainBuild, t.optimizer.plain); err != nil {
		return err
	}
	if err := t.calibrate(ctx); err != nil {
		return err
	}
	if t.optimizer.reference != "" {
		name := hashedName("reference", []byte(t.optimizer.reference))
		err := t.build(ctx, name, t.optimizer.reference,
			"ROUNDS="+t.rounds(referenceWork), "TRAINING="+t.rounds(t.training))
		if err != nil {
			return err
		}
		t.rebuilds = append(t.rebuilds, rebuild{name, gain{profile: t.optimizer.referenceTitle}})
	}
	for _, way := range t.ways {
		name, err := t.optimize(ctx, way)
		if err != nil {
			return err
		}
		t.rebuilds = append(t.rebuilds, rebuild{name, gain{profile: way.title}})
	}
	return t.countAll(ctx)
}

// optimize records the plain build and rebuilds it with the profile. It returns the new build's name.
func (t *trial) optimize(ctx context.Context, way way) (string, error) {
	recording := fmt.Sprintf("%s-%v.data", way.recorder.name, t.training)
	err := t.keep(recording, func(output string) error {
		t.announce("recording " + recording)
		command := []string{t.pgokitTool("stepprof"), "-format=counts", "-o=unused.counts", "-perfdata=" + output, "--"}
		if way.recorder.usesPerf() {
			command = perfRecord(way.recorder, output)
		}
		return t.run(ctx, append(command, "./"+plainBuild, t.rounds(t.training))...)
	})
	if err != nil {
		return "", err
	}

	profile := way.name + "." + t.optimizer.format
	command := []string{
		t.pgokitTool("profgen"), "--binary=" + plainBuild, "--perfdata=" + recording,
		"--format=" + t.optimizer.format, "--output=" + profile,
	}
	if err := t.run(ctx, slices.Concat(command, way.profgenFlags)...); err != nil {
		return "", err
	}
	content, err := readAll(t.path(profile))
	if err != nil {
		return "", err
	}
	name := hashedName(way.name, append(content, t.optimizer.optimize...))
	return name, t.build(ctx, name, t.optimizer.optimize, "PROFILE="+profile)
}

// readAll returns the content of a file, or of all files in a directory.
func readAll(root string) ([]byte, error) {
	var all []byte
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		all = append(all, content...)
		return err
	})
	return all, err
}

// countAll compares the work of each rebuild with that of the plain build.
func (t *trial) countAll(ctx context.Context) error {
	plain, err := t.countWork(ctx, plainBuild)
	if err != nil {
		return err
	}
	for i := range t.rebuilds {
		r := &t.rebuilds[i]
		optimized, err := t.countWork(ctx, r.file)
		if err != nil {
			return err
		}
		if optimized.Output != plain.Output {
			return wrongOutput(r.file, optimized.Output, plain.Output)
		}
		r.gain.instructions = float64(optimized.Instructions) / float64(plain.Instructions)
		r.gain.jumps = float64(optimized.Jumps) / float64(plain.Jumps)
	}
	return nil
}

// time measures the speed-up of each rebuild.
func (t *trial) time(ctx context.Context) error {
	var files []string
	for _, r := range t.rebuilds {
		files = append(files, r.file)
	}
	t.announce(fmt.Sprintf("timing %d builds", len(files)+1))
	speedUps, err := t.timeBuilds(ctx, files)
	if err != nil {
		return err
	}
	for i, file := range files {
		t.rebuilds[i].gain.speedUp = speedUps[file]
	}
	return nil
}
