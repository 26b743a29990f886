package notify

import (
	"encoding/json"
	"strings"
	"testing"

	"crawld/scheduler/compare"
	"crawld/scheduler/reading"
	"crawld/store/watch"
)

func TestFetchedTextCannotMentionOrFormat(t *testing.T) {
	const fetched = "@all <!here> *a* _b_ ~c~ `d` [e](https://f.test) &amp; :x: ||g||\n# h\u202e"
	value := string(reading.JSON(fetched))
	run := compare.Ended{Run: &watch.Run{Schedule: "shop", Counts: watch.Counts{Changed: 1}}, State: watch.Incomplete, Reason: fetched}
	var m struct {
		Text    string
		Changes []struct{ New string }
	}
	change := watch.Change{URL: "https://a.test/" + strings.ReplaceAll(fetched, "://", ""), Key: fetched, Kind: watch.Changed, Field: "name", New: value}
	if err := json.Unmarshal(ForRun("1", run, []watch.Change{change}), &m); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsAny(m.Text, "@<>*_~`[]&|#\u202e") || strings.Count(m.Text, "\n") != 2 || strings.Count(m.Text, "://") != 1 {
		t.Errorf("the text is %q", m.Text)
	}
	if m.Changes[0].New != fetched {
		t.Errorf("the value is %q", m.Changes[0].New)
	}
}

func TestALinkInTheTextStillWorks(t *testing.T) {
	if got, want := inertURL("http://a.test:81/a_b?c=1&d=@e"), "http://a.test:81/a%5Fb?c=1&d=%40e"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
