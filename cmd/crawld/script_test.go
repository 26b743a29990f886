package main

import (
	"cmp"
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
// sqlite3 shell. $SANDBOX is the base URL of a FourA stand-in without limits, which takes the key pk_test, and
// $SITE serves the script's folder site.
func TestScripts(t *testing.T) {
	if _, err := exec.LookPath("sqlite3"); err != nil {
		t.Fatal("these tests need the sqlite3 shell: apt install sqlite3")
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			gateway := httptest.NewServer(sandbox.New(sandbox.Options{APIKey: "pk_test", PageSize: 2000, Products: 20}))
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
			// recipe PAGE TEXT runs the first sh block of a page that holds TEXT.
			"recipe": func(ts *testscript.TestScript, mustFail bool, args []string) {
				all := shellRecipes(t, args[0])
				at := slices.IndexFunc(all, func(block string) bool { return strings.Contains(block, args[1]) })
				if at < 0 {
					ts.Fatalf("no recipe of %s has %q", args[0], args[1])
				}
				runRecipe(ts, mustFail, all[at])
			},
			// recipes PAGE runs the sh blocks of a page of the docs, in order.
			"recipes": func(ts *testscript.TestScript, mustFail bool, args []string) {
				runRecipe(ts, mustFail, strings.Join(shellRecipes(t, args[0]), "\n"))
			},
			// block PAGE LANGUAGE N FILE saves a page's Nth block in that language, from 1.
			"block": func(ts *testscript.TestScript, _ bool, args []string) {
				n, err := strconv.Atoi(args[2])
				ts.Check(err)
				ts.Check(os.WriteFile(ts.MkAbs(args[3]), []byte(codeBlocks(t, args[0], args[1])[n-1]), 0o600))
			},
			// build FILE compiles a Go program, with this module's dependencies, into ./example.
			"build": func(ts *testscript.TestScript, _ bool, args []string) {
				if said, err := exec.Command("go", "build", "-o", ts.MkAbs("example"), ts.MkAbs(args[0])).CombinedOutput(); err != nil {
					ts.Fatalf("%v\n%s", err, said)
				}
			},
		},
	})
}

// runRecipe runs shell commands from the docs. $SITE stands in for the sites that they
// name, unless $SHOP or $DOCS gives another address for that one.
func runRecipe(ts *testscript.TestScript, mustFail bool, recipe string) {
	site := ts.Getenv("SITE")
	local := strings.NewReplacer(
		"https://example.com", site,
		"https://shop.example", cmp.Or(ts.Getenv("SHOP"), site),
		"https://docs.example", cmp.Or(ts.Getenv("DOCS"), site))
	shell := "-ec"
	if mustFail {
		shell = "-c" // so that every command runs
	}
	err := ts.Exec("sh", shell, local.Replace(recipe))
	if (err != nil) != mustFail {
		ts.Fatalf("%s\nended with %v", recipe, err)
	}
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
