package profdata_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/profdata"
)

// Front-end hashes of the three shapes.
const (
	packedHash   = 1560
	narrowDigest = 0x0fff_ffff_ffff_ffff
	wideDigest   = 0xafff_ffff_ffff_ffff
)

// An input is a profile of one function, whose name follows from its place in a merge.
type input struct {
	format  profdata.Format
	version int
	flags   profraw.Flags
	hash    uint64
	bitmap  []byte
	vtables bool
	prefix  string // of the name
}

func rawInput(version int, flags profraw.Flags, hash uint64) input {
	return input{format: profdata.Raw, version: version, flags: flags, hash: hash}
}

func indexedInput(version int, flags profraw.Flags, hash uint64) input {
	return input{format: profdata.Indexed, version: version, flags: flags, hash: hash}
}

func (in input) withBitmap() input {
	in.bitmap = []byte{5}
	return in
}

func (in input) ofRust() input {
	in.prefix = "_RNvC"
	return in
}

func (in input) withVTables() input {
	in.vtables = true
	return in
}

func (in input) encode(t *testing.T, name string) []byte {
	t.Helper()
	name = in.prefix + name
	fn := profraw.Function{Name: name, Hash: in.hash, Counters: []uint64{1}, Bitmap: in.bitmap}
	if in.vtables {
		fn.Sites.VTables = []profraw.Site{nil}
	}
	if in.format == profdata.Raw {
		module := &profraw.Profile{Version: in.version, Flags: in.flags, Functions: []profraw.Function{fn}}
		var b bytes.Buffer
		if err := (&profraw.File{Profiles: []*profraw.Profile{module}}).Write(&b, nil); err != nil {
			t.Fatal(err)
		}
		return b.Bytes()
	}
	p := &profdata.Profile{Flags: in.flags, Functions: []profdata.Function{
		{Name: name, Hash: fn.Hash, Counters: fn.Counters, Bitmap: fn.Bitmap, Sites: fn.Sites},
	}}
	if in.format == profdata.Text {
		return write(t, p, asText)
	}
	data := write(t, p, &profdata.WriteOptions{Version: max(in.version, profdata.MinVersion)})
	data[8] = byte(in.version) // versions 4 to 7 have one layout
	return data
}

func sumOf(t *testing.T, inputs []input) (*profdata.Profile, error) {
	t.Helper()
	var m profdata.Merger
	for i, in := range inputs {
		name := string(rune('a' + i))
		if err := m.Add(name, read(t, in.encode(t, name)), 1); err != nil {
			return nil, err
		}
	}
	return m.Profile(), nil
}

func TestDefaultVersionFollowsTheInputs(t *testing.T) {
	const ir = profraw.IR
	text := input{format: profdata.Text}
	wideText := input{format: profdata.Text, hash: wideDigest}
	rust := rawInput(10, 0, wideDigest).ofRust()
	for _, tt := range []struct {
		name   string
		inputs []input
		want   int
		isSure bool
	}{
		{"LLVM 13", []input{rawInput(7, ir, 1)}, 7, true},
		{"LLVM 14 to 17", []input{rawInput(8, ir, 1)}, 7, true},
		{"only LLVM 17 has timestamps", []input{rawInput(8, ir|profraw.Temporal, 1)}, 10, true},
		{"LLVM 18", []input{rawInput(9, ir, 1)}, 11, true},
		{"LLVM 19 to 22", []input{rawInput(10, ir, narrowDigest)}, 12, true},
		{"LLVM 23", []input{rawInput(11, ir, 1)}, 14, true},
		{"an indexed file", []input{indexedInput(9, ir, 1)}, 9, true},
		{"an old front-end file", []input{indexedInput(5, 0, wideDigest)}, 5, true},
		{"text", []input{text}, profdata.DefaultVersion, true},
		{"text and LLVM 18", []input{text, rawInput(9, 0, 1)}, 11, true},
		{"the oldest comes last", []input{rawInput(11, ir, 1), rawInput(9, ir, 1)}, 11, true},
		{"the oldest would lose vtables", []input{rawInput(8, ir, 1), rawInput(10, ir, 1).withVTables()}, 12, false},

		{"front end of LLVM 14 to 17", []input{rawInput(8, 0, narrowDigest)}, 7, true},
		{"a wide hash rules out LLVM 22", []input{rawInput(10, 0, narrowDigest), rawInput(10, 0, wideDigest)}, 12, true},
		{"narrow digests suggest LLVM 22", []input{rawInput(10, 0, packedHash), rawInput(10, 0, narrowDigest)}, 13, false},
		{"Rust alone", []input{rust, rawInput(10, 0, narrowDigest).ofRust()}, 12, true},
		{"Rust does not rule out clang 22", []input{rust, rawInput(10, 0, narrowDigest)}, 12, false},
		{"text of an older clang", []input{wideText}, profdata.DefaultVersion, false},
		{"text of Rust", []input{wideText.ofRust()}, profdata.DefaultVersion, true},
		{"packed hashes tell nothing", []input{rawInput(10, 0, packedHash)}, 12, false},
		{"front ends of both hashes", []input{rawInput(9, 0, wideDigest), rawInput(11, 0, narrowDigest)}, 11, false},

		{"bitmaps of LLVM 18", []input{rawInput(9, 0, 1).withBitmap()}, 11, true},
		{"newer bitmaps than the oldest input", []input{rawInput(9, 0, 1), indexedInput(12, 0, 1).withBitmap()}, 12, false},
		{"bitmaps in text", []input{text.withBitmap()}, profdata.DefaultVersion, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p, err := sumOf(t, tt.inputs)
			if err != nil {
				t.Fatal(err)
			}
			if version, isSure := p.SuitedVersion(); version != tt.want || isSure != tt.isSure {
				t.Errorf("SuitedVersion = %d, %v; want %d, %v", version, isSure, tt.want, tt.isSure)
			}
			if got := read(t, write(t, p, nil)).Version; got != tt.want {
				t.Errorf("Write gives version %d, want %d", got, tt.want)
			}
		})
	}
}

