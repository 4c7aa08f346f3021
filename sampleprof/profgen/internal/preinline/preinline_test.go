package preinline

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// A context is written as its functions, such as "main a b". Every call is on line 1.
type contextCounts map[string]uint64

func newTree(entries contextCounts) *ctxtree.Node {
	root := new(ctxtree.Node)
	names := new(ctxtree.Names)
	for context, n := range entries {
		var frames []sampleprof.Frame
		for name := range strings.FieldsSeq(context) {
			frames = append(frames, sampleprof.Frame{Func: name, Location: sampleprof.Location{Line: 1}})
		}
		ctxtree.SamplesOf(root.Descend(frames, names)).Head = n
	}
	return root
}

func entriesOf(root *ctxtree.Node) contextCounts {
	entries := make(contextCounts)
	root.DepthFirst(func(node *ctxtree.Node) {
		var names []string
		for _, frame := range node.AppendContext(nil) {
			names = append(names, frame.Func)
		}
		if f := node.Value; f != nil {
			entries[strings.Join(names, " ")] = f.Head
		}
	})
	return entries
}

func TestRun(t *testing.T) {
	// A callee may have under 1 + 100*heat bytes, where heat goes from 0 to 1.
	defaults := Config{
		Limits:       Limits{HotSize: 1, InlinedBonus: 1, Growth: 1000, MaxSize: 1000},
		ColdCount:    10,
		HottestCount: 110,
	}
	for _, tt := range []struct {
		name    string
		entries contextCounts
		sizes   map[string]uint64 // 1 by default
		change  func(*Config)
		want    contextCounts
	}{
		{
			name:    "a cold call stays a call",
			entries: contextCounts{"main": 1, "main cold": 10, "main warm": 11, "cold": 5},
			want:    contextCounts{"main": 1, "main warm": 11, "cold": 15},
		},
		{
			name:    "unless its callee is tiny",
			entries: contextCounts{"main": 1, "main a": 1, "main b": 1},
			sizes:   map[string]uint64{"a": 4, "b": 5},
			change:  func(c *Config) { c.ColdSize = 5 },
			want:    contextCounts{"main": 1, "main a": 1, "b": 1},
		},
		{
			name:    "the allowed size rises with the count",
			entries: contextCounts{"main": 1, "main a": 60, "main b": 60, "main c": 9000, "main d": 9000},
			sizes:   map[string]uint64{"a": 50, "b": 51, "c": 100, "d": 101},
			want:    contextCounts{"main": 1, "main a": 60, "b": 60, "main c": 9000, "d": 9000},
		},
		{
			name:    "the hottest call gets the room",
			entries: contextCounts{"main": 1, "main a": 200, "main b": 300, "main c": 250},
			sizes:   map[string]uint64{"a": 20, "b": 20, "c": 20},
			change:  func(c *Config) { c.MaxSize = 20 },
			want:    contextCounts{"main": 1, "a": 200, "main b": 300, "c": 250},
		},
		{
			name:    "of equally hot calls the smallest is first",
			entries: contextCounts{"main": 1, "main a": 200, "main b": 200, "main c": 200},
			sizes:   map[string]uint64{"a": 30, "b": 20, "c": 40},
			change:  func(c *Config) { c.MaxSize = 20 },
			want:    contextCounts{"main": 1, "a": 200, "main b": 200, "c": 200},
		},
		{
			name:    "a callee that costs nothing goes before a hotter one",
			entries: contextCounts{"main": 1, "main free": 20, "main hot": 300},
			sizes:   map[string]uint64{"free": 0, "hot": 20},
			change:  func(c *Config) { c.MaxSize = 20 },
			want:    contextCounts{"main": 1, "main free": 20, "main hot": 300},
		},
		{
			name:    "a function grows by a factor, but always to the least size",
			entries: contextCounts{"main": 1, "main a": 400, "main b": 300, "main c": 200},
			sizes:   map[string]uint64{"a": 20, "b": 20, "c": 20},
			change: func(c *Config) {
				c.Growth = 2
				c.MinSize = 30
			},
			want: contextCounts{"main": 1, "main a": 400, "main b": 300, "c": 200},
		},
		{
			name:    "a callee that stays a call takes its own callees along",
			entries: contextCounts{"main": 1, "main big": 100, "main big leaf": 100, "big": 7, "big leaf": 7},
			sizes:   map[string]uint64{"big": 500},
			want:    contextCounts{"main": 1, "big": 107, "big leaf": 107},
		},
		{
			// "f f x" loses its only callee, moves to the base of f, and then gains y by recursion.
			name: "a context that has moved shares no callees with its old place",
			entries: contextCounts{
				"w": 1000, "w f": 1000, "f": 1, "f f": 1, "f f x": 1, "f f x w": 1,
				"f f f": 1, "f f f x": 1, "f f f x y": 1, "g h f": 1, "g h f x": 1, "g h f x y": 1,
			},
			change: func(c *Config) { c.MaxSize = 0 },
			want:   contextCounts{"f": 1003, "w": 1001, "x": 3, "y": 2},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			config := defaults
			config.SizeOf = func(node *ctxtree.Node) uint64 {
				if size, ok := tt.sizes[node.Func.Text]; ok {
					return size
				}
				return 1
			}
			if tt.change != nil {
				tt.change(&config)
			}
			root := newTree(tt.entries)
			if err := New(root).Run(t.Context(), config); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tt.want, entriesOf(root)); diff != "" {
				t.Errorf("contexts (-want +got):\n%s", diff)
			}
		})
	}
}

