package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"crawld/store"
)

// recipeFolder is a folder with a fresh database, in which shell commands run.
type recipeFolder struct {
	*testing.T
	dir string
}

func newRecipeFolder(t *testing.T) recipeFolder {
	f := recipeFolder{t, t.TempDir()}
	if err := store.Init(filepath.Join(f.dir, "crawl.db")); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f recipeFolder) write(name, content string) {
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600); err != nil {
		f.Fatal(err)
	}
}

func (f recipeFolder) try(command ...string) (string, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = f.dir
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (f recipeFolder) must(command ...string) string {
	f.Helper()
	output, err := f.try(command...)
	if err != nil {
		f.Fatalf("%q: %v\n%s", command, err, output)
	}
	return output
}

func (f recipeFolder) crawld(args ...string) {
	f.Helper()
	var output bytes.Buffer
	args = append(args, "--db", filepath.Join(f.dir, "crawl.db"), "--config", os.DevNull)
	if status := run(f.Context(), args, nil, &output, &output); status != 0 {
		f.Fatalf("crawld %q: status %d\n%s", args, status, &output)
	}
}

func (f recipeFolder) wantInbox(query, want string) {
	f.Helper()
	if got := f.must("sqlite3", "crawl-inbox.db", query); got != want {
		f.Errorf("%s\ngot  %q\nwant %q", query, got, want)
	}
}

func TestFeedingRecipes(t *testing.T) {
	recipes := shellRecipes(t, "feeding.md")
	if len(recipes) != 3 {
		t.Fatalf("the page has %d recipes, and this test knows 3", len(recipes))
	}
	insert, list, table := recipes[0], recipes[1], recipes[2]

	t.Run("an insert queues a row", func(t *testing.T) {
		f := newRecipeFolder(t)
		f.must("sh", "-c", insert)
		f.wantInbox("SELECT url, endpoint FROM jobs", "https://shop.example/|single\n")
	})
	t.Run("a list keeps its URLs whole, as crawld add does", func(t *testing.T) {
		const clean = "https://shop.example/p?ids=1,2\nhttps://shop.example/a|b\nhttps://shop.example/\"q\"\n"
		f := newRecipeFolder(t)
		f.write("urls.txt", "\uFEFFURL\r\n\r\n"+strings.TrimSpace(strings.ReplaceAll(clean, "\n", "\r\n\n")))
		f.must("sh", "-c", list)
		f.wantInbox("SELECT url FROM jobs", clean)
		f.crawld("add", filepath.Join(f.dir, "urls.txt"))
		f.wantInbox("SELECT url FROM jobs", clean+clean)
	})
	t.Run("a CSV file is all or nothing", func(t *testing.T) {
		const good = "\uFEFFsku,url,priority\r\nA-1,\"https://shop.example/p?ids=1,2\",5\r\nA-2,https://shop.example/2,\r\n"
		f := newRecipeFolder(t)
		f.write("products.csv", good+"A-3,https://shop.example/3,high\r\n")
		if output, err := f.try("sh", "-c", table); err == nil || !strings.Contains(output, "priority takes") {
			t.Errorf("a bad row gave %v: %s", err, output)
		}
		f.write("products.csv", good)
		f.must("sh", "-c", table)
		f.wantInbox("SELECT url, priority, meta ->> 'sku' FROM jobs",
			"https://shop.example/p?ids=1,2|5|A-1\nhttps://shop.example/2||A-2\n")
	})
}

func TestControlRecipesDoWhatTheirCommandsDo(t *testing.T) {
	const (
		seed = `BEGIN; INSERT INTO daemon_writing VALUES (1);
			INSERT INTO jobs (state, url, host, pool, batch, expires_at)
			SELECT s.column1, 'https://' || b.column2, b.column2, 'single', b.column1, b.column3
			FROM (VALUES ('queued'), ('leased'), ('done'), ('failed')) s, (VALUES
				('nightly', 'shop.example', '2020-01-01 00:00:00.000'), ('nightly', 'other.example', '2999-01-01 00:00:00.000'),
				('other', 'shop.example', NULL)) b;
			INSERT INTO job_counts SELECT batch, pool, replace(state, 'leased', 'queued'), count(*) FROM jobs GROUP BY 1, 2, 3;
			INSERT INTO sessions (name, ready, saved) VALUES ('shop', 1, NULL);
			UPDATE pools SET state = 'paused' WHERE endpoint = 'proxy';
			DELETE FROM daemon_writing; COMMIT`
		state = `SELECT id, state, endpoint, expires_at FROM jobs; SELECT * FROM job_counts WHERE jobs <> 0;
			SELECT endpoint, state FROM pools; SELECT key FROM holds; SELECT name FROM sessions`
	)
	bySQL, byCommand := newRecipeFolder(t), newRecipeFolder(t)
	bySQL.must("sqlite3", "crawl.db", seed)
	byCommand.must("sqlite3", "crawl.db", seed)
	before := bySQL.must("sqlite3", "crawl.db", state)
	for _, recipe := range shellRecipes(t, "control.md") {
		command, _, _ := strings.Cut(strings.TrimPrefix(recipe, "# crawld "), "\n")
		bySQL.must("sh", "-c", recipe)
		byCommand.crawld(strings.Fields(command)...)
		want, got := bySQL.must("sqlite3", "crawl.db", state), byCommand.must("sqlite3", "crawl.db", state)
		if want == before || got != want {
			t.Fatalf("crawld %s\nbefore:\n%s\nby SQL:\n%s\nby the command:\n%s", command, before, want, got)
		}
		before = want
	}
}

func TestAddHasAFlagForEachInputColumn(t *testing.T) {
	values := map[string]string{
		"endpoint": "single", "method": "POST", "headers": `{"A":"b"}`, "options": `{"timeout_ms":5}`, "meta": "{}",
		"run_at": "2027-01-02", "expires_at": "2027-01-03", "fallback": "proxy", "keep": "none", "extract": `{"a":"b"}`,
		"priority": "-2", "max_attempts": "3", "depth": "4", "max_pages": "5", "sitemap": "1", "assets": "1", "follow": "{}",
	}
	args, want := []string{"add", "https://shop.example/"}, "https://shop.example/"
	for _, column := range store.InputColumns[1:] {
		value, special := values[column]
		if !special {
			value = "my-" + column
		}
		args, want = append(args, "--"+strings.ReplaceAll(column, "_", "-")+"="+value), want+"|"+value
	}
	f := newRecipeFolder(t)
	f.crawld(args...)
	f.wantInbox("SELECT "+strings.Join(store.InputColumns, ", ")+" FROM jobs", want+"\n")
}
