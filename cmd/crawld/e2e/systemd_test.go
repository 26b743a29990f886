package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// listenAsSystemd returns a function that reads messages up to the first with all of parts.
func (r *rig) listenAsSystemd() (await func(parts ...string) (message string)) {
	path := filepath.Join(r.dir, "notify")
	socket, err := net.ListenPacket("unixgram", path)
	must(r.t, err)
	messages := make(chan string, 10_000) // a full socket would block the daemon
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, _, err := socket.ReadFrom(buffer)
			if err != nil {
				return
			}
			messages <- string(buffer[:n])
		}
	}()
	r.t.Cleanup(func() { socket.Close() })
	r.env = append(r.env, "NOTIFY_SOCKET="+path, "WATCHDOG_USEC=300000")
	return func(parts ...string) string {
		r.t.Helper()
		for giveUp := time.After(patience); ; {
			select {
			case <-giveUp:
				r.t.Fatalf("systemd was never told %q", parts)
			case message := <-messages:
				found := true
				for _, part := range parts {
					found = found && strings.Contains(message, part)
				}
				if found {
					return message
				}
			}
		}
	}
}

func TestSystemdIsKeptInformed(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	await := r.listenAsSystemd()
	daemon := r.spawn("run")
	await("READY=1", "\nSTATUS=")
	r.feed("/gate/", 3) // the inbox exists by the time of READY
	await("WATCHDOG=1", "3 to do")

	r.configure(settings{"min_free_disk": `"1EiB"`})
	daemon.signal(syscall.SIGHUP)
	await("RELOADING=1", "MONOTONIC_USEC=")
	await("READY=1")
	// A restart would not mend a full disk, so the watchdog stays fed.
	await("WATCHDOG=1", "min_free_disk")

	daemon.signal(syscall.SIGTERM)
	await("STOPPING=1")
	await("WATCHDOG=1")
	r.site.open()
	daemon.exits(0)
	r.awaitDone(3)
}

func TestAnEarlyReloadDoesNotSayReady(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.crawld("init")
	await := r.listenAsSystemd()
	release := r.hold(r.db, "BEGIN IMMEDIATE")
	daemon := r.start()
	daemon.signal(syscall.SIGHUP)
	for range 5 {
		mustContain(t, await(), "WATCHDOG=1")
	}
	release()
	await("READY=1")
	daemon.awaitLog("reloaded")
	daemon.stop()
}

func TestAReloadAppliesLimitsAndKeyOrKeepsTheOld(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings{"direct.host_concurrency": "2"})
	r.env = []string{"CREDENTIALS_DIRECTORY=" + r.dir}
	setKey := func(key string) {
		must(t, os.WriteFile(filepath.Join(r.dir, "foura_api_key"), []byte(key+"\n"), 0o600))
	}
	setKey("pk_revoked")
	daemon := r.start()
	r.feed("/gate/", 10)
	r.sqlOn(r.inbox, `INSERT INTO jobs (url, endpoint) VALUES ('https://shop.example/', 'single')`)
	const pools = `SELECT endpoint, state, in_flight FROM pools WHERE endpoint IN ('direct', 'single') ORDER BY 1`
	r.await(pools, "direct|running|2\nsingle|stopped|0")

	setKey(apiKey)
	r.configure(settings{"direct.host_concurrency": "5", "direct.concurency": "9"})
	daemon.signal(syscall.SIGHUP)
	daemon.awaitLog("unknown key direct.concurency")
	r.awaitQuiet(500 * time.Millisecond)
	r.expect(pools, "direct|running|2\nsingle|stopped|0")

	delete(r.settings, "direct.concurency")
	r.configure(nil)
	daemon.signal(syscall.SIGHUP)
	r.await(pools, "direct|running|5\nsingle|running|0")
	r.site.open()
	r.awaitDone(11)
	daemon.stop()
}
