package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// countRecording counts every binary of the directory that a recording has sampled.
// If r is nil, the recording is opened by its path.
func (fn *countFn) countRecording(ctx context.Context, in *input, r io.Reader) error {
	finder := &finder{binaries: fn.binaries}
	opts := &profgen.CountOptions{Find: finder.find, MaxStackFrames: leastStackFrames}
	results, err := profgen.CountAll(ctx, nil, []profgen.Recording{{Name: in.path, Reader: r}}, opts)
	if err != nil {
		return err
	}
	in.failures = finder.failures
	var unsampled []error
	for _, result := range results {
		switch {
		case result.Err == nil:
			fn.add(in, result.Counts, result.Binary)
			in.noteDamage(result.Report)
		case errors.Is(result.Err, profgen.ErrNoSamples):
			unsampled = append(unsampled, result.Err) // It may have been only on call stacks.
		default:
			build := lbr.Build(result.Report.BuildID.String())
			name := result.RecordedName()
			in.failures = append(in.failures, failure{Binary: name, Build: build, Cause: result.Err.Error()})
		}
	}
	switch {
	case len(in.sums) > 0 || len(in.failures) > 0:
		return nil
	case len(unsampled) > 0:
		return errors.Join(unsampled...)
	}
	return finder.explainNothing()
}

// noteDamage lists what the reader had to put up with, such as a file that was cut
// short. Those notes begin with the recording's name, and every binary's report has them.
func (in *input) noteDamage(report *profgen.Report) {
	for _, note := range report.Notes {
		f := failure{Cause: note}
		if strings.HasPrefix(note, in.path) && !slices.Contains(in.failures, f) {
			in.failures = append(in.failures, f)
		}
	}
}

// A finder finds the binaries of one recording. One that it cannot find costs the
// others nothing.
type finder struct {
	binaries *binaries
	failures []failure
	// strangers are the files that the directory has no build of, such as libc. They
	// are no failure, unless the recording has nothing else.
	strangers []string
}

func (f *finder) find(recorded mmap.File) (*elfload.File, error) {
	m := mmap.Mapping{Path: recorded.Path, BuildID: recorded.BuildID}
	binary, err := f.binaries.find(recorded)
	if binary != nil && isOtherBuild(binary, recorded.BuildID) {
		err = fmt.Errorf("the directory of binaries has no build %s of %s", m.BuildID, m.BaseName())
	}
	switch {
	case err != nil:
		build := lbr.Build(m.BuildID.String())
		f.failures = append(f.failures, failure{Binary: m.BaseName(), Build: build, Cause: err.Error()})
		return nil, nil
	case binary == nil && m.BuildID.IsZero():
		f.strangers = append(f.strangers, m.Path)
	case binary == nil:
		f.strangers = append(f.strangers, fmt.Sprintf("%s (build %s)", m.Path, m.BuildID))
	}
	return binary, nil
}

func isOtherBuild(binary *elfload.File, recorded mmap.BuildID) bool {
	own := mmap.BuildID(binary.BuildID())
	return !own.IsZero() && !recorded.IsZero() && !own.Matches(recorded)
}

// explainNothing says why a recording led to no binary.
func (f *finder) explainNothing() error {
	const mostNamed = 10
	slices.Sort(f.strangers)
	files := slices.Compact(f.strangers)
	if len(files) == 0 {
		return fmt.Errorf("%w: none is in a mapped file; profgen --list shows what the recording holds",
			profgen.ErrNoSamples)
	}
	if len(files) > mostNamed {
		files = append(files[:mostNamed], fmt.Sprintf("%d more", len(files)-mostNamed))
	}
	return fmt.Errorf("the directory of binaries has none of the sampled files: %s", strings.Join(files, ", "))
}
