package export

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"crawld/store/report"
)

func TestNothingWrittenIsWiderThanTheDatabase(t *testing.T) {
	f := newFixture(t, result{url: "https://a.example/deep/page", body: []byte("page")})
	check(t, os.Chmod(f.db.Path(), 0o600))
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "replaced.csv"), nil, 0o644))
	for name, format := range map[string]Format{"new.jsonl": JSONLines, "replaced.csv": CSV, "folder": Files} {
		check(t, f.export(t, format).ToPath(t.Context(), filepath.Join(dir, name)))
		check(t, filepath.Walk(filepath.Join(dir, name), func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode()&0o077 != 0 {
				t.Errorf("%s has mode %v", path, info.Mode())
			}
			return err
		}))
	}
}

func TestWARCLabelsFitTheBytes(t *testing.T) {
	const legacy = "text/html; Charset=\"windows-1251\"; x=1"
	for setup, want := range map[string]string{
		`UPDATE jobs SET endpoint = 'single'; UPDATE bodies SET is_text = 1`:                                     "text/html; x=1; charset=utf-8",
		`UPDATE jobs SET endpoint = 'single'; UPDATE bodies SET is_text = 1, text_size = 2, text_data = x'd0b0'`: legacy,
		`UPDATE jobs SET endpoint = 'single'`:                                                                    legacy,
		`UPDATE jobs SET endpoint = 'direct'; UPDATE bodies SET is_text = 1`:                                     legacy,
	} {
		f := newFixture(t, result{url: "https://a.example/", contentType: legacy, body: []byte("чай")})
		_, err := f.sql.Exec(setup)
		check(t, err)
		if got := string(streamed(t, f.export(t, WARC))); !strings.Contains(got, "Content-Type: "+want+"\r\n") {
			t.Errorf("after %s, %q is missing from:\n%s", setup, want, got)
		}
	}
}

func TestUnfinishedJobsOfTheBatchAreNoted(t *testing.T) {
	f := newFixture(t, result{url: "https://a.example/", batch: "open"}, result{url: "https://b.example/", batch: "ended"})
	f.db.Main.MustExec(`INSERT INTO jobs (url, batch) VALUES ('a', 'open'), ('b', 'open'), ('c', 'other')`)
	f.db.Inbox.MustExec(`INSERT INTO jobs (url, batch) VALUES ('d', 'open'), ('e', 'other')`)
	for batch, want := range map[string]string{"open": "Left out, as the batch has unfinished jobs: 3", "ended": ""} {
		results, err := report.NewExportRange(f.db, &batch, 0)
		check(t, err)
		export := Export{Results: results}
		if got, _, _ := strings.Cut(strings.Join(export.Notes(), ""), "."); got != want {
			t.Errorf("%s: the note is %q, want %q", batch, got, want)
		}
	}
}

func TestPasswordsGoWhateverTheScheme(t *testing.T) {
	f := newFixture(t, result{url: "https://a.example/", headers: `{"location": "ftp://ann:s3cret@files.example/"}`})
	if got := string(streamed(t, f.export(t, JSONLines))); !strings.Contains(got, "ftp://files.example/") {
		t.Errorf("got %s", got)
	}
}