func TestWhatWasInlinedBefore(t *testing.T) {
	for name, limits := range map[string]Limits{
		"gets a bonus": {HotSize: 1, InlinedBonus: 2, MinSize: 1000},
		"is replayed":  {Replay: true, MinSize: 1000},
	} {
		root := newTree(contextCounts{"main": 1, "main before": 100, "main other": 100})
		root.DepthFirst(func(node *ctxtree.Node) {
			if node.Func.Text == "before" {
				node.Value.Attributes = sampleprof.WasInlined
			}
		})
		config := Config{Limits: limits, SizeOf: func(*ctxtree.Node) uint64 { return 150 }}
		if err := New(root).Run(t.Context(), config); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(contextCounts{"main": 1, "main before": 100, "other": 100}, entriesOf(root)); diff != "" {
			t.Errorf("%s: contexts (-want +got):\n%s", name, diff)
		}
	}
}

func TestTopDown(t *testing.T) {
	for _, tt := range []struct {
		name  string
		calls map[string]uint64 // "caller callee"
		cold  uint64
		want  string
	}{
		{"a chain", map[string]uint64{"c b": 5, "b a": 5}, 0, "c b a"},
		{"a cycle opens at its coldest call", map[string]uint64{"a b": 9, "b c": 8, "c a": 1}, 0, "a b c"},
		{"wherever that is", map[string]uint64{"a b": 1, "b c": 8, "c a": 9}, 0, "b c a"},
		{"and again", map[string]uint64{"a b": 9, "b c": 1, "c a": 8}, 0, "c a b"},
		{"a cycle comes before what it calls", map[string]uint64{"y z": 1, "z y": 9, "y a": 50}, 0, "z y a"},
		{"a call above the cold count orders", map[string]uint64{"a b": 6}, 5, "a b"},
		{"a cold one does not", map[string]uint64{"a b": 5}, 5, "b a"},
	} {
		names := new(ctxtree.Names)
		counts := make(callCounts)
		for call, n := range tt.calls {
			caller, callee, _ := strings.Cut(call, " ")
			counts[callerAndCallee{nil, names.Of(caller)}] = 0
			counts[callerAndCallee{names.Of(caller), names.Of(callee)}] = n
		}
		var order []string
		for _, fn := range topDown(counts, tt.cold) {
			order = append(order, fn.Text)
		}
		if got := strings.Join(order, " "); got != tt.want {
			t.Errorf("%s: topDown(%v, %d) = %s, want %s", tt.name, tt.calls, tt.cold, got, tt.want)
		}
	}
}

// A profile may have been marked before it is pre-inlined again.
func TestAMarkSurvivesBeingAddedToTheBase(t *testing.T) {
	root := newTree(contextCounts{"main": 1, "main f": 100, "f": 1})
	root.DepthFirst(func(node *ctxtree.Node) {
		if !node.IsBase() {
			node.Value.Attributes = sampleprof.ShouldBeInlined
		}
	})
	if err := New(root).Run(t.Context(), Config{SizeOf: func(*ctxtree.Node) uint64 { return 1 }}); err != nil {
		t.Fatal(err)
	}
	f := root.Find(sampleprof.Location{}, new(ctxtree.Names).Of("f")).Value
	if f.Head != 101 || f.Attributes != sampleprof.ShouldBeInlined {
		t.Errorf("f has %d entries and the attributes %v, want 101 and the mark", f.Head, f.Attributes)
	}
}
