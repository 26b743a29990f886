package main

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"crawld/fetcher/foura/sandbox"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"crawld": main})
}

// TestScripts runs each transcript in testdata in a fresh folder, with the real
// sqlite3 shell. $SANDBOX is the base URL of a FourA stand-in without limits, and
// $SITE serves the script's folder site.
func TestScripts(t *testing.T) {
	if _, err := exec.LookPath("sqlite3"); err != nil {
		t.Fatal("these tests need the sqlite3 shell: apt install sqlite3")
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			gateway := httptest.NewServer(sandbox.New(sandbox.Options{PageSize: 2000, Products: 20}))
			env.Defer(gateway.Close)
			env.Setenv("SANDBOX", gateway.URL+"/api")
			site := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(env.WorkDir, "site"))))
			env.Defer(site.Close)
			env.Setenv("SITE", site.URL)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			// No script may read this machine's config, or reach the real FourA.
			path := filepath.Join(env.WorkDir, "default.toml")
			env.Setenv("CRAWLD_CONFIG", path)
			return os.WriteFile(path, []byte("[foura]\nbase_url = "+strconv.Quote(gateway.URL+"/api")+"\n"), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			// recipe PAGE TEXT runs the first sh block of a page that holds TEXT, with $SITE as the shop.
			"recipe": func(ts *testscript.TestScript, _ bool, args []string) {
				all := shellRecipes(t, args[0])
				recipe := all[slices.IndexFunc(all, func(block string) bool { return strings.Contains(block, args[1]) })]
				ts.Check(ts.Exec("sh", "-ec", strings.ReplaceAll(recipe, "https://shop.example", ts.Getenv("SITE"))))
			},
			// recipes PAGE runs the sh blocks of a page of the docs, in order.
			"recipes": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(ts.Exec("sh", "-ec", strings.Join(shellRecipes(t, args[0]), "\n")))
			},
		},
	})
}

// exits runs a command and requires its exit status: exits 3 crawld run --drain.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}
