package reading

import (
	"fmt"
	"strings"
	"testing"
)

func TestADiffIsShort(t *testing.T) {
	long := strings.Repeat("é", 500)
	for _, c := range []struct{ old, text, removed, added string }{
		{"a\nb\nc\nd", "a\nB\nc\nd\ne", "b", "B\ne"},
		{"a\nb", "a", "b", ""},
		{long + "1" + long, long + "2" + long, "…" + long[:120] + "1" + long[:120] + "…", "…" + long[:120] + "2" + long[:120] + "…"},
		{"a", "a\n" + long + long + long, "", long + long + "…"},
	} {
		if removed, added := diffText(c.old, c.text); removed != c.removed || added != c.added {
			t.Errorf("%.20q to %.20q: removed %q, added %q", c.old, c.text, removed, added)
		}
	}
}

func TestOnlyFieldsFoundInTheSameWayAreCompared(t *testing.T) {
	old := NewPlan(`{"a": "h1", "b": "h2", "c": "h3", "l": {"each": "p", "fields": {"x": "b"}}}`).
		Read(`{"a": 1, "b": 1, "c": null, "l": [{"x": 1}, {"x": 2}]}`)
	now := NewPlan(`{"a!": "h1", "b": "h4", "c": "h3", "d": "h5", "l": {"fields": {"x": "b"}, "each": "p"}}`).
		Read(`{"a": 2, "b": 2, "c": "", "d": 2, "l": [{"x": 2}, {"x": 1}]}`)
	if got := fmt.Sprint(now.Values.Since(Unpack(old.Pack()).Values)); got != "[{a 1 2}]" {
		t.Errorf("the differences are %s", got)
	}
}
