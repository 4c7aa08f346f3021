package main

import (
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
)

func TestOtherFilesAreNoRecordings(t *testing.T) {
	stored, err := new(lbr.Counts).MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	for want, content := range map[string]string{
		"a sample profile in text":           "main:100:1\n 1: 100\n 2: 7\n",
		"a text of unsymbolized counts":      "1\n10-20:1\n1\n20->10:1\n",
		"an instrumentation profile in text": ":ir\nmain\n10\n1\n5\n",
		"LLVM IR in text":                    "; ModuleID = 'a.c'\n",
		"a JSON document":                    "{\"samples\": 12}\n",
		"a file of stored counts, which":     string(stored),
	} {
		input := "--perfdata=" + testenv.WriteFile(t, "input", []byte(content))
		for _, args := range [][]string{{"--list"}, {"--binary=" + fixtures + "pie/app", "--output=-"}} {
			got := invoke(t.Context(), nil, append(args, input)...)
			if got.status != 1 || !strings.Contains(got.err, want) {
				t.Errorf("profgen %v: %+v; want it to name %s", args, got, want)
			}
		}
	}
}

func TestTextWithFewFieldsIsARecording(t *testing.T) {
	for name, content := range map[string]string{
		"addresses like a function with counters": "ffffffff81000010\n401000\n401004\n401008\n",
		"a process named like a record of BOLT":   "f 1234 250000 \n\t          401000\n\t          401100\n\n",
	} {
		got := invoke(t.Context(), []byte(content), "--list", "--perfdata=-")
		if got.status != 0 {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