func TestAnotherMeaningIsALoss(t *testing.T) {
	for _, tt := range []struct {
		name    string
		in      input
		version int
		lost    string // empty if nothing is
	}{
		{"old bitmaps to 12", rawInput(9, 0, 1).withBitmap(), 12, "MC/DC"},
		{"old indexed bitmaps to 14", indexedInput(11, 0, 1).withBitmap(), 14, "MC/DC"},
		{"new bitmaps to 11", rawInput(10, 0, 1).withBitmap(), 11, "MC/DC"},
		{"new indexed bitmaps to 11", indexedInput(13, 0, 1).withBitmap(), 11, "MC/DC"},
		{"old bitmaps stay", rawInput(9, 0, 1).withBitmap(), 11, ""},
		{"new bitmaps to 14", rawInput(10, 0, 1).withBitmap(), 14, ""},
		{"bitmaps of text are the caller's to place", input{format: profdata.Text, bitmap: []byte{5}}, 11, ""},

		{"a wide hash to 13", rawInput(9, 0, wideDigest), 13, "front-end"},
		{"a narrow digest to 12", indexedInput(13, 0, narrowDigest), 12, "front-end"},
		{"the counters of version 6 to 7", indexedInput(6, 0, packedHash), 7, "front-end"},
		{"a packed hash to 13", rawInput(9, 0, packedHash), 13, ""},
		{"a packed hash to 7", rawInput(11, 0, packedHash), 7, ""},
		{"a wide hash back to 12", indexedInput(13, 0, wideDigest), 12, ""},
		{"raw version 10 may be rustc's of LLVM 22", rawInput(10, 0, wideDigest), 13, ""},
		{"raw version 10 may be LLVM 19's", rawInput(10, 0, narrowDigest), 12, ""},
		{"IR hashes have one meaning", indexedInput(13, profraw.IR, narrowDigest), 7, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			// Two functions out of order make Write sort them first.
			p := read(t, tt.in.encode(t, "b"))
			p.Functions = append(p.Functions, profdata.Function{Name: "a", Counters: []uint64{1}})
			err := p.Write(io.Discard, &profdata.WriteOptions{Version: tt.version})
			_, isLoss := errors.AsType[*profraw.LossError](err)
			isNamed := isLoss && strings.Contains(err.Error(), tt.lost)
			if tt.lost == "" && err != nil || tt.lost != "" && !isNamed {
				t.Fatalf("Write = %v, want the loss %q", err, tt.lost)
			}
			got := read(t, write(t, p, &profdata.WriteOptions{Version: tt.version, AllowLoss: true}))
			want := tt.in.bitmap
			if tt.lost == "MC/DC" {
				want = nil
			}
			for _, fn := range got.Functions {
				if fn.Name == "b" && (fn.Hash != tt.in.hash || !bytes.Equal(fn.Bitmap, want)) {
					t.Errorf("with AllowLoss, the hash is %#x and the bitmap %v", fn.Hash, fn.Bitmap)
				}
			}
		})
	}
}

func TestBitmapsOfBothMeaningsDoNotAddUp(t *testing.T) {
	older := rawInput(9, 0, 1).withBitmap()
	newer := rawInput(10, 0, 1).withBitmap()
	for _, inputs := range [][]input{{older, newer}, {newer, rawInput(8, 0, 1), older}} {
		if _, err := sumOf(t, inputs); !errors.Is(err, profdata.ErrKindMismatch) {
			t.Errorf("Add = %v, want ErrKindMismatch", err)
		}
	}
	twoModules := append(older.encode(t, "a"), newer.encode(t, "b")...)
	if _, err := profdata.Read(bytes.NewReader(twoModules), nil); !errors.Is(err, profdata.ErrKindMismatch) {
		t.Errorf("Read of two modules = %v, want ErrKindMismatch", err)
	}
}

// The function has so many statements that its front-end hash is a digest.
const branchySource = `int main(int n, char **v) {
  int sum = 0;
  for (int i = 0; i < 9; i++) { if (i > n) sum++; else if (i == 1) sum--; while (sum > 3) sum /= 2; }
  return sum < 0;
}`

func TestTheCompilerTakesTheDefaultVersion(t *testing.T) {
	for _, clang := range []string{"clang-14", "clang-22"} {
		for _, kind := range []string{"-fprofile", "-fprofile-instr"} {
			t.Run(clang+kind, func(t *testing.T) {
				source := testenv.WriteFile(t, "app.c", []byte(branchySource))
				dir := t.TempDir()
				program := filepath.Join(dir, "app")
				testenv.Run(t, clang, "-O1", kind+"-generate", source, "-o", program)
				cmd := exec.Command(program)
				cmd.Env = append(os.Environ(), "LLVM_PROFILE_FILE="+program+".profraw")
				testenv.RunCmd(t, cmd)
				p, _, err := profdata.Merge(t.Context(), []profdata.Input{{Path: program + ".profraw"}}, nil)
				if err != nil {
					t.Fatal(err)
				}
				merged := testenv.WriteFile(t, "app.profdata", write(t, p, nil))
				code := testenv.Run(t, clang, "-O1", "-Werror", kind+"-use="+merged, "-S", "-emit-llvm", source, "-o", "-")
				if !strings.Contains(code, `"function_entry_count", i64 1}`) {
					t.Errorf("%s did not apply the profile:\n%s", clang, code)
				}
			})
		}
	}
}
