package main

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"crawld/store"
)

func TestALongMigrationKeepsExtendingTheStartUntilItEnds(t *testing.T) {
	dir, err := os.MkdirTemp("", "notify") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	socket, err := net.ListenPacket("unixgram", filepath.Join(dir, "socket"))
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", socket.LocalAddr().String())

	var logged strings.Builder
	synctest.Test(t, func(*testing.T) {
		progress := &migrationLog{log: slog.New(slog.NewTextHandler(&logged, nil))}
		step := store.Migration{Path: "crawl.db", Name: "0007_next_follow.sql", N: 2, Of: 6}
		progress.Began(step)
		time.Sleep(35 * time.Second)
		progress.Ended(step, 35*time.Second)
		time.Sleep(time.Minute)
	})
	if text := logged.String(); strings.Count(text, `step="2 of 6"`) != 4 || !strings.Contains(text, "for=30s") || !strings.Contains(text, "took=35s") {
		t.Errorf("want a line at 0, 10, 20 and 30 s and one at the end, got:\n%s", text)
	}
	const want = "EXTEND_TIMEOUT_USEC=300000000\nSTATUS=migrating crawl.db, step 2 of 6"
	_ = socket.SetReadDeadline(time.Now().Add(time.Minute))
	for range 4 {
		message := make([]byte, 200)
		n, _, err := socket.ReadFrom(message)
		if err != nil || string(message[:n]) != want {
			t.Fatalf("systemd was told %q (%v), want %q", message[:n], err, want)
		}
	}
}
