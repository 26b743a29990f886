package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// smallDisk moves the database to a file system of its own, and returns a path on it.
func (r *rig) smallDisk(size string) (ballast string) {
	disk := filepath.Join(r.dir, "disk")
	must(r.t, os.Mkdir(disk, 0o755))
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size="+size); err != nil {
		r.t.Skipf("this user may not mount a tmpfs: %v", err)
	}
	r.t.Cleanup(func() { must(r.t, unix.Unmount(disk, unix.MNT_DETACH)) })
	r.storeIn(disk)
	return filepath.Join(disk, "ballast")
}

// outlastFault has storage fail while calls are in flight, and then work again.
func (r *rig) outlastFault(cause string, begin func(*process), end func(*process)) {
	daemon := r.start()
	r.feed("/gate/", 40)
	r.awaitCalls(16)
	begin(daemon)
	r.site.open()
	daemon.awaitHealth(http.StatusServiceUnavailable, cause)
	daemon.awaitLog("results are kept in memory")
	end(daemon)
	daemon.awaitHealth(http.StatusOK, "ok")
	r.awaitDone(40)
	daemon.stop()
	r.expectCalls(40)
	r.expect(`SELECT count(*) FROM events WHERE kind = 'storage' AND reason = 'storage works again'`, "1")
	r.audit()
}

func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	ballast := r.smallDisk("16m")
	r.outlastFault("full", func(*process) {
		file, err := os.Create(ballast)
		must(t, err)
		defer file.Close()
		_, _ = io.Copy(file, noise()) // until the disk is full
	}, func(*process) { must(t, os.Remove(ballast)) })
}

func TestFailingWritesLoseNothing(t *testing.T) {
	t.Parallel()
	limitFiles := func(size uint64) func(*process) {
		return func(daemon *process) {
			var limit unix.Rlimit
			must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
			limit.Cur = min(size, limit.Max)
			must(t, unix.Prlimit(daemon.cmd.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil))
		}
	}
	newRig(t, nil).outlastFault("disk I/O error", limitFiles(1), limitFiles(unix.RLIM_INFINITY))
}

func TestASnapshotHeldForEverStopsAtMinFreeDisk(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings{"min_free_disk": `"246MiB"`, "direct.host_delay": `"20ms"`})
	r.smallDisk("256m")
	daemon := r.start()
	release := r.hold(r.db, "BEGIN")
	// Small pages whose bodies are not kept: all that grows is the log. Each POST takes a commit.
	r.sql(`INSERT INTO jobs (url, keep, method) SELECT '` + r.site.URL + `/noise/1/' || value, 'none', 'POST' FROM generate_series(1, 250)`)
	daemon.awaitHealth(http.StatusServiceUnavailable, "min_free_disk")
	r.awaitQuiet(time.Second)
	release()
	daemon.awaitHealth(http.StatusOK, "ok")
	r.awaitDone(250)
	daemon.stop()
	r.expectCalls(250)
}
