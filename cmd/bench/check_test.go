package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckPassesOnlyTheRightPages(t *testing.T) {
	var work workload
	work.add("a", []byte("one\n"))
	work.add("b", []byte("two"))
	for name, c := range map[string]struct{ stored, want string }{
		"all, in any order": {"b 3\ntwoa 4\none\n", ""},
		"one missing":       {"b 3\ntwo", "1 of 2 pages were not stored"},
		"wrong bytes":       {"b 3\ntwaa 4\none\n", "b was stored with the wrong bytes"},
		"one twice":         {"b 3\ntwob 3\ntwo", "b was stored twice"},
		"cut short":         {"b 3\ntwoa 4\non", "unexpected EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "pages.log")
			if err := os.WriteFile(path, []byte(c.stored), 0o600); err != nil {
				t.Fatal(err)
			}
			err := work.check(readLog(path, true))
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("check = %v, want %q", err, c.want)
			}
		})
	}
}
