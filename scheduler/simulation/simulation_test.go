package simulation

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"crawld/store"
)

var (
	seeds     = flag.Uint64("seeds", usualSeeds, "how many seeds to run")
	firstSeed = flag.Uint64("from", 1, "the first seed")
	oneSeed   = flag.Uint64("seed", 0, "run only this seed, and print every call")
	withLog   = flag.Bool("log", false, "print the daemon's log in the story")
)

// emptyDB is a migrated database that each run copies.
var emptyDB string

func TestMain(m *testing.M) {
	// Goroutines that wake at one instant then take the same turns each time.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(800)
	dir, err := os.MkdirTemp("/dev/shm", "simulation")
	if err != nil {
		dir, err = os.MkdirTemp("", "simulation")
	}
	if err == nil {
		emptyDB = filepath.Join(dir, "crawl.db")
		err = store.Init(emptyDB)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

func TestSeeds(t *testing.T) {
	first, count := *firstSeed, *seeds
	if *oneSeed != 0 {
		first, count = *oneSeed, 1
	}
	var jobs, calls, crashes int
	for seed := first; seed < first+count; seed++ {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(epoch))
				h := play(t, newStory(seed))
				jobs, calls, crashes = jobs+len(h.jobs), calls+len(h.calls), crashes+len(h.crashes)
				switch faults := h.judge(); {
				case len(faults) > 0:
					t.Errorf("%s\nreplay: go test ./scheduler/simulation -v -run Seeds -seed %d", h.tell(faults, *oneSeed != 0), seed)
				case *oneSeed != 0:
					t.Log(h.tell(nil, true))
				}
			})
		})
	}
	fmt.Printf("%d seeds: %d jobs, %d calls, %d crashes\n", count, jobs, calls, crashes)
}
