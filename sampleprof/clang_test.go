package sampleprof_test

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof"
)

// Line offsets are those of the profiles below.
const branchSource = `void usual(void), seldom(void);
void choose(int x) {
  if (x)
    usual();
  else
    seldom();
}
`

// clangWeights returns the weights that clang gives the two ways of the branch in
// branchSource, and the two calls, each pair divided by its second.
func clangWeights(t *testing.T, p *sampleprof.Profile) (branch, calls float64) {
	t.Helper()
	ir := testenv.Run(t, "clang-22", "-O1", "-g", "-S", "-emit-llvm", "-o", "-",
		"-fprofile-sample-use="+save(t, p, nil), testenv.WriteFile(t, "choose.c", []byte(branchSource)))
	weights := func(instruction string) (values []float64) {
		node := regexp.MustCompile(instruction + `.*!prof (!\d+)`).FindStringSubmatch(ir)
		if node == nil {
			t.Fatalf("no weights for %s in:\n%s", instruction, ir)
		}
		definition := regexp.MustCompile(`(?m)^` + node[1] + ` = .*`).FindString(ir)
		for _, match := range regexp.MustCompile(`i32 (-?\d+)`).FindAllStringSubmatch(definition, -1) {
			n, err := strconv.ParseInt(match[1], 10, 32)
			must(t, err)
			values = append(values, float64(uint32(n)))
		}
		return values
	}
	ways := weights(`br i1`)
	// The optimizer may have swapped the ways.
	branch = max(ways[0], ways[1]) / min(ways[0], ways[1])
	return branch, weights(`call void @usual`)[0] / weights(`call void @seldom`)[0]
}

// Each profile says that choose calls usual 15 times as often as seldom.
func TestFit32BitsKeepsProportionsInClang(t *testing.T) {
	const third = "[%s:1 @ choose]:9000000000:3200000000\n 1: 3200000000\n 2: 3000000000\n 4: 200000000\n"
	for name, text := range map[string]string{
		"a month":                             "choose:320000000000:160000000000\n 1: 160000000000\n 2: 150000000000\n 4: 10000000000\n",
		"contexts that fit, but not together": fmt.Sprintf(third+third+third, "a", "b", "c"),
	} {
		t.Run(name, func(t *testing.T) {
			p := parse(t, text)
			branch, calls := clangWeights(t, p)
			if branch > 8 || calls > 8 {
				t.Errorf("as it is, clang has %.2f:1 for the branch and %.2f:1 for the calls; want both spoiled", branch, calls)
			}
			p.Fit32Bits()
			branch, calls = clangWeights(t, p)
			checkNear(t, "the branch's odds", branch, 15, 1e-6)
			checkNear(t, "the calls' odds", calls, 15, 1e-6)
		})
	}
}

func TestClangKeepsAPeakOf32Bits(t *testing.T) {
	p := parse(t, "choose:9000000000:4294967295\n 1: 4294967295\n 2: 4026531839\n 4: 268435456\n")
	if factor := p.Fit32Bits(); factor != 1 {
		t.Errorf("Fit32Bits() = %v; want 1", factor)
	}
	branch, calls := clangWeights(t, p)
	checkNear(t, "the branch's odds", branch, 15, 1e-6)
	checkNear(t, "the calls' odds", calls, 15, 1e-6)
}
