// Package e2e puts the real crawld binary through crashes, storage faults,
// careless people and hostile servers. It drives it as a user would: with
// signals, the sqlite3 shell and servers on loopback.
package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	binary = flag.String("crawld", "", "the `binary` to try; by default one is built")
	seed   = flag.Uint64("seed", 1, "seeds the random choices")
)

func TestMain(m *testing.M) {
	// The trials mostly wait, so more of them than cores may run at once.
	_ = flag.Set("test.parallel", "8")
	flag.Parse()
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	if _, err := exec.LookPath("sqlite3"); err != nil {
		return fmt.Errorf("the trials need the sqlite3 shell: %w", err)
	}
	if *binary == "" {
		dir, err := publicDir()
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		*binary = filepath.Join(dir, "crawld")
		out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", *binary, "crawld/cmd/crawld").CombinedOutput()
		if err != nil {
			return fmt.Errorf("build crawld: %w\n%s", err, out)
		}
	}
	m.Run()
	return nil
}

// publicDir makes a folder that another user can enter too.
func publicDir() (string, error) {
	dir, err := os.MkdirTemp("", "crawld-trial-")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// dependOnSources tells go test's cache about the binary's sources, which this
// package does not import. The cache sees only what a running test looks at.
var dependOnSources = sync.OnceFunc(func() {
	_ = filepath.WalkDir("../../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") && entry.Name() != ".." {
			return fs.SkipDir
		}
		if ext := filepath.Ext(path); ext == ".go" || ext == ".sql" || ext == ".mod" {
			_, _ = os.Stat(path)
		}
		return nil
	})
})

func newRandom(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(*seed, stream)) }

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func upTo(random *rand.Rand, longest time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(longest)))
}

// patience is how long anything may take before it counts as never.
const patience = 2 * time.Minute

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(min(5*time.Millisecond+time.Since(start)/10, 200*time.Millisecond)) {
		if time.Since(start) > patience {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// repeat calls step again and again in the background, until stop returns.
func repeat(t *testing.T, pause time.Duration, step func(n int)) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for n := 0; ; n++ {
			next := time.After(pause)
			step(n)
			select {
			case <-done:
				return
			case <-next:
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		running.Wait()
	})
	t.Cleanup(stop)
	return stop
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
