// Package packaging holds the files of the .deb, and the tests of those that can be tried uninstalled.
package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"crawld/cmd/internal/config"
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string) config.Config {
	t.Helper()
	cfg, err := config.Load(write(t, "crawld.toml", text), "1")
	if err != nil {
		t.Fatal(err)
	}
	cfg.Path = ""
	return cfg
}

func switchOn(text string) string {
	return regexp.MustCompile(`(?m)^#(\S)`).ReplaceAllString(text, "$1")
}

func TestConfigShowsTheDefaults(t *testing.T) {
	shipped := read(t, "crawld.toml")
	withoutExamples := regexp.MustCompile(`(?m)^#\S.*# for example$`).ReplaceAllString(shipped, "")
	want := config.Default("1")
	want.DB = "/var/lib/crawld/crawl.db"
	for name, text := range map[string]string{"as shipped": shipped, "switched on": switchOn(withoutExamples)} {
		if got := load(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestConfigLoadsWithEveryKeySwitchedOn(t *testing.T) {
	cfg := load(t, switchOn(read(t, "crawld.toml")))
	if cfg.FourA.Single.PerMinute != 1200 || cfg.Hosts["shop.example"].Delay == nil {
		t.Errorf("the examples were not read: %+v", cfg)
	}
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil {
		t.Skip("systemd-analyze is not installed")
	}
	// verify wants the program to exist.
	unit := write(t, "crawld.service", strings.ReplaceAll(read(t, "crawld.service"), "/usr/bin/crawld", analyze))

	// A misspelt setting is only a warning, so any output counts.
	if out, err := exec.Command(analyze, "verify", "--recursive-errors=no", unit).CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("verify: %v\n%s", err, out)
	}
	// The threshold is in tenths.
	if out, err := exec.Command(analyze, "security", "--offline=true", "--threshold=15", unit).CombinedOutput(); err != nil {
		t.Errorf("the exposure is above 1.5: %v\n%s", err, out)
	}
}
