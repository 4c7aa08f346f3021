package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A bench has what the measurements of all programs share.
type bench struct {
	settings
	scratch  string
	programs []program
	// clangVersion is the first line of clang --version.
	clangVersion string
	// lacksBranchStacks is whether perf record -b was asked for and had to be left out.
	lacksBranchStacks bool
}

// prepare checks that the machine has all that is needed, so that a long run does not
// fail halfway, and builds pgokit's commands.
func prepare(ctx context.Context, s *settings, scratch string) (*bench, error) {
	b := &bench{settings: *s, scratch: scratch}
	root, err := checkoutRoot(ctx)
	if err != nil {
		return nil, err
	}
	b.programs, err = findPrograms(s.sources, filepath.Join(root, "internal", "pgobench", "testdata"), s.wants)
	if err != nil {
		return nil, err
	}
	if err := b.checkInstalled(); err != nil {
		return nil, err
	}
	if err := b.checkCompiler(ctx); err != nil {
		return nil, err
	}
	if err := b.checkPerf(ctx); err != nil {
		return nil, err
	}
	version, err := execute(ctx, scratch, b.llvmTool("clang"), "--version")
	if err != nil {
		return nil, err
	}
	b.clangVersion, _, _ = strings.Cut(version.stdout, "\n")
	if err := b.providePgokit(ctx, root); err != nil {
		return nil, err
	}
	return b, nil
}

// llvmTool returns the command for one of LLVM's tools, such as clang-22 for clang.
func (b *bench) llvmTool(name string) string { return name + "-" + b.llvm }

// pgokitTool returns the path of profgen or stepprof.
func (b *bench) pgokitTool(name string) string { return filepath.Join(b.toolsDir, name) }

func (b *bench) usesPerf() bool {
	return slices.ContainsFunc(recordersOf(b.ways), (*recorder).usesPerf)
}

// checkoutRoot returns the directory of pgokit's go.mod.
func checkoutRoot(ctx context.Context) (string, error) {
	out, err := execute(ctx, "", "go", "env", "GOMOD")
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(out.stdout))
	if _, err := os.Stat(filepath.Join(root, "internal", "pgobench")); err != nil {
		return "", errors.New("the current directory is not in a checkout of pgokit")
	}
	return root, nil
}

// checkInstalled names all commands and files that are missing.
func (b *bench) checkInstalled() error {
	commands := []need{
		{b.llvmTool("clang"), "clang-" + b.llvm},
		{b.llvmTool("ld.lld"), "lld-" + b.llvm},
		{b.llvmTool("llvm-profdata"), "llvm-" + b.llvm},
		{b.llvmTool("llvm-profgen"), "llvm-" + b.llvm},
		{b.llvmTool("llvm-strip"), "llvm-" + b.llvm},
		{"valgrind", "valgrind"},
	}
	if b.usesPerf() {
		commands = append(commands, need{"perf", "linux-perf"})
	}
	if b.runs > 0 {
		commands = append(commands, need{"taskset", "util-linux"})
	}
	for _, o := range b.optimizers {
		for _, n := range o.needs {
			expand := strings.NewReplacer("$LLVM", b.llvm).Replace
			commands = append(commands, need{expand(n.what), expand(n.debianPackage)})
		}
	}

	var missing []need
	for _, command := range commands {
		if _, err := exec.LookPath(command.what); err != nil {
			missing = append(missing, command)
		}
	}
	for _, p := range b.programs {
		for _, file := range p.needs {
			if _, err := os.Stat(file.what); err != nil {
				missing = append(missing, file)
			}
		}
	}
	if len(missing) > 0 {
		return missingError(missing)
	}
	return nil
}

// missingError says what is missing and how to install it.
func missingError(missing []need) error {
	var list strings.Builder
	var packages []string
	for _, n := range missing {
		fmt.Fprintf(&list, "\t%s, from the Debian package %s\n", n.what, n.debianPackage)
		if !slices.Contains(packages, n.debianPackage) {
			packages = append(packages, n.debianPackage)
		}
	}
	return fmt.Errorf("the benchmark needs:\n%sOn Debian 12, run: apt-get install %s",
		list.String(), strings.Join(packages, " "))
}

// checkCompiler links an empty program, to find out whether clang has its libraries.
func (b *bench) checkCompiler(ctx context.Context) error {
	const source = "empty.cpp"
	err := os.WriteFile(filepath.Join(b.scratch, source), []byte("int main() {}\n"), 0o666)
	if err != nil {
		return err
	}
	link := []string{b.llvmTool("clang++"), source, "-fuse-ld=lld", "-o", "empty"}
	if _, err := execute(ctx, b.scratch, link...); err != nil {
		return errors.Join(err, missingError([]need{{"the C and C++ libraries", "g++"}}))
	}
	if b.runs == 0 && b.optimizers == nil {
		return nil
	}
	link = append(link, "-fprofile-generate")
	if _, err := execute(ctx, b.scratch, link...); err != nil {
		return errors.Join(err, missingError([]need{{"clang's profile runtime", "libclang-rt-" + b.llvm + "-dev"}}))
	}
	return nil
}

// checkPerf tries perf on the empty program. It takes out the ways that need branch
// stacks if the hardware has none.
func (b *bench) checkPerf(ctx context.Context) error {
	if !b.usesPerf() {
		return nil
	}
	try := func(r *recorder) error {
		_, err := execute(ctx, b.scratch, append(perfRecord(r, "empty.data"), "./empty")...)
		return err
	}
	if err := try(clockRecorder); err != nil {
		return fmt.Errorf("perf cannot record; it needs the sysctl kernel.perf_event_paranoid to be at most 2: %w", err)
	}
	needsBranchStacks := func(w way) bool { return w.recorder == branchRecorder }
	if !slices.ContainsFunc(b.ways, needsBranchStacks) || try(branchRecorder) == nil {
		return nil
	}
	b.lacksBranchStacks = true
	b.ways = slices.DeleteFunc(slices.Clone(b.ways), needsBranchStacks)
	if len(b.ways) == 0 {
		return errors.New("this machine has no branch stacks, and no other way to record was chosen")
	}
	log.Print("leaving out perf record -b, since this machine has no branch stacks")
	return nil
}

// providePgokit builds profgen and stepprof, unless the -tools flag says where they are.
func (b *bench) providePgokit(ctx context.Context, root string) error {
	if b.toolsDir == "" {
		log.Print("building profgen and stepprof")
		b.toolsDir = filepath.Join(b.scratch, "bin")
		_, err := execute(ctx, root, "go", "build", "-o", b.toolsDir+"/", "./examples/profgen", "./examples/stepprof")
		return err
	}
	var err error
	b.toolsDir, err = filepath.Abs(b.toolsDir)
	if err != nil {
		return err
	}
	for _, name := range []string{"profgen", "stepprof"} {
		if _, err := exec.LookPath(b.pgokitTool(name)); err != nil {
			return err
		}
	}
	return nil
}
