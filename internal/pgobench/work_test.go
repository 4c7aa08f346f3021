package main

import (
	"strings"
	"testing"
)

func TestReadWork(t *testing.T) {
	const output = `events: Ir
summary: 950

fn=(1) main
0x2010 0 7
jcnd=2/7 +16 0
* 0
jump=30 -8 0
* 0
cfn=(2) main.cold
calls=400 0x2400 0
+4 0 800

totals: 950
`
	got, err := readWork(strings.NewReader(output))
	if want := (work{Instructions: 950, Jumps: 432}); err != nil || got != want {
		t.Errorf("readWork = %+v, %v; want %+v", got, err, want)
	}
	for _, bad := range []string{"", "summary: 950\n", "jump=3 0x10\n", output + "jcnd=x/7 0x10\n"} {
		if got, err := readWork(strings.NewReader(bad)); err == nil {
			t.Errorf("readWork(%q) = %+v, want an error", bad, got)
		}
	}
}
