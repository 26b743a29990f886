package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSettingsReachTheirUsers(t *testing.T) {
	path := write(t, "crawld.toml", "\ufeff"+`db = "data/x.db"
		direct.max_body = "1MiB"
		retention.bodies_days = 2
		hosts."Shop.Example".delay = "2s"`)
	cfg, err := Load(path, "1.0")
	if err != nil {
		t.Fatal(err)
	}
	settings := cfg.Scheduler(false)
	host := settings.Hosts["shop.example"]
	for name, holds := range map[string]bool{
		"db is relative to the file": cfg.DB == filepath.Join(filepath.Dir(path), "data/x.db"),
		"max_body":                   cfg.Fetcher("").MaxBody == 1<<20,
		"retention":                  settings.KeepBodies == 48*time.Hour && settings.KeepAttempts == 0,
		"a host sets only its delay": host.Delay != nil && *host.Delay == 2*time.Second && host.Concurrency == nil,
		"the rest are defaults":      settings.Robots && settings.UserAgent == "crawld/1.0" && !cfg.Fetcher("").AllowPrivate,
	} {
		if !holds {
			t.Errorf("%s: got %+v", name, cfg)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"[direct]\nrobot = false":             "line 2: unknown key direct.robot",
		`direct.host_delay = "-1s"`:           "not a duration",
		`direct.max_body = "lots"`:            "not a size",
		`direct.concurrency = 0`:              "direct.concurrency",
		`default_endpoint = "fast"`:           "default_endpoint",
		`foura.share = "0.5"`:                 "foura.share: it takes a number without quotes",
		`hosts.a.concurrency = "2"`:           "it takes a whole number",
		`direct.robots = "no"`:                "it takes true or false",
		`db = 5`:                              "it takes text",
		"\nfoura.share\u00a0= 0.5":            "line 2: there is a no-break space",
		"db = \u200e'x'":                      "invisible character (U+200E)",
		`db = “x”`:                            "curly quote",
		`db = "C:\Users\x.db"`:                "single quotes",
		`db = x.db # “mine”`:                  "text needs double quotes",
		`listen = "8460"`:                     "listen takes",
		`foura.share = 1.5`:                   "foura.share",
		`retention.bodies_days = -1`:          "retention takes",
		`hosts."*.shop.example".delay = "1s"`: "name one host",
		`direct.proxy = "http://u:secret@h`:   "line 1",
		`direct.proxy = "ftp://u:secret@h"`:   "proxy",
	} {
		_, err := Load(write(t, "crawld.toml", text), "1.0")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q and no password", text, err, want)
		}
	}
	if _, err := Load(filepath.Join(t.TempDir(), "missing.toml"), "1.0"); err == nil {
		t.Error("a named file that is missing gave no error")
	}
}

func TestKeySources(t *testing.T) {
	credentials := filepath.Dir(write(t, "foura_api_key", "stored\n"))
	for _, c := range []struct {
		variable, dir string
		want          Secret
	}{
		{" given ", credentials, Secret{"given", "FOURA_API_KEY"}},
		{"", credentials, Secret{"stored", "the systemd credential foura_api_key"}},
		{"", t.TempDir(), Secret{}},
		{"", "", Secret{}},
	} {
		t.Setenv("FOURA_API_KEY", c.variable)
		t.Setenv("CREDENTIALS_DIRECTORY", c.dir)
		if got, err := APIKey(); got != c.want || err != nil {
			t.Errorf("got %v, %v, want %v", got, err, c.want)
		}
	}
}
