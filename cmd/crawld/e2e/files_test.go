package e2e

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
	"testing"
)

// refuses checks that the daemon exits, says each of parts, and leaves path as it was.
func (r *rig) refuses(path string, parts ...string) {
	r.t.Helper()
	before, err := os.ReadFile(path)
	must(r.t, err)
	mustContain(r.t, r.spawn("run", "--drain").exits(1), parts...)
	after, err := os.ReadFile(path)
	must(r.t, err)
	if !bytes.Equal(before, after) {
		r.t.Errorf("%s was changed", path)
	}
}

// scribble overwrites the start of a table's first page.
func (r *rig) scribble(path, table string) {
	var offset int64
	_, err := fmt.Sscan(r.sqlOn(path, `SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size
		WHERE name = '`+table+`'`), &offset)
	must(r.t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(r.t, err)
	defer file.Close()
	_, err = file.WriteAt(bytes.Repeat([]byte{0xff}, 64), offset)
	must(r.t, err)
}

func TestABadFileIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	for name, bad := range map[string]struct {
		spoil         func(r *rig, path, kind string)
		cause, remedy string
	}{
		"not SQLite": {func(r *rig, path, _ string) {
			must(r.t, os.WriteFile(path, bytes.Repeat([]byte("https://a.example/\n"), 100), 0o660))
		}, "not an SQLite file", "restore a backup"},
		"corrupt":   {func(r *rig, path, _ string) { r.scribble(path, "jobs") }, "damaged", ".recover"},
		"cut short": {func(r *rig, path, _ string) { must(r.t, os.Truncate(path, sizeOf(path)/2)) }, "damaged", "restore a backup"},
		"foreign": {func(r *rig, path, _ string) {
			removeDatabase(path)
			r.sqlOn(path, `CREATE TABLE jobs (title); INSERT INTO jobs VALUES ('baker')`)
		}, "is not a crawld", "choose another --db"},
		"newer": {func(r *rig, path, kind string) {
			r.sqlOn(path, `INSERT INTO `+kind+`_migrations (version_id, is_applied) VALUES (9999, 1)`)
		}, "schema version 9999", "install a newer release"},
	} {
		for _, kind := range []string{"crawl", "inbox"} {
			t.Run(name+" "+kind, func(t *testing.T) {
				r := newRig(t, nil)
				r.crawld("init")
				r.feed("/page/", 3)
				path := map[string]string{"crawl": r.db, "inbox": r.inbox}[kind]
				bad.spoil(r, path, kind)
				r.refuses(path, path, bad.cause, bad.remedy)
				r.expectCalls(0)
			})
		}
	}
}

func TestDamageInALargeFileStopsTheDaemon(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.crawld("init")
	r.sql(`CREATE TABLE ballast AS SELECT zeroblob(20000000)`)
	r.scribble(r.db, "attempts")
	r.feed("/page/", 3)
	mustContain(t, r.spawn("run").exits(1), r.db, "damaged", "restore a backup")
}

// asOrdinaryUser runs crawld as a user whom file modes bind.
func (r *rig) asOrdinaryUser() {
	if os.Geteuid() == 0 {
		const nobody = 65534
		r.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		must(r.t, os.Chown(r.dir, nobody, nobody))
	}
}

func TestAFileThatIsNotWritableIsNamed(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"crawl.db", "crawl-inbox.db", "crawl.db-wal", "crawl.db-shm", "crawl-inbox.db-shm", "crawl.db.lock"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, nil)
			r.asOrdinaryUser()
			r.crawld("init")
			// As root, this is also what another user's query or crawld leaves behind.
			path := r.dir + "/" + name
			data, _ := os.ReadFile(path)
			os.Remove(path)
			must(t, os.WriteFile(path, data, 0o444))
			if name == "crawl.db.lock" {
				must(t, os.Chmod(path, 0))
				mustContain(t, r.spawn("run", "--drain").exits(1), path+" (owner ", "chown")
			} else {
				r.refuses(r.db, path+" (owner ", "mode 0444", "chown")
			}
			must(t, os.Chmod(path, 0o666))
			r.crawld("run", "--drain", r.site.URL+"/page/1")
		})
	}
}

func TestDeletingOrReplacingALiveFileIsReported(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"crawl.db", "crawl-inbox.db", "crawl.db-wal", "crawl-inbox.db-wal", "crawl.db-shm"} {
		t.Run("delete "+name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil)
			daemon := r.start()
			r.feed("/page/", 10)
			r.awaitDone(10)
			must(t, os.Remove(r.dir+"/"+name))
			mustContain(t, daemon.exits(1), name+" was deleted or replaced", "stop crawld before")
			if name != "crawl.db" {
				r.crawld("run", "--drain")
				r.awaitDone(10)
				r.expectCalls(10)
				r.audit()
			}
		})
	}
	t.Run("replace crawl.db", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, nil)
		daemon := r.start()
		r.feed("/page/a", 10)
		r.awaitDone(10)
		r.crawld("backup", r.db+".backup")
		r.feed("/page/b", 10)
		r.awaitDone(20)
		must(t, os.Rename(r.db+".backup", r.db))
		mustContain(t, daemon.exits(1), "crawl.db was deleted or replaced")
		r.awaitDone(10) // the old log was not played into the new file
		r.audit()
	})
}
