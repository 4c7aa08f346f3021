package cli

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

func asUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestReadList(t *testing.T) {
	errStop := errors.New("stop")
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		for _, last := range []string{"", ending} {
			text := strings.Join([]string{"a", "# comment", "", " é 𝄞\t", "end"}, ending) + last
			for encoding, data := range map[string]string{
				"UTF-8":             text,
				"UTF-8 with a mark": "\ufeff" + text,
				"UTF-16LE":          asUTF16(text, binary.LittleEndian),
				"UTF-16BE":          asUTF16(text, binary.BigEndian),
			} {
				t.Run(fmt.Sprintf("%s %q %q", encoding, ending, last), func(t *testing.T) {
					var got []string
					// Single bytes split every CRLF.
					err := ReadList(iotest.OneByteReader(strings.NewReader(data)), func(line string) error {
						got = append(got, line)
						if line == "end" {
							return errStop
						}
						return nil
					})
					if want := []string{"a", "é 𝄞", "end"}; !slices.Equal(got, want) {
						t.Errorf("the lines are %q, want %q", got, want)
					}
					if !errors.Is(err, errStop) || err.Error() != "line 5: stop" {
						t.Errorf("the error is %v, want that of line 5", err)
					}
				})
			}
		}
	}
}

func TestReadListKeepsPathsThatAreNotUTF8(t *testing.T) {
	const latin1 = "caf\xe9"
	var got string
	err := ReadList(strings.NewReader(latin1), func(line string) error {
		got = line
		return nil
	})
	if err != nil || got != latin1 {
		t.Errorf("got %q, %v; want %q", got, err, latin1)
	}
}

func TestReadListFailures(t *testing.T) {
	ignore := func(string) error { return nil }
	lost := fmt.Errorf("connection lost: %w", io.EOF)
	broken := io.MultiReader(strings.NewReader("a\nb\n"), iotest.ErrReader(lost))
	if err := ReadList(broken, ignore); !errors.Is(err, lost) {
		t.Errorf("a failed read gives %v, want %v", err, lost)
	}
	longest := strings.Repeat("x", maxLineLength)
	if err := ReadList(strings.NewReader(longest+"\r\n"), ignore); err != nil {
		t.Errorf("the longest line gives %v", err)
	}
	err := ReadList(strings.NewReader(longest+"x\n"), ignore)
	if err == nil || !strings.Contains(err.Error(), "line too long") {
		t.Errorf("a longer line gives %v", err)
	}
}
