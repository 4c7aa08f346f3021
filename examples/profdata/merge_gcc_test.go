package main

import (
	"strings"
	"testing"
)

func TestMergeForGCC(t *testing.T) {
	workspace(t)
	for _, release := range []string{"11", "13", "16"} {
		succeed(t, "merge", "--sample", "--for-gcc="+release, "a.prof", "-o", release+".afdo")
	}
	for _, tt := range []struct {
		args   string
		status int
		begins string // of the output
		says   string
	}{
		{"13.afdo 13.afdo", 0, "adcg\x02", ""},
		{"--gcc 11.afdo", 0, "adcg\x01", ""},
		{"--normalize --output-size-limit=9999 16.afdo", 0, "adcg\x03", ""},
		{"--text --weighted-input=2,13.afdo", 0, "main:1980:6", ""},
		{"11.afdo 16.afdo", 0, "adcg\x03", "different releases"},
		{"11.afdo 13.afdo", 0, "adcg\x02", "13 to 15"},
		{"--for-gcc=12 16.afdo b.prof", 0, "adcg\x02", "hottest block"},
		{"--extbinary 13.afdo", 0, "\x84", "cannot read extbinary"},
		{"13.afdo a.prof", 1, "", "--for-gcc"},
		{"--gcc a.prof", 1, "", "--for-gcc"},
		{"--for-gcc=12 contexts.prof", 1, "", "ContextSensitive"},
		{"--for-gcc=3 13.afdo", 2, "", "11 and later"},
		{"--for-gcc=12 --extbinary a.prof", 2, "", "--gcc or --text"},
		{"--use-md5 13.afdo", 2, "", "need --extbinary"},
	} {
		var out strings.Builder
		status, stderr := execute(t.Context(), "", &out, strings.Fields("merge --sample -o - "+tt.args)...)
		saysIt := strings.Contains(stderr, tt.says) && (tt.says != "" || stderr == "")
		if status != tt.status || !strings.HasPrefix(out.String(), tt.begins) || !saysIt {
			t.Errorf("merge %s: status %d, output %.12q, messages %q; want %d, %q and %q",
				tt.args, status, out.String(), stderr, tt.status, tt.begins, tt.says)
		}
	}
}

func TestFlatteningLeavesGCC11NoTargets(t *testing.T) {
	const promoted = "f:20:1\n 1: 10 g:10\n 1: g:10\n  1: 10\n"
	var out strings.Builder
	args := strings.Fields("merge --sample --for-gcc=11 --text --convert-sample-profile-layout=flat -o - -")
	status, stderr := execute(t.Context(), promoted, &out, args...)
	if status != 0 || strings.Contains(out.String(), " g:") || !strings.Contains(stderr, "can crash") {
		t.Errorf("status %d with the messages %q, and the output\n%s", status, stderr, out.String())
	}
}
